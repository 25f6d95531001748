"""Counted pairs, in memory up to a budget and in a temporary file past it."""

import mmap
import os
import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise
from typing import IO, Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Float32s, Float64s, Int32s, Int64s
from firth.base.errors import option
from firth.kernels.runner import run_blocks
from firth.runtime.machine import require_memory
from firth.runtime.scratch import scratch_errors

WORD, CONTEXT, COUNT = range(3)  # the columns of a record; the count is a float32
RECORD_COLUMNS = 3
RECORD_BYTES = 4 * RECORD_COLUMNS
MOST_CONVERTING_THREADS = 8  # each holds several copies of a piece

PairValue = Callable[[Int32s, Int32s, Float32s], Float32s]
"""A number for each pair, from the words, contexts and counts."""


class PairPiece(NamedTuple):
    """All pairs of the words from `first_word` to `end_word`."""

    first_word: int
    end_word: int
    size: int
    records: Int32s | None = None
    offset: int = 0  # in the file, if there are no `records`


class CountedPairs:
    """Threads `add` the pieces. After `finish`, the pairs can be read by their numbers."""

    def __init__(self, words: int, budget: float) -> None:
        self.totals = np.zeros(words)  # of each word's counts
        self.pieces: list[PairPiece] = []
        self._budget = budget  # bytes
        self._room = budget
        self._starts = [0]  # the number of each piece's first pair, and then of all pairs
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy takes the records of the file along, and keeps them under the same budget."""
        pieces = [(piece.first_word, piece.end_word, self._records(piece, 0, piece.size)) for piece in self.pieces]
        return _refilled, (self.totals, self._budget, pieces)

    @property
    def size(self) -> int:
        return self._starts[-1]

    def add(self, first_word: int, end_word: int, records: Int32s) -> None:
        """The records are copied."""
        with self._lock:
            if records.nbytes > self._room:
                self.pieces.append(PairPiece(first_word, end_word, len(records), offset=self._spill(records)))
                return
            self._room -= records.nbytes
        # The copy is mapped, because the allocator would keep freed pieces, and PPMI needs their room for its SVD.
        memory = mmap.mmap(-1, records.nbytes, access=mmap.ACCESS_COPY)
        kept = np.ndarray(records.shape, records.dtype, memory)
        kept[:] = records
        with self._lock:
            self.pieces.append(PairPiece(first_word, end_word, len(records), records=kept))

    def finish(self) -> None:
        """Number the pairs in the order of their words, whichever thread was first."""
        self.pieces.sort(key=lambda piece: piece.first_word)
        self._starts = list(accumulate((piece.size for piece in self.pieces), initial=0))

    def cuts(self, most: int) -> Int64s:
        """The starts of blocks of up to `most` pairs, each within one piece."""
        return np.concatenate([np.arange(start, end, most) for start, end in pairwise(self._starts)])

    def read(self, start: int, stop: int) -> Int32s:
        """The records of a block."""
        piece, first = self._place(start)
        return self._records(piece, first, stop - start)

    def expect(self, start: int, stop: int) -> None:
        """Let the disk begin to read a block: the system cannot foresee a shuffled order."""
        piece, first = self._place(start)
        if self._file and piece.records is None and hasattr(os, "posix_fadvise"):
            offset = piece.offset + first * RECORD_BYTES
            length = (stop - start) * RECORD_BYTES
            os.posix_fadvise(self._file.fileno(), offset, length, os.POSIX_FADV_WILLNEED)

    def positive_matrix(self, value: PairValue, threads: int) -> csr_array:
        """The value of each pair, where it is positive."""
        require_memory(8 * self.size, f"A matrix of {self.size:,} pairs", f"Lower {option('max_words')} or window.")
        matrix = _StackedRows(self.pieces, words=len(self.totals), most_entries=self.size)
        workers = [partial(self._positive_rows, value)] * min(threads, MOST_CONVERTING_THREADS)
        run_blocks(workers, range(len(self.pieces)), collect=matrix.add)
        return matrix.finish()

    def _positive_rows(self, value: PairValue, number: int) -> csr_array:
        piece = self.pieces[number]
        records = self._records(piece, 0, piece.size)
        words = records[:, WORD]
        contexts = records[:, CONTEXT]
        values = value(words, contexts, records[:, COUNT].view(np.float32))
        kept = np.flatnonzero(values > 0)
        cells = words[kept] - piece.first_word, contexts[kept]
        return csr_array((values[kept], cells), shape=(piece.end_word - piece.first_word, len(self.totals)))

    def _place(self, pair: int) -> tuple[PairPiece, int]:
        """The piece of a pair, and its place in there."""
        number = bisect_right(self._starts, pair) - 1
        return self.pieces[number], pair - self._starts[number]

    def _records(self, piece: PairPiece, start: int, size: int) -> Int32s:
        if piece.records is not None:
            return piece.records[start : start + size]
        records = np.empty((size, RECORD_COLUMNS), np.int32)
        offset = piece.offset + start * RECORD_BYTES
        with self._lock, self._spill_file() as file:
            if hasattr(os, "preadv"):  # it leaves the file's position alone, which forked processes share
                os.preadv(file.fileno(), [records.data], offset)
            else:
                file.seek(offset)
                file.readinto(records.data)  # type: ignore[attr-defined]
        return records

    def _spill(self, records: Int32s) -> int:
        """Append the records to the file, and return their offset."""
        with self._spill_file() as file:
            offset = file.seek(0, os.SEEK_END)
            file.write(records.data)
            file.flush()
        return offset

    @contextmanager
    def _spill_file(self) -> Iterator[IO[bytes]]:
        with scratch_errors(f", or raise {option('memory')}"):
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="firth-")  # noqa: SIM115  # lives as long as the pairs
                weakref.finalize(self, self._file.close)
            yield self._file


class _StackedRows:
    """A CSR matrix that is filled piece by piece, in order. To join them at the end would take twice the memory."""

    def __init__(self, pieces: list[PairPiece], *, words: int, most_entries: int) -> None:
        index_type = np.int32 if most_entries < 2**31 else np.int64
        self._pieces = pieces
        self._data = np.empty(most_entries, np.float32)
        self._indices = np.empty(most_entries, index_type)
        self._row_lengths = np.zeros(words + 1, index_type)  # after a leading 0
        self._waiting: dict[int, csr_array] = {}
        self._next_piece = 0
        self._entries = 0

    def add(self, number: int, rows: csr_array) -> None:
        self._waiting[number] = rows
        while self._next_piece in self._waiting:
            self._append(self._pieces[self._next_piece], self._waiting.pop(self._next_piece))
            self._next_piece += 1

    def finish(self) -> csr_array:
        self._data.resize(self._entries, refcheck=False)
        self._indices.resize(self._entries, refcheck=False)
        starts = np.cumsum(self._row_lengths, dtype=self._indices.dtype)
        words = len(starts) - 1
        return csr_array((self._data, self._indices, starts), shape=(words, words))

    def _append(self, piece: PairPiece, rows: csr_array) -> None:
        place = slice(self._entries, self._entries + rows.nnz)
        self._data[place] = rows.data
        self._indices[place] = rows.indices
        self._row_lengths[piece.first_word + 1 : piece.end_word + 1] = np.diff(rows.indptr)
        self._entries += rows.nnz


def _refilled(totals: Float64s, budget: float, pieces: list[tuple[int, int, Int32s]]) -> CountedPairs:
    pairs = CountedPairs(len(totals), budget)
    pairs.totals[:] = totals
    for first_word, end_word, records in pieces:
        pairs.add(first_word, end_word, records)
    pairs.finish()
    return pairs
