"""A corpus as passages, and the spans that are cut out of them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Int64s, bounds_of
from firth.static.contrastive.token_lists import TokenLists

LONGEST_PASSAGE = 512  # tokens
SHORTEST_SPAN = 4
LONGEST_SPAN = 24
LEFT_IN = 0.3  # the share of spans that stay in their passage, so that the same words go on counting as a match

MOST_HELD_OUT = 2000  # spans
FEWEST_HELD_OUT = 32  # fewer would tell nothing
HELD_OUT_SHARE = 0.1  # of all tokens, at most


class SpansAndRests(NamedTuple):
    spans: TokenLists
    rests: TokenLists  # of the passage of each span


def as_passages(documents: TokenLists) -> TokenLists:
    """A long document is cut into equal parts, since a span says little about text that is pages away."""
    lengths = documents.lengths()
    parts = (lengths + LONGEST_PASSAGE - 1) // LONGEST_PASSAGE
    document = np.repeat(np.arange(documents.size), parts)
    part = np.arange(len(document)) - bounds_of(parts)[document]
    starts = documents.starts[document] + part * lengths[document] // parts[document]
    return TokenLists(documents.ids, np.append(starts, len(documents.ids)))


def cut_spans(passages: TokenLists, random: np.random.Generator, left_in: float) -> SpansAndRests:
    """A span takes at most half of its passage."""
    is_in_span, span_lengths = _drawn_spans(passages, random)
    is_cut = random.random(passages.size) >= left_in
    is_removed = is_in_span & np.repeat(is_cut, passages.lengths())
    rest_lengths = passages.lengths() - np.where(is_cut, span_lengths, 0)
    return SpansAndRests(
        spans=TokenLists(passages.ids[is_in_span], bounds_of(span_lengths)),
        rests=TokenLists(passages.ids[~is_removed], bounds_of(rest_lengths)),
    )


def _drawn_spans(passages: TokenLists, random: np.random.Generator) -> tuple[Flags, Int64s]:
    """Whether each token is in the span of its passage, and the length of each span."""
    lengths = passages.lengths()
    span_lengths = random.integers(SHORTEST_SPAN, LONGEST_SPAN + 1, passages.size).clip(max=lengths // 2)
    firsts = passages.starts[:-1] + random.integers(lengths - span_lengths + 1)
    past_first = np.arange(len(passages.ids)) - np.repeat(firsts, lengths)
    return (past_first >= 0) & (past_first < np.repeat(span_lengths, lengths)), span_lengths


class SpanSource:
    """The passages to train on. Some have given up a span for good, and those spans tell when to stop."""

    def __init__(self, passages: TokenLists, seed: int) -> None:
        self._passages = passages
        self._seed = seed
        self.size = passages.size
        self._usable = np.flatnonzero(passages.lengths() >= 2)  # a span and a rest
        self._is_held = np.zeros(passages.size, bool)
        self.held_out: SpansAndRests | None = None

        random = np.random.default_rng(seed)
        held = self._passages_to_hold(random)
        if len(held) >= FEWEST_HELD_OUT:
            self._held = held
            self._is_held[held] = True
            self.held_out = cut_spans(passages.take(held), random, left_in=0)

    def steps_in_epoch(self, batch_size: int) -> int:
        """0 if no span would have a wrong passage."""
        return math.ceil(len(self._usable) / batch_size) if len(self._usable) > 1 else 0

    def batches(self, epoch: int, batch_size: int) -> Iterator[SpansAndRests]:
        """Of about equal size: a small rest would have few wrong passages."""
        random = np.random.default_rng([self._seed, 1, epoch])
        for numbers in np.array_split(random.permutation(self._usable), self.steps_in_epoch(batch_size)):
            yield cut_spans(self._without_held_spans(numbers), random, LEFT_IN)

    def _passages_to_hold(self, random: np.random.Generator) -> Int64s:
        lengths = self._passages.lengths()
        chosen = random.permutation(np.flatnonzero(lengths >= SHORTEST_SPAN))[:MOST_HELD_OUT]
        span_lengths = np.minimum(lengths[chosen] // 2, (SHORTEST_SPAN + LONGEST_SPAN) / 2)
        return np.sort(chosen[span_lengths.cumsum() <= HELD_OUT_SHARE * lengths.sum()])

    def _without_held_spans(self, numbers: Int64s) -> TokenLists:
        """Those passages, in another order."""
        is_held = self._is_held[numbers]
        whole = self._passages.take(numbers[~is_held])
        if self.held_out is None:
            return whole
        return whole.followed_by(self.held_out.rests.take(self._held.searchsorted(numbers[is_held])))
