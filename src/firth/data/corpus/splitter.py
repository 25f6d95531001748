"""From a batch of text to word numbers, in this process or in several others."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from firth.base.arrays import Flags, Int32s, Int64s
from firth.data.corpus.chunk_tokens import spaced_chunks
from firth.data.corpus.chunk_words import ChunkWords
from firth.data.corpus.chunks import ChunkTable
from firth.data.text.rules import ByteRules
from firth.data.text.tokenizer import NO_BREAK_SPACE, Tokenizer
from firth.runtime.threads import raise_unless_shutdown

PATIENCE = 3.0  # seconds of splitting, after which it pays to start other processes
MOST_PROCESSES = 32
BATCHES_PER_WORKER = 3  # that may wait, so that no worker is idle
IDLE_SECONDS = 30  # after which a process ends by itself, in case its parent was killed


class ChunkRules(Protocol):
    """How a text is split, in stages."""

    def as_bytes(self, text: str) -> bytes:
        """UTF-8 that may be cut at any ASCII space without changing its words."""

    def space_words(self, chunks: str) -> str:
        """The words of each line, as `spaced_tokens` joins them."""

    def byte_rules(self) -> ByteRules | None:
        """A quicker way to the same words, for most ASCII chunks."""


@dataclass(frozen=True)
class CorpusRules:
    tokenizer: Tokenizer

    def as_bytes(self, text: str) -> bytes:
        # Half of a surrogate pair, as JSON may hold, is no letter and cannot be encoded.
        return self.tokenizer.protect_terms(text).encode(errors="replace")

    def space_words(self, chunks: str) -> str:
        return self.tokenizer.space_lines(chunks)

    def byte_rules(self) -> ByteRules | None:
        return self.tokenizer.byte_rules()


class SplitBatch(NamedTuple):
    """Each splitter numbers words in its own way, and reports each word once."""

    splitter: int  # the id of its process
    known_words: int  # that it has reported before; 0 when it has started afresh
    new_words: list[str]
    ids: Int32s
    line_ends: Int64s
    has_text: Flags  # for each line, and for what follows the last


class Splitter:
    """One table numbers the chunks of the text, and another the words of the new chunks."""

    def __init__(self, rules: ChunkRules, gains_from_threads: bool = True) -> None:
        self.rules = rules
        self._gains_from_threads = gains_from_threads
        self.name = os.getpid()  # it stays the same in a forked child, as the numbers do
        self._generation = 0
        self._start_afresh()

    def split(self, text: str, generation: int, threads: int = 1) -> SplitBatch:
        """In a new `generation`, every word is reported again."""
        if generation != self._generation:
            self._generation = generation
            self._start_afresh()
        chunks = self._chunk_table.number(self.rules.as_bytes(text))
        threads = threads if self._gains_from_threads else 1
        spaced = spaced_chunks(chunks.new, self.rules.space_words, self.rules.byte_rules(), threads)
        words = self._word_table.number(spaced)
        if words.is_fresh and self._known_words:  # the earlier chunks' words have lost their numbers
            self._start_afresh()
            return self.split(text, generation, threads)

        if chunks.is_fresh:
            self._chunk_words = ChunkWords()
        self._chunk_words.add(words.numbers, words.line_ends)
        ids, line_ends = self._chunk_words.expand(chunks.numbers, chunks.line_ends)

        known_words = self._known_words
        new_words = words.new.decode(errors="surrogatepass").replace(NO_BREAK_SPACE, " ").split("\n")[:-1]
        self._known_words += len(new_words)
        chunks_in_lines = np.diff(chunks.line_ends, prepend=0, append=len(chunks.numbers))
        return SplitBatch(self.name, known_words, new_words, ids, line_ends, has_text=chunks_in_lines > 0)

    def _start_afresh(self) -> None:
        self._chunk_table = ChunkTable()
        self._word_table = ChunkTable()
        self._known_words = 0


class SplitterPool:
    """Splits beside the caller's own work: on a thread, and in processes once that has gone on for long.

    Threads alone would not fill many cores, because most of the tokenizer holds the GIL.
    """

    def __init__(self, own_splitter: Splitter, threads: int, may_start_processes: bool = True) -> None:
        self._own_splitter = own_splitter
        self._threads = threads
        may_have_children = may_start_processes and not multiprocessing.current_process().daemon
        self._process_count = min(threads, MOST_PROCESSES) if may_have_children else 1
        self._thread = ThreadPoolExecutor(1, "firth")  # it starts with its first batch
        self._processes: Any = None
        self._seconds = 0.0
        self._is_compiled = False

    @property
    def backlog(self) -> int:
        """The number of batches whose results may wait."""
        if self._processes is not None:
            return BATCHES_PER_WORKER * self._process_count
        return BATCHES_PER_WORKER if self._threads > 1 else 0

    def submit(self, text: str, generation: int = 0) -> Callable[[], SplitBatch]:
        """A function that waits for the result. Results must be taken in the order of their texts."""
        try:
            if self._processes is None and self._process_count > 1 and self._seconds >= PATIENCE:
                self._start_processes()
            if self._processes is not None:
                return self._processes.submit(_split_in_worker, text, generation).result
            if self._threads > 1 and self._is_compiled:
                return self._thread.submit(self._split_timed, text, generation).result
        except RuntimeError as error:
            raise_unless_shutdown(error)
            self._thread.shutdown()  # it shares the splitter, and may still have batches
        batch = self._own_splitter.split(text, generation, self._threads)  # Ctrl-C can stop a compile only here
        self._is_compiled = True
        return lambda: batch

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        if self._processes is not None:
            self._processes.shutdown()

    def _split_timed(self, text: str, generation: int) -> SplitBatch:
        started = time.perf_counter()
        batch = self._own_splitter.split(text, generation, self._threads)
        self._seconds += time.perf_counter() - started
        return batch

    def _start_processes(self) -> None:
        from loky import ProcessPoolExecutor  # unlike Python's own, it does not run the user's script again

        self._processes = ProcessPoolExecutor(
            self._process_count, timeout=IDLE_SECONDS, initializer=_start_worker, initargs=(self._own_splitter.rules,)
        )


_worker_splitter: Splitter


def _start_worker(rules: ChunkRules) -> None:
    global _worker_splitter
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    _worker_splitter = Splitter(rules)


def _split_in_worker(text: str, generation: int) -> SplitBatch:
    return _worker_splitter.split(text, generation)
