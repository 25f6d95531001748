"""A corpus as passages of word pieces, from which spans of words are cut."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Int64s
from firth.neural.transformer.pretraining.packing import ranges
from firth.neural.transformer.pretraining.piece_text import PieceText

LEAST_PIECES = 4  # of a passage
SHORTEST_SPAN = 6  # words; but a span never has more than half of its passage
LONGEST_SPAN = 20
LEFT_IN_SHARE = 0.1  # of the spans, so that sharing a query's very words still counts for something


class SpanAndRest(NamedTuple):
    span: Int64s
    rest: Int64s


@dataclass(frozen=True)
class PiecePassages:
    text: PieceText
    starts: Int64s
    ends: Int64s

    @staticmethod
    def of(text: PieceText, size: int) -> "PiecePassages":
        """A longer document is cut into equal parts."""
        lengths = np.diff(text.document_starts)
        parts = -(-lengths // size)
        document = np.repeat(np.arange(len(lengths)), parts)
        part = ranges(np.zeros_like(parts), parts)
        first = text.document_starts[document]
        starts = first + lengths[document] * part // parts[document]
        ends = first + lengths[document] * (part + 1) // parts[document]
        is_long_enough = ends - starts >= LEAST_PIECES
        return PiecePassages(text, starts[is_long_enough], ends[is_long_enough])

    def __len__(self) -> int:
        return len(self.starts)

    def pieces(self, passage: int) -> Int64s:
        return self.text.ids[self.starts[passage] : self.ends[passage]].astype(np.int64)

    def cut(self, passage: int, random: np.random.Generator, left_in_share: float = LEFT_IN_SHARE) -> SpanAndRest:
        pieces = self.pieces(passage)
        word_starts = np.flatnonzero(self.text.begins_word[self.starts[passage] : self.ends[passage]])
        if len(word_starts) < 2:
            word_starts = np.arange(len(pieces))
        borders = np.append(word_starts, len(pieces))
        words = min(int(random.integers(SHORTEST_SPAN, LONGEST_SPAN + 1)), len(word_starts) // 2)
        first_word = random.integers(len(word_starts) - words + 1)
        span = slice(borders[first_word], borders[first_word + words])
        is_left_in = random.random() < left_in_share
        return SpanAndRest(pieces[span], pieces if is_left_in else np.delete(pieces, span))
