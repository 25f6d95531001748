"""A text as a backbone reads it: a unit is a piece for a fine-tuned model, and a word for frozen ones."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Int64s

Segment = NDArray[Any]
"""An entry for each unit: the id of a piece, or the features of a word."""


class Units(NamedTuple):
    """Even an empty text has a unit, if the head scores units."""

    values: Segment
    offsets: Int64s  # a row for each unit
    has_known_word: bool

    def overlapping(self, spans: list[tuple[int, int]]) -> tuple[Int64s, Int64s]:
        return overlapping(self.offsets, spans)


def overlapping(offsets: Int64s, spans: list[tuple[int, int]]) -> tuple[Int64s, Int64s]:
    """The first and the last unit of each span. A span that has no unit gets a neighbouring one."""
    span_starts, span_ends = np.array(spans, np.int64).reshape(-1, 2).T
    unit_starts, unit_ends = offsets.T
    firsts = unit_ends.searchsorted(span_starts, "right").clip(max=len(offsets) - 1)
    lasts = unit_starts.searchsorted(span_ends) - 1
    return firsts, np.maximum(lasts, firsts)


def has_word(text: str) -> bool:
    return any(map(str.isalnum, text))


def knows_word(text: str, known: Iterable[str]) -> bool:
    """`known` are the parts of the text that the model knows. Punctuation counts only in a text without words."""
    if has_word(text):
        return any(map(has_word, known))
    return any(part.strip() for part in known)
