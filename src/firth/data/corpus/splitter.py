"""From a batch of text to word numbers, in this process or in several others."""

import multiprocessing
import os
import signal
import time
from array import array
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Flags, Int32s, Int64s
from firth.data.corpus.chunks import ChunkTable, ChunkWords, as_word_ids
from firth.data.corpus.indexed import numbering
from firth.data.text.tokenizer import Tokenizer

LINE_END = -1
PATIENCE = 3.0  # seconds of splitting, after which it pays to start other processes
MOST_PROCESSES = 32
BATCHES_PER_PROCESS = 3  # that may wait, so that no process is idle
IDLE_SECONDS = 30  # after which a process ends by itself, in case its parent was killed


class SplitBatch(NamedTuple):
    """Each splitter numbers words in its own way, and reports each word once."""

    splitter: int  # the id of its process
    known_words: int  # that it has reported before; 0 when it has started afresh
    new_words: list[str]
    ids: Int32s
    line_ends: Int64s
    has_text: Flags  # for each line, and for what follows the last


class Splitter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._table = ChunkTable()
        self._generation = 0
        self._forget_words()

    def split(self, text: str, generation: int) -> SplitBatch:
        """In a new `generation`, every word is reported again."""
        if generation != self._generation:
            self._table = ChunkTable()
            self._generation = generation
        # Half of a surrogate pair, as JSON may hold, is no letter and cannot be encoded.
        chunks = self._table.number(self._tokenizer.protect_terms(text).encode(errors="replace"))
        if chunks.is_fresh:
            self._forget_words()
        known_words = len(self._id_of)
        self._tokenize_chunks(chunks.new)
        words = ChunkWords(np.frombuffer(self._chunk_starts, np.int32), np.frombuffer(self._chunk_words, np.int32))
        ids, line_ends = as_word_ids(chunks, words)
        chunks_in_lines = np.diff(chunks.line_ends, prepend=0, append=len(chunks.numbers))
        return SplitBatch(
            splitter=os.getpid(),
            known_words=known_words,
            new_words=self._words_since(known_words),
            ids=ids,
            line_ends=line_ends,
            has_text=chunks_in_lines > 0,
        )

    def _forget_words(self) -> None:
        self._id_of = numbering()
        self._chunk_starts = array("i", [0])
        self._chunk_words = array("i")

    def _tokenize_chunks(self, chunks: str) -> None:
        """Note the words of each chunk. Each stands on a line, so that the tokenizer takes them all in one call."""
        id_of = self._id_of
        tokens = self._tokenizer.split_lines(chunks)
        ids = np.array([LINE_END if token == "\n" else id_of[token] for token in tokens], np.int32)
        newlines = np.flatnonzero(ids == LINE_END)
        ends = len(self._chunk_words) + newlines - np.arange(len(newlines))
        self._chunk_starts.frombytes(ends.astype(np.int32).tobytes())
        self._chunk_words.frombytes(ids[ids != LINE_END].tobytes())

    def _words_since(self, known_words: int) -> list[str]:
        newest_first = islice(reversed(self._id_of), len(self._id_of) - known_words)
        return list(newest_first)[::-1]


class SplitterPool:
    """It uses processes and not threads, because the tokenizer holds the GIL. A short text never starts them."""

    def __init__(self, tokenizer: Tokenizer, processes: int) -> None:
        self._tokenizer = tokenizer
        self._own_splitter = Splitter(tokenizer)
        may_have_children = not multiprocessing.current_process().daemon
        self._processes = min(processes, MOST_PROCESSES) if may_have_children else 1
        self._executor: Any = None
        self._seconds = 0.0
        self._is_compiled = False

    @property
    def backlog(self) -> int:
        """The number of batches whose results may wait."""
        return 0 if self._executor is None else BATCHES_PER_PROCESS * self._processes

    def submit(self, text: str, generation: int) -> Callable[[], SplitBatch]:
        """A function that waits for the result. Results must be taken in the order of their texts."""
        if self._executor is None and self._processes > 1 and self._seconds >= PATIENCE:
            self._start_processes()
        if self._executor is not None:
            return self._executor.submit(_split_in_worker, text, generation).result
        batch = self._split_here(text, generation)
        return lambda: batch

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown()

    def _split_here(self, text: str, generation: int) -> SplitBatch:
        started = time.perf_counter()
        batch = self._own_splitter.split(text, generation)
        if self._is_compiled:  # the first batch's time goes into compiling the kernels
            self._seconds += time.perf_counter() - started
        self._is_compiled = True
        return batch

    def _start_processes(self) -> None:
        from loky import ProcessPoolExecutor  # unlike Python's own, it does not run the user's script again

        self._executor = ProcessPoolExecutor(
            self._processes, timeout=IDLE_SECONDS, initializer=_start_worker, initargs=(self._tokenizer,)
        )


_worker_splitter: Splitter


def _start_worker(tokenizer: Tokenizer) -> None:
    global _worker_splitter
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    _worker_splitter = Splitter(tokenizer)


def _split_in_worker(text: str, generation: int) -> SplitBatch:
    return _worker_splitter.split(text, generation)
