"""Turns a stream of text into flat word ids, and notes where its lines end."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Int32s, Int64s
from firth.data.corpus.splitter import CorpusRules, SplitBatch, Splitter, SplitterPool
from firth.data.corpus.word_counter import WordCounter
from firth.data.text.tokenizer import Tokenizer
from firth.runtime.scratch import Spool

BATCH = 1 << 19  # characters or tokens that are gathered before they are indexed

# A batch ends after one of these, the earlier the better.
_CUTS = ("\n", " ", "\t")
_CHINESE_CUTS = ("。", "，")


class _Submitted(NamedTuple):
    text: str
    result: Callable[[], SplitBatch]


class Indexer:
    """Takes text in pieces that may end anywhere, and lists of tokens, each of which is a line.

    The result is the same for any number of threads.
    """

    def __init__(self, tokenizer: Tokenizer, counter: WordCounter, threads: int) -> None:
        may_keep_punctuation = tokenizer.name == "whitespace" or tokenizer.kept_whole
        self._cuts = _CUTS if may_keep_punctuation else _CUTS + _CHINESE_CUTS
        self._counter = counter
        self._pool = SplitterPool(Splitter(CorpusRules(tokenizer)), threads)
        self._translations: dict[int, array[int]] = {}  # from each splitter's numbers to the counter's ids
        self._submitted: deque[_Submitted] = deque()

        self._waiting_text: list[str] = []
        self._waiting_characters = 0
        self._waiting_ids = array("i")
        self._waiting_line_ends = array("q")

        self._line_has_text = False  # of the line that the last batch left unfinished
        self._line_ends = Spool(np.int64)
        self._is_blank = Spool(bool)

    def add_text(self, text: str) -> None:
        self._flush_tokens()
        for start in range(0, len(text), 2 * BATCH):
            self._add_piece(text[start : start + 2 * BATCH])

    def add_texts(self, joined: str, ends: Int64s) -> None:
        """As `add_text` of each text in turn, since the words that counting prunes depend on where batches end."""
        self._flush_tokens()
        done = 0
        while done < len(joined):
            filling = ends.searchsorted(done + max(BATCH - self._waiting_characters, 1))
            last = min(int(filling), len(ends) - 1)
            last_start = int(ends[last - 1]) if last else 0
            self._waiting_text.append(joined[done:last_start])
            self._waiting_characters += last_start - done
            done = int(ends[last])
            self.add_text(joined[last_start:done])

    def add_tokens(self, tokens: Iterable[str]) -> None:
        self._flush_text()
        self._waiting_ids.extend(self._ids_of(filter(None, tokens)))
        self._waiting_line_ends.append(len(self._waiting_ids))
        if len(self._waiting_ids) >= BATCH:
            self._flush_tokens()

    def finish(self) -> tuple[Int64s, Flags]:
        """For each line of the input, the number of ids up to its end and whether it was blank."""
        self._flush_text()
        self._flush_tokens()
        return self._line_ends.finish(), self._is_blank.finish()

    def close(self) -> None:
        self._pool.close()

    def _add_piece(self, piece: str) -> None:
        self._waiting_characters += len(piece)
        cut = self._last_cut(piece) if self._waiting_characters >= BATCH else None
        if cut is None:
            self._waiting_text.append(piece)
            return
        self._waiting_text.append(piece[:cut])
        self._flush_text(self._pool.backlog)
        self._waiting_text = [piece[cut:]]
        self._waiting_characters = len(piece) - cut

    def _last_cut(self, text: str) -> int | None:
        for mark in self._cuts:
            place = text.rfind(mark)
            if place >= 0:
                return place + 1
        return None

    def _flush_tokens(self) -> None:
        if not self._waiting_line_ends:
            return
        line_ends = np.array(self._waiting_line_ends)
        self._add(np.array(self._waiting_ids), line_ends, is_blank=np.zeros(len(line_ends), bool))
        self._waiting_ids = array("i")
        self._waiting_line_ends = array("q")

    def _flush_text(self, backlog: int = 0) -> None:
        """Submit the waiting text, and take results until at most `backlog` are outstanding."""
        if self._waiting_text:
            self._submit("".join(self._waiting_text))
            self._waiting_text = []
            self._waiting_characters = 0
        while len(self._submitted) > backlog:
            generation = self._counter.generation
            self._add_batch(self._submitted.popleft().result())
            if self._counter.generation != generation:
                self._submit_again()

    def _submit(self, text: str) -> None:
        result = self._pool.submit(text, self._counter.generation)
        self._submitted.append(_Submitted(text, result))

    def _submit_again(self) -> None:
        """The counter has pruned its words, so the outstanding results would have void ids."""
        outdated = self._submitted
        self._submitted = deque()
        for submitted in outdated:
            self._submit(submitted.text)

    def _add_batch(self, batch: SplitBatch) -> None:
        if batch.known_words == 0:
            self._translations[batch.splitter] = array("i")
        translation = self._translations[batch.splitter]
        translation.extend(self._ids_of(batch.new_words))
        ids = np.frombuffer(translation, np.int32).take(batch.ids)
        batch.has_text[0] |= self._line_has_text
        self._line_has_text = batch.has_text[-1]
        self._add(ids, batch.line_ends, is_blank=~batch.has_text[:-1])

    def _ids_of(self, words: Iterable[str]) -> Iterable[int]:
        return map(self._counter.id_of.__getitem__, words)

    def _add(self, ids: Int32s, line_ends: Int64s, is_blank: Flags) -> None:
        self._line_ends.append(line_ends + self._counter.tokens)
        self._is_blank.append(is_blank)
        self._counter.add(ids)
