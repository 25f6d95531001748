"""Places in a text."""

from collections.abc import Iterable
from typing import NamedTuple

Span = tuple[int, int]
"""A start and an end, in characters."""


class WordMatch(NamedTuple):
    """A word that was found in a normalized text."""

    word: str  # as the vocabulary spells it, if it has it
    start: int
    end: int
    parts: tuple["WordMatch", ...] = ()  # of a phrase


def covering(first: Span, last: Span) -> Span:
    return first[0], last[1]


def same_span(span: Span) -> Span:
    return span


def locate(tokens: Iterable[str], text: str, start: int = 0) -> list[Span]:
    """Where each token stands, given that they are in order and that no word is left out between them."""
    spans = []
    for token in tokens:
        start = text.index(token, start)
        end = start + len(token)
        spans.append((start, end))
        start = end
    return spans


def starts_of(tokens: Iterable[str], text: str) -> list[int]:
    """The starts alone, which are quicker to keep."""
    starts = []
    done = 0
    for token in tokens:
        done = text.index(token, done)
        starts.append(done)
        done += len(token)
    return starts
