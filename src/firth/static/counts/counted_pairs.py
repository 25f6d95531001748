"""Counted pairs, in memory up to a budget and in a temporary file past it."""

import mmap
import os
import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
RECORD_BYTES = 12


class Piece(NamedTuple):
    """All pairs of a run of words."""

    first_word: int
    end_word: int
    size: int
    records: Int32s | None
    offset: int  # in the file, if there are no `records`


class Pairs:
    def __init__(self, words: int, budget: float) -> None:
        self.totals = np.zeros(words)  # of each word's counts
        self.pieces: list[Piece] = []
        self._starts, self._room, self._lock = [0], budget, threading.Lock()
        self._file: IO[bytes] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy takes the records of the file along, and keeps them under the same budget."""
        budget = self._room + sum(piece.records.nbytes for piece in self.pieces if piece.records is not None)
        runs = [(piece.first_word, piece.end_word, self._records(piece, 0, piece.size)) for piece in self.pieces]
        return _refilled, (self.totals, budget, runs)

    @property
    def size(self) -> int:
        return self._starts[-1]

    def add(self, first_word: int, end_word: int, records: Int32s) -> None:
        """The records are copied."""
        with self._lock:
            if records.nbytes > self._room:
                with self._spill_file() as file:
                    self.pieces.append(Piece(first_word, end_word, len(records), None, file.seek(0, 2)))
                    file.write(records.data)
                    file.flush()
                return
            self._room -= records.nbytes
        # Mapped, because the allocator would keep freed pieces, and PPMI needs their room for its SVD.
        kept = np.ndarray(records.shape, records.dtype, mmap.mmap(-1, records.nbytes, access=mmap.ACCESS_COPY))
        kept[:] = records
        with self._lock:
            self.pieces.append(Piece(first_word, end_word, len(records), kept, 0))

    def finish(self) -> None:
        """Number the pairs in the order of their words, whichever thread was first."""
        self.pieces.sort(key=lambda piece: piece.first_word)
        self._starts = list(accumulate((piece.size for piece in self.pieces), initial=0))

    def cuts(self, most: int) -> Int64s:
        """The starts of runs of up to `most` pairs, each within one piece."""
        return np.concatenate([np.arange(start, end, most) for start, end in pairwise(self._starts)])

    def read(self, start: int, stop: int) -> Int32s:
        return self._records(*self._place(start), stop - start)

    def expect(self, start: int, stop: int) -> None:
        """Let the disk begin: the system cannot foresee reads in a shuffled order."""
        piece, first = self._place(start)
        if self._file and piece.records is None and hasattr(os, "posix_fadvise"):
            span = piece.offset + first * RECORD_BYTES, (stop - start) * RECORD_BYTES
            os.posix_fadvise(self._file.fileno(), *span, os.POSIX_FADV_WILLNEED)

    def positive_matrix(self, value: Callable[[Int32s, Int32s, Float32s], Float32s], threads: int) -> csr_array:
        """A function of each pair's word, context and count, where it is positive."""
        words, wide = len(self.totals), np.int32 if self.size < 2**31 else np.int64
        require_memory(8 * self.size, f"A matrix of {self.size:,} pairs", f"Lower {option('max_words')} or window.")
        data, indices, lengths = np.empty(self.size, np.float32), np.empty(self.size, wide), np.zeros(words + 1, wide)
        waiting: dict[int, csr_array] = {}
        done = filled = 0

        def convert(number: int) -> csr_array:
            piece = self.pieces[number]
            records = self._records(piece, 0, piece.size)
            values = value(records[:, WORD], records[:, CONTEXT], records[:, COUNT].view(np.float32))
            kept = np.flatnonzero(values > 0)
            cells = records[:, WORD][kept] - piece.first_word, records[:, CONTEXT][kept]
            return csr_array((values[kept], cells), (piece.end_word - piece.first_word, words))

        def append(number: int, rows: csr_array) -> None:
            nonlocal done, filled
            waiting[number] = rows
            while done in waiting:
                rows, piece = waiting.pop(done), self.pieces[done]
                data[filled : filled + rows.nnz], indices[filled : filled + rows.nnz] = rows.data, rows.indices
                lengths[piece.first_word + 1 : piece.end_word + 1] = np.diff(rows.indptr)
                done, filled = done + 1, filled + rows.nnz

        run_blocks([convert] * min(threads, 8), range(len(self.pieces)), append)
        data.resize(filled, refcheck=False)
        indices.resize(filled, refcheck=False)
        return csr_array((data, indices, np.cumsum(lengths, dtype=wide)), (words, words))

    def _place(self, pair: int) -> tuple[Piece, int]:
        number = bisect_right(self._starts, pair) - 1
        return self.pieces[number], pair - self._starts[number]

    def _records(self, piece: Piece, start: int, size: int) -> Int32s:
        if piece.records is not None:
            return piece.records[start : start + size]
        records = np.empty((size, COUNT + 1), np.int32)
        with self._lock, self._spill_file() as file:
            offset = piece.offset + start * RECORD_BYTES
            if hasattr(os, "preadv"):  # forked processes share the file's position
                os.preadv(file.fileno(), [records.data], offset)
            else:
                file.seek(offset)
                file.readinto(records.data)  # type: ignore[attr-defined]
        return records

    @contextmanager
    def _spill_file(self) -> Iterator[IO[bytes]]:
        with scratch_errors(f", or raise {option('memory')}"):
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="firth-")  # noqa: SIM115  # lives as long as the pairs
                weakref.finalize(self, self._file.close)
            yield self._file


def _refilled(totals: Float64s, budget: float, runs: list[tuple[int, int, Int32s]]) -> Pairs:
    pairs = Pairs(len(totals), budget)
    pairs.totals[:] = totals
    for run in runs:
        pairs.add(*run)
    pairs.finish()
    return pairs
