"""When a composed word enters a slot, and when it leaves.

Summing a word's n-grams and handing its change back to them costs more than training it. The words of a block are
known ahead, so a word that will soon come again stays in its slot, and any other leaves while its parts are still in
the cache.
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float64s, Int32s
from firth.kernels.bits import wrapped
from firth.kernels.compiler import inline
from firth.static.sgd.windows import LOOK_AHEAD, WindowPlan, most_words_in_step

LONGEST_GAP = 512  # words between two uses in one stay
MOST_USES = 8  # then it waits for no more: until a word leaves, those with the same n-grams do not see its change
HASHES = 1 << 13  # words that agree in their low bits share one

# The columns of a stay. Uses are positions of the plan.
WORD, FIRST_USE, LAST_USE, USES, SLOT = range(5)
STAY_COLUMNS = 5


class StayPlan(NamedTuple):
    """The stays of one block, in the order in which they begin."""

    stays: Int32s
    stay_at: Int32s  # for each position of the plan
    slot_at: Int32s
    linger: int  # no window reaches back so many positions, so a stay ends that long after its last use
    latest: Int32s  # for each hash, its latest stay
    free_slots: Int32s

    @staticmethod
    def for_plan(plan: WindowPlan, window: int) -> "StayPlan":
        positions = len(plan.words)
        linger = most_words_in_step(window)
        return StayPlan(
            stays=np.zeros((positions + LOOK_AHEAD, STAY_COLUMNS), np.int32),
            stay_at=np.zeros(positions, np.int32),
            slot_at=np.zeros(positions, np.int32),
            linger=linger,
            latest=np.zeros(HASHES, np.int32),
            free_slots=np.arange(LONGEST_GAP + linger, dtype=np.int32),
        )


def expected_stays(frequencies: Float64s) -> float:
    """About how many words wait in slots for their next use: those that come both shortly before and shortly after."""
    comes_soon = -np.expm1(-LONGEST_GAP * frequencies)
    return float(comes_soon @ comes_soon)


@inline
def plan_stays(plan: StayPlan, words: Int32s, positions: int) -> None:
    """For so many of the words."""
    stays = plan.stays
    count = 0
    for position in range(positions):
        word = words[position]
        stay = plan.latest[wrapped(word, HASHES)]
        is_its_own = (stay < count) & (stays[stay, WORD] == word)
        gap = position - stays[stay, LAST_USE]
        is_still_there = gap < plan.linger  # in two slots at once, a word would correct each error twice
        goes_on = is_still_there | ((gap <= LONGEST_GAP) & (stays[stay, USES] < MOST_USES))
        if not (is_its_own & goes_on):
            stay = count
            count += 1
            stays[stay, WORD] = word
            stays[stay, FIRST_USE] = position
            stays[stay, USES] = 0
            plan.latest[wrapped(word, HASHES)] = stay
        stays[stay, LAST_USE] = position
        stays[stay, USES] += 1
        plan.stay_at[position] = stay
    _assign_slots(plan, positions)


@inline
def _assign_slots(plan: StayPlan, positions: int) -> None:
    """The slot that was freed last is taken first, because it is in the cache."""
    free = len(plan.free_slots)
    for position in range(positions + plan.linger):
        passed = position - plan.linger
        if passed >= 0 and ends_at(plan, passed):
            plan.free_slots[free] = plan.slot_at[passed]
            free += 1
        if position < positions:
            stay = plan.stay_at[position]
            if begins_at(plan, position):
                free -= 1
                plan.stays[stay, SLOT] = plan.free_slots[free]
            plan.slot_at[position] = plan.stays[stay, SLOT]


@inline
def begins_at(plan: StayPlan, position: int) -> bool:
    return plan.stays[plan.stay_at[position], FIRST_USE] == position


@inline
def ends_at(plan: StayPlan, position: int) -> bool:
    return plan.stays[plan.stay_at[position], LAST_USE] == position
