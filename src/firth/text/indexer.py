"""Turns a stream of text into flat word ids, numbered by first appearance."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from firth.arrays import Flags, Int32s, Int64s
from firth.text.chunks import ChunkTable, count_words, expand
from firth.text.tokenizer import Tokenizer

BATCH = 1 << 19  # characters or tokens that are gathered before they are indexed
LINE_END = -1
_CUTS = ("\n", " ", "\t")
_CHINESE_CUTS = ("。", "，")


class Indexer:
    """Takes text in pieces that may end anywhere, and lists of tokens, each of which is a line."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._cuts = _CUTS if tokenizer.name == "whitespace" or tokenizer.terms else _CUTS + _CHINESE_CUTS
        self._id_of: defaultdict[str, int] = defaultdict(count().__next__)
        self._table = ChunkTable()
        self._chunk_starts, self._chunk_words = array("i", [0]), array("i")
        self._text: list[str] = []
        self._tokens, self._token_ends = array("i"), array("q")
        self._waiting, self._line_has_text = 0, False
        self._line_ends: list[Int64s] = [np.zeros(0, np.int64)]
        self._blank: list[Flags] = [np.zeros(0, bool)]
        self.blocks: list[Int32s] = []
        self.size = 0

    def add_text(self, text: str) -> None:
        self._flush_tokens()
        for start in range(0, len(text), 2 * BATCH):
            self._text.append(piece := text[start : start + 2 * BATCH])
            self._waiting += len(piece)
            if self._waiting >= BATCH and (cut := self._last_cut(piece)):
                self._text[-1] = piece[:cut]
                self._flush_text()
                self._text, self._waiting = [piece[cut:]], len(piece) - cut

    def add_tokens(self, tokens: Iterable[str]) -> None:
        self._flush_text()
        self._tokens.extend(map(self._id_of.__getitem__, filter(None, tokens)))
        self._token_ends.append(len(self._tokens))
        if len(self._tokens) >= BATCH:
            self._flush_tokens()

    def finish(self) -> tuple[list[str], Int64s, Flags]:
        """The words; and for each line of the input, the number of ids up to its end and whether it was blank."""
        self._flush_text()
        self._flush_tokens()
        return list(self._id_of), np.concatenate(self._line_ends), np.concatenate(self._blank)

    def _last_cut(self, text: str) -> int:
        return next(filter(None, (text.rfind(mark) + 1 for mark in self._cuts)), 0)

    def _flush_tokens(self) -> None:
        if self._token_ends:
            self._add(np.array(self._tokens), np.array(self._token_ends), np.zeros(len(self._token_ends), bool))
            self._tokens, self._token_ends = array("i"), array("q")

    def _flush_text(self) -> None:
        if not self._text:
            return
        text, self._text, self._waiting = "".join(self._text), [], 0
        # Half of a surrogate pair, as JSON may hold, is no letter and cannot be encoded.
        numbers, ends, new = self._table.number(self._tokenizer.protect_terms(text).encode(errors="replace"))
        self._tokenize_chunks(new)
        starts, words = (
            np.frombuffer(self._chunk_starts, np.int32),
            np.frombuffer(self._chunk_words, np.int32),
        )
        ids, id_ends = np.empty(count_words(numbers, starts), np.int32), np.empty(len(ends), np.int64)
        expand(numbers, ends, starts, words, ids, id_ends)
        has_text = np.diff(ends, prepend=0, append=len(numbers)) > 0
        has_text[0] |= self._line_has_text
        self._line_has_text = has_text[-1]
        self._add(ids, id_ends, ~has_text[:-1])

    def _tokenize_chunks(self, chunks: str) -> None:
        if self._table.known == chunks.count("\n"):  # the table has started afresh
            self._chunk_starts, self._chunk_words = array("i", [0]), array("i")
        id_of = self._id_of
        ids = np.array(
            [LINE_END if token == "\n" else id_of[token] for token in self._tokenizer.split_lines(chunks)],
            np.int32,
        )
        ends = np.flatnonzero(ids == LINE_END)
        self._chunk_starts.frombytes((len(self._chunk_words) + ends - np.arange(len(ends))).astype(np.int32).tobytes())
        self._chunk_words.frombytes(ids[ids != LINE_END].tobytes())

    def _add(self, ids: Int32s, line_ends: Int64s, blank: Flags) -> None:
        self.blocks.append(ids)
        self._line_ends.append(line_ends + self.size)
        self._blank.append(blank)
        self.size += len(ids)
