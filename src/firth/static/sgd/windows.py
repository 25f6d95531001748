"""From a block of the corpus to the windows that word2vec trains on."""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float64s, Int32s, Int64s
from firth.kernels.addresses import address
from firth.kernels.bits import greater, lesser, one_if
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
    """A step has up to `TILE` centre words, and a window on either side."""
    return 2 * window + TILE


class SubsampledText(NamedTuple):
    """A corpus, with what subsampling needs to know."""

    ids: Int32s
    line_starts: Int64s
    words: int  # the ids from here on are outside the vocabulary
    keep: Int32s  # for each id, the highest draw that keeps it. The last stands for all further ids

    @staticmethod
    def of(ids: Int32s, line_starts: Int64s, chances: Float64s) -> "SubsampledText":
        """Only frequent words are ever skipped, so the table is short and stays in the cache."""
        skippable = np.flatnonzero(chances < 1).max(initial=0) + 1
        keep = np.append(chances[:skippable], 1) * RANGE - 1
        return SubsampledText(ids, line_starts, len(chances), keep.astype(np.int32))

    def line_of(self, position: int) -> int:
        return int(self.line_starts.searchsorted(position, "right")) - 1


class WindowPlan(NamedTuple):
    """The words of a block that subsampling kept, and the steps over them."""

    words: Int32s
    steps: Int32s
    is_kept: Int32s  # 1 or 0, for each token of the block

    @staticmethod
    def for_blocks(tokens: int, window: int) -> "WindowPlan":
        """Room for the plan of any block of so many tokens."""
        words = np.zeros(tokens + 2 * window + LOOK_AHEAD, np.int32)
        steps = np.zeros((tokens + LOOK_AHEAD, STEP_COLUMNS), np.int32)
        return WindowPlan(words, steps, is_kept=np.zeros(tokens, np.int32))


@kernel
def plan_block(
    text: SubsampledText, line: int, start: int, stop: int, key: int, window: int, span: int, plan: WindowPlan
) -> int:
    """Plan steps of `span` centre words for `text.ids[start:stop]`, which begins in `line`. Returns their number.

    Windows stop at line ends but not at the block's. The reach is drawn from 1 to `window` for each step.
    """
    # In a loop of their own, the draws do not wait for one another.
    is_kept = address(plan.is_kept, 0)
    for i in range(stop - start):
        is_kept[i] = one_if(_is_kept(text, key, start + i))

    # Go back over the words before the block that its first window can reach.
    position = start
    first_centre = 0
    while position > text.line_starts[line] and first_centre < window:
        position -= 1
        first_centre += one_if(_is_kept(text, key, position))

    ids = address(text.ids, 0)
    words = address(plan.words, 0)
    size = 0
    steps = 0
    while position < stop:
        # Copy the kept words of a line, up to a window past the block's end.
        line_start = size
        line_end = text.line_starts[line + 1]
        while position < start:
            words[size] = ids[position]
            size += one_if(_is_kept(text, key, position))
            position += 1
        while position < lesser(line_end, stop):
            words[size] = ids[position]
            size += is_kept[position - start]
            position += 1
        centres_end = size
        while position < line_end and size < centres_end + window:
            words[size] = ids[position]
            size += one_if(_is_kept(text, key, position))
            position += 1

        if size - line_start > 1:
            for first in range(first_centre, centres_end, span):
                reach = 1 + below(draw(~key, start + steps), window)  # `~key` gives other draws than subsampling's
                last = lesser(first + span, centres_end)
                plan.steps[steps, FIRST] = first
                plan.steps[steps, LAST] = last
                plan.steps[steps, LOW] = greater(first - reach, line_start)
                plan.steps[steps, HIGH] = lesser(last + reach, size)
                plan.steps[steps, REACH] = reach
                steps += 1
        first_centre = size
        line += 1
    plan.words[size] = 0  # kernels read ahead, and a skipped word that stands here may have no row
    return steps


@inline
def _is_kept(text: SubsampledText, key: int, position: int) -> bool:
    """The draw follows from the position, so neighbouring blocks agree on the words that they share."""
    word = address(text.ids, 0)[position]
    highest_draw = address(text.keep, 0)[lesser(word, len(text.keep) - 1)]
    return (chance_drawn(draw(key, position)) <= highest_draw) & (word < text.words)
