"""From a batch of text to word numbers, in this process or in several others."""

import multiprocessing
import os
import signal
import time
from array import array
from collections import defaultdict
from collections.abc import Callable
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Flags, Int32s, Int64s
from firth.data.corpus.chunks import ChunkTable, count_words, expand
from firth.data.text.tokenizer import Tokenizer

LINE_END = -1
PATIENCE = 3.0  # seconds of splitting, after which it pays to start other processes
MOST_PROCESSES = 32
IDLE_SECONDS = 30  # after which a process ends by itself, in case its parent was killed


class SplitBatch(NamedTuple):
    """Each splitter numbers words in its own way, and tells of each word once."""

    splitter: int
    known: int  # words that it has told of before; 0 when it has started afresh
    new_words: list[str]
    ids: Int32s
    line_ends: Int64s
    has_text: Flags  # for each line, and for what follows the last


class Splitter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._table, self._generation = tokenizer, ChunkTable(), 0
        self._forget_words()

    def split(self, text: str, generation: int) -> SplitBatch:
        """In a new `generation`, every word is told of again."""
        if generation != self._generation:
            self._table, self._generation = ChunkTable(), generation
        # Half of a surrogate pair, as JSON may hold, is no letter and cannot be encoded.
        numbers, ends, new = self._table.number(self._tokenizer.protect_terms(text).encode(errors="replace"))
        if self._table.known == new.count("\n"):  # the table has started afresh
            self._forget_words()
        known = len(self._id_of)
        self._tokenize_chunks(new)
        starts, words = np.frombuffer(self._chunk_starts, np.int32), np.frombuffer(self._chunk_words, np.int32)
        ids, id_ends = np.empty(count_words(numbers, starts), np.int32), np.empty(len(ends), np.int64)
        expand(numbers, ends, starts, words, ids, id_ends)
        new_words = list(islice(reversed(self._id_of), len(self._id_of) - known))[::-1]
        return SplitBatch(
            os.getpid(), known, new_words, ids, id_ends, np.diff(ends, prepend=0, append=len(numbers)) > 0
        )

    def _forget_words(self) -> None:
        self._id_of: defaultdict[str, int] = defaultdict(count().__next__)
        self._chunk_starts, self._chunk_words = array("i", [0]), array("i")

    def _tokenize_chunks(self, chunks: str) -> None:
        id_of = self._id_of
        ids = np.array(
            [LINE_END if token == "\n" else id_of[token] for token in self._tokenizer.split_lines(chunks)],
            np.int32,
        )
        ends = np.flatnonzero(ids == LINE_END)
        self._chunk_starts.frombytes((len(self._chunk_words) + ends - np.arange(len(ends))).astype(np.int32).tobytes())
        self._chunk_words.frombytes(ids[ids != LINE_END].tobytes())


class Splitters:
    """Processes and not threads, because the tokenizer holds Python's lock."""

    def __init__(self, tokenizer: Tokenizer, processes: int) -> None:
        self._tokenizer, self._own, self._seconds = tokenizer, Splitter(tokenizer), 0.0
        self._processes = 1 if multiprocessing.current_process().daemon else min(processes, MOST_PROCESSES)
        self._pool: Any = None
        self._is_compiled = False

    @property
    def backlog(self) -> int:
        """The batches that may wait, so that no process is idle."""
        return 0 if self._pool is None else 3 * self._processes

    def submit(self, text: str, generation: int) -> Callable[[], SplitBatch]:
        """Results must be taken in the order of their texts."""
        if self._pool is None and self._processes > 1 and self._seconds >= PATIENCE:
            from loky import ProcessPoolExecutor  # unlike Python's own, it does not run the user's script again

            self._pool = ProcessPoolExecutor(
                self._processes, timeout=IDLE_SECONDS, initializer=_start, initargs=(self._tokenizer,)
            )
        if self._pool is not None:
            return self._pool.submit(_split, text, generation).result
        started, split = time.perf_counter(), self._own.split(text, generation)
        self._seconds, self._is_compiled = self._seconds + self._is_compiled * (time.perf_counter() - started), True
        return lambda: split

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()


_splitter: Splitter  # of a process of the pool


def _start(tokenizer: Tokenizer) -> None:
    global _splitter
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    _splitter = Splitter(tokenizer)


def _split(text: str, generation: int) -> SplitBatch:
    return _splitter.split(text, generation)
