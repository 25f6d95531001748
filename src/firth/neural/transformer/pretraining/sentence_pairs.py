"""BERT's pairs of texts. In half of them the second follows the first; in the others it is from another document."""

import numpy as np

from firth.base.arrays import Int64s
from firth.neural.transformer.pretraining.packing import Spans, span_lengths

LABELS = range(2)
FOLLOWS, FOREIGN = LABELS


def draw_pairs(
    spans: Spans, *, pool: Spans, sentence_starts: Int64s, document_starts: Int64s, random: np.random.Generator
) -> tuple[Spans, Int64s]:
    """Two spans and a label for each span of two pieces or more. Both arrays of starts end with the text's end.

    A foreign text is cut from a span of `pool` by the same rule, and to the same length, so only its content tells.
    """
    spans = spans[span_lengths(spans) > 1]
    starts, ends = spans.T
    splits = _split_points(spans, sentence_starts, random)

    others = pool[_from_other_documents(starts, pool[:, 0], document_starts, random)]
    foreign_starts = _split_points(others, sentence_starts, random)
    document_ends = document_starts[document_starts.searchsorted(foreign_starts, "right")]
    foreign_ends = np.minimum(foreign_starts + ends - splits, document_ends)

    labels = random.integers(len(LABELS), size=len(spans))
    firsts = np.stack([starts, splits], axis=1)
    following = np.stack([splits, ends], axis=1)
    foreign = np.stack([foreign_starts, foreign_ends], axis=1)
    seconds = np.where(labels[:, None] == FOREIGN, foreign, following)
    return np.stack([firsts, seconds], axis=1), labels


def _split_points(spans: Spans, sentence_starts: Int64s, random: np.random.Generator) -> Int64s:
    """A random place inside each span, moved to the start of the next sentence in it, or else of the last."""
    starts, ends = spans.T
    places = random.integers(np.minimum(starts + 1, ends - 1), ends)
    next_sentences = sentence_starts.searchsorted(places)
    later = sentence_starts[next_sentences]
    earlier = sentence_starts[np.maximum(next_sentences - 1, 0)]
    has_later = later < ends
    has_earlier = (starts < earlier) & (earlier < places)
    return np.select([has_later, has_earlier], [later, earlier], places)


def _from_other_documents(places: Int64s, pool: Int64s, document_starts: Int64s, random: np.random.Generator) -> Int64s:
    """For each place, the number of a random one in `pool` that lies in another document."""
    own_documents = document_starts.searchsorted(places, "right")
    picks = np.zeros(len(places), np.int64)
    undecided = np.arange(len(places))
    while len(undecided):
        picks[undecided] = random.integers(len(pool), size=len(undecided))
        picked_documents = document_starts.searchsorted(pool[picks[undecided]], "right")
        undecided = undecided[picked_documents == own_documents[undecided]]
    return picks
