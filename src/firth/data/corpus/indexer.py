"""Turns a stream of text into flat word ids, and notes where its lines end."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from firth.base.arrays import Flags, Int32s, Int64s
from firth.data.corpus.splitter import SplitBatch, Splitters
from firth.data.corpus.tally import Tally
from firth.data.text.tokenizer import Tokenizer
from firth.runtime.scratch import Spool

BATCH = 1 << 19  # characters or tokens that are gathered before they are indexed
_CUTS = ("\n", " ", "\t")
_CHINESE_CUTS = ("。", "，")


class Indexer:
    """Takes text in pieces that may end anywhere, and lists of tokens, each of which is a line.

    The result is the same for any number of threads.
    """

    def __init__(self, tokenizer: Tokenizer, tally: Tally, threads: int) -> None:
        self._cuts = _CUTS if tokenizer.name == "whitespace" or tokenizer.terms else _CUTS + _CHINESE_CUTS
        self._tally, self._splitters = tally, Splitters(tokenizer, threads)
        self._translations: dict[int, array[int]] = {}  # from each splitter's numbers to ids
        self._submitted = deque[tuple[str, Callable[[], SplitBatch]]]()
        self._text: list[str] = []
        self._tokens, self._token_ends = array("i"), array("q")
        self._waiting, self._line_has_text = 0, False
        self._line_ends, self._blank = Spool(np.int64), Spool(bool)

    def add_text(self, text: str) -> None:
        self._flush_tokens()
        for start in range(0, len(text), 2 * BATCH):
            self._text.append(piece := text[start : start + 2 * BATCH])
            self._waiting += len(piece)
            if self._waiting >= BATCH and (cut := self._last_cut(piece)):
                self._text[-1] = piece[:cut]
                self._flush_text(self._splitters.backlog)
                self._text, self._waiting = [piece[cut:]], len(piece) - cut

    def add_tokens(self, tokens: Iterable[str]) -> None:
        self._flush_text()
        self._tokens.extend(map(self._tally.id_of.__getitem__, filter(None, tokens)))
        self._token_ends.append(len(self._tokens))
        if len(self._tokens) >= BATCH:
            self._flush_tokens()

    def finish(self) -> tuple[Int64s, Flags]:
        """For each line of the input, the number of ids up to its end and whether it was blank."""
        self._flush_text()
        self._flush_tokens()
        return self._line_ends.finish(), self._blank.finish()

    def close(self) -> None:
        self._splitters.close()

    def _last_cut(self, text: str) -> int:
        return next(filter(None, (text.rfind(mark) + 1 for mark in self._cuts)), 0)

    def _flush_tokens(self) -> None:
        if self._token_ends:
            self._add(np.array(self._tokens), np.array(self._token_ends), np.zeros(len(self._token_ends), bool))
            self._tokens, self._token_ends = array("i"), array("q")

    def _flush_text(self, backlog: int = 0) -> None:
        if self._text:
            self._submit("".join(self._text))
            self._text, self._waiting = [], 0
        while len(self._submitted) > backlog:
            generation = self._tally.generation
            self._add_split(self._submitted.popleft()[1]())
            for _ in range(len(self._submitted) if generation != self._tally.generation else 0):
                self._submit(self._submitted.popleft()[0])

    def _submit(self, text: str) -> None:
        self._submitted.append((text, self._splitters.submit(text, self._tally.generation)))

    def _add_split(self, split: SplitBatch) -> None:
        if not split.known:
            self._translations[split.splitter] = array("i")
        (translation := self._translations[split.splitter]).extend(map(self._tally.id_of.__getitem__, split.new_words))
        split.has_text[0] |= self._line_has_text
        self._line_has_text = split.has_text[-1]
        self._add(np.frombuffer(translation, np.int32).take(split.ids), split.line_ends, ~split.has_text[:-1])

    def _add(self, ids: Int32s, line_ends: Int64s, blank: Flags) -> None:
        self._line_ends.append(line_ends + self._tally.size)
        self._blank.append(blank)
        self._tally.add(ids)
