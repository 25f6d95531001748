"""From a block of the corpus to the windows that word2vec trains on."""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float64s, Int32s, Int64s
from firth.base.errors import InvalidValueError, brief, option
from firth.data.corpus.indexed import IndexedText
from firth.kernels.compiler import inline, kernel
from firth.kernels.random import RANGE, below, draw

# The columns of a step: its centre words are `words[FIRST:LAST]`, and their windows cover `words[LOW:HIGH]`.
FIRST, LAST, LOW, HIGH, REACH = range(5)
LOOK_AHEAD = 8  # steps and words that kernels may read past the end, to prefetch


def keep_chances(counts: Int64s, sample: float) -> Float64s:
    """Subsampling: a word of frequency `f` is kept with chance `sqrt(t / f) + t / f`, as in word2vec's code."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1)


def require_pairs(corpus: IndexedText) -> None:
    """Refuse text in which no word keeps the company of another."""
    cure = f"Lower {option('min_count')}, or add text."
    if len(corpus.words) == 1:
        raise InvalidValueError(f"The vocabulary has only 1 word, {brief(corpus.words[0])}. {cure}")
    if not _has_pair(corpus.ids, corpus.line_starts, len(corpus.words)):
        raise InvalidValueError(
            "No line has two words of the vocabulary, and a word is learnt from those beside it. "
            f"Put a whole sentence on each line, check the {option('tokenizer')}, or lower {option('min_count')}."
        )


@kernel
def _has_pair(ids: Int32s, line_starts: Int64s, words: int) -> bool:
    for line in range(len(line_starts) - 1):
        known = 0
        for position in range(line_starts[line], line_starts[line + 1]):
            known += ids[position] < words
            if known == 2:
                return True
    return False


class Text(NamedTuple):
    ids: Int32s
    line_starts: Int64s
    keep: Int32s  # for each id, the highest draw that keeps it; -1 for words outside the vocabulary

    @staticmethod
    def of(ids: Int32s, line_starts: Int64s, chances: Float64s, left_out: int = 1) -> "Text":
        return Text(ids, line_starts, (np.pad(chances, (0, left_out)) * RANGE - 1).astype(np.int32))


class WindowPlan(NamedTuple):
    """The words of a block that subsampling kept, and the steps over them."""

    words: Int32s
    steps: Int32s

    @staticmethod
    def for_blocks(tokens: int, window: int) -> "WindowPlan":
        words = np.zeros(tokens + 2 * window + LOOK_AHEAD, np.int32)
        return WindowPlan(words, np.zeros((tokens + LOOK_AHEAD, REACH + 1), np.int32))


@inline
def _is_kept(text: Text, key: int, position: int) -> bool:
    return draw(key, position) & (RANGE - 1) <= text.keep[np.uint32(text.ids[position])]


@kernel
def plan_block(text: Text, line: int, start: int, stop: int, key: int, window: int, span: int, plan: WindowPlan) -> int:
    """Plan steps of `span` centre words for `text.ids[start:stop]`, which begins in `line`. Returns their number.

    Windows stop at line ends but not at the block's. The reach is drawn from 1 to `window` for each step.
    """
    position, first = start, 0
    while position > text.line_starts[line] and first < window:
        position -= 1
        first += _is_kept(text, key, position)
    size = steps = 0
    while position < stop:
        line_start, line_end, last = size, text.line_starts[line + 1], size
        while position < line_end and (position < stop or size < last + window):
            plan.words[size] = text.ids[position]
            size += _is_kept(text, key, position)
            position += 1
            if position <= stop:
                last = size
        if size - line_start > 1:
            for centre in range(first, last, span):
                reach, end = 1 + below(draw(~key, start + steps), window), min(centre + span, last)
                plan.steps[steps, FIRST], plan.steps[steps, LAST] = centre, end
                plan.steps[steps, LOW] = max(centre - reach, line_start)
                plan.steps[steps, HIGH] = min(end + reach, size)
                plan.steps[steps, REACH] = reach
                steps += 1
        first, line = size, line + 1
    plan.words[size] = 0  # kernels read ahead, and a skipped word that stands here may have no row
    return steps
