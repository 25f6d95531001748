import numpy as np
import pytest

from firth.kernels.compiler import kernel
from firth.static.sgd.stays import HASHES, LONGEST_GAP, MOST_USES, StayPlan, expected_stays, plan_stays
from firth.static.sgd.windows import WindowPlan

SIZE = 4000
RANDOM = np.random.default_rng(0)
TEXTS = {
    "zipf": RANDOM.zipf(1.3, SIZE) % 5000,
    "one word": np.zeros(SIZE),
    "one hash": RANDOM.integers(3, size=SIZE) * HASHES,
    "all slots taken": np.arange(SIZE) % LONGEST_GAP,
    "just too far apart": np.arange(SIZE) % (LONGEST_GAP + 1),
}


@kernel
def planned(plan, words):
    plan_stays(plan, words, len(words))


def stays_of(words, plan=None):
    plan = plan or StayPlan.for_plan(WindowPlan.for_blocks(SIZE, 5), 5)
    planned(plan, words.astype(np.int32))
    return plan


@pytest.mark.parametrize("name", TEXTS)
def test_a_slot_holds_one_word_until_no_window_reaches_it(name):
    words = TEXTS[name]
    plan = stays_of(words)
    free_from = {}
    for stay in range(plan.stay_at.max() + 1):
        uses = np.flatnonzero(plan.stay_at[:SIZE] == stay)
        assert len(set(words[uses])) == 1
        assert (np.diff(uses)[MOST_USES - 1 :] < plan.linger).all()
        assert np.diff(uses).max(initial=0) <= LONGEST_GAP
        (slot,) = set(plan.slot_at[uses])
        assert uses[0] >= free_from.get(slot, 0)
        free_from[slot] = uses[-1] + plan.linger
    assert sorted(plan.free_slots) == list(range(len(plan.free_slots)))


def test_words_stay_if_they_come_again_soon():
    assert stays_of(TEXTS["all slots taken"]).stay_at.max() + 1 == LONGEST_GAP
    assert stays_of(TEXTS["just too far apart"]).stay_at.max() + 1 == SIZE


def test_a_word_is_never_in_two_slots():
    assert stays_of(TEXTS["one word"]).stay_at.max() == 0


def test_an_earlier_block_leaves_no_trace():
    later = TEXTS["zipf"][::-1]
    np.testing.assert_array_equal(stays_of(later, stays_of(TEXTS["zipf"])).stay_at, stays_of(later).stay_at)


def test_few_words_all_wait_and_many_do_not():
    assert expected_stays(np.full(20, 1 / 20)) == pytest.approx(20)
    assert expected_stays(np.full(10**6, 1e-6)) < 1
