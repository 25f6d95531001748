"""From a block of the corpus to the windows that word2vec trains on."""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float64s, Int32s, Int64s
from firth.kernels.bits import one_if
from firth.kernels.compiler import inline, kernel
from firth.kernels.random import RANGE, below, chance_drawn, draw
from firth.kernels.simd import TILE

# The columns of a step. Its centre words are `words[FIRST:LAST]`. The window of each goes `REACH` words to either side,
# and together they cover `words[LOW:HIGH]`.
FIRST, LAST, LOW, HIGH, REACH = range(5)
STEP_COLUMNS = 5
LOOK_AHEAD = 8  # steps and words that kernels may read past the end, to prefetch


def keep_chances(counts: Int64s, sample: float) -> Float64s:
    """Subsampling: a word of frequency `f` is kept with chance `sqrt(t / f) + t / f`, as in word2vec's code."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1)


def most_words_in_step(window: int) -> int:
    """A step has up to `TILE` centre words, and a window on either side. One more is to spare."""
    return 2 * window + TILE + 1


class SubsampledText(NamedTuple):
    """A corpus, with what subsampling needs to know."""

    ids: Int32s
    line_starts: Int64s
    keep: Int32s  # for each id, the highest draw that keeps it; -1 for words outside the vocabulary

    @staticmethod
    def of(ids: Int32s, line_starts: Int64s, chances: Float64s, left_out: int = 1) -> "SubsampledText":
        """`left_out` is the number of ids that follow those of the vocabulary."""
        keep = np.pad(chances, (0, left_out)) * RANGE - 1
        return SubsampledText(ids, line_starts, keep.astype(np.int32))

    def line_of(self, position: int) -> int:
        return int(self.line_starts.searchsorted(position, "right")) - 1


class WindowPlan(NamedTuple):
    """The words of a block that subsampling kept, and the steps over them."""

    words: Int32s
    steps: Int32s

    @staticmethod
    def for_blocks(tokens: int, window: int) -> "WindowPlan":
        """Room for the plan of any block of so many tokens."""
        words = np.zeros(tokens + 2 * window + LOOK_AHEAD, np.int32)
        steps = np.zeros((tokens + LOOK_AHEAD, STEP_COLUMNS), np.int32)
        return WindowPlan(words, steps)


@kernel
def plan_block(
    text: SubsampledText, line: int, start: int, stop: int, key: int, window: int, span: int, plan: WindowPlan
) -> int:
    """Plan steps of `span` centre words for `text.ids[start:stop]`, which begins in `line`. Returns their number.

    Windows stop at line ends but not at the block's. The reach is drawn from 1 to `window` for each step.
    """
    # Go back over the words before the block that its first window can reach.
    position = start
    first_centre = 0
    while position > text.line_starts[line] and first_centre < window:
        position -= 1
        first_centre += one_if(_is_kept(text, key, position))

    size = 0
    steps = 0
    while position < stop:
        # Copy the kept words of a line, up to a window past the block's end.
        line_start = size
        centres_end = size
        line_end = text.line_starts[line + 1]
        while position < line_end and (position < stop or size < centres_end + window):
            plan.words[size] = text.ids[position]
            size += one_if(_is_kept(text, key, position))
            position += 1
            if position <= stop:
                centres_end = size

        if size - line_start > 1:
            for first in range(first_centre, centres_end, span):
                reach = 1 + below(draw(~key, start + steps), window)  # `~key` gives other draws than subsampling's
                last = min(first + span, centres_end)
                plan.steps[steps, FIRST] = first
                plan.steps[steps, LAST] = last
                plan.steps[steps, LOW] = max(first - reach, line_start)
                plan.steps[steps, HIGH] = min(last + reach, size)
                plan.steps[steps, REACH] = reach
                steps += 1
        first_centre = size
        line += 1
    plan.words[size] = 0  # kernels read ahead, and a skipped word that stands here may have no row
    return steps


@inline
def _is_kept(text: SubsampledText, key: int, position: int) -> bool:
    """The draw follows from the position, so neighbouring blocks agree on the words that they share."""
    word = np.uint32(text.ids[position])  # Numba would test a signed index for being negative
    return chance_drawn(draw(key, position)) <= text.keep[word]
