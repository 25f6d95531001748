"""Where the training step finds a word's input vector, and where its change goes.

Both kinds of inputs have the same four methods:

    begin()   begins a block, whose windows cover so many positions of the plan
    fetch()   gets the words of a step ready. It takes and returns how many words of the plan have been fetched
    row_at()  the row of `matrix` that the step trains for a position of the plan
    finish()  ends a block
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s, Int32s, Int64s
from firth.kernels.addresses import address, prefetch_to_read, private_row
from firth.kernels.bits import greater
from firth.kernels.compiler import inline, inline_methods
from firth.kernels.rows import CompiledWidth, add_row, aligned_zeros, clear_row, copy_row, prefetch_row, width_of
from firth.kernels.shared_rows import ThreadRows, local_row
from firth.kernels.simd import Address
from firth.static.sgd.stays import WORD, StayPlan, begins_at, ends_at, plan_stays
from firth.static.sgd.windows import HIGH, WindowPlan

STEPS_AHEAD = 2  # that a word's own row is prefetched
STAYS_AHEAD = 2  # that the parts of a word are prefetched


@inline_methods
class OwnRows(NamedTuple):
    """word2vec: each word has a row, which the step updates in place."""

    matrix: Float32s
    compiled_width: CompiledWidth

    def begin(self, words: Int32s, positions: int) -> None:
        pass

    def fetch(self, plan: WindowPlan, step: int, fetched: int) -> int:
        width = width_of(self.matrix, self.compiled_width)
        while fetched < address(plan.steps, step + STEPS_AHEAD)[HIGH]:
            prefetch_row(address(self.matrix, address(plan.words, 0)[fetched]), width)
            fetched += 1
        return fetched

    def row_at(self, plan: WindowPlan, position: int) -> int:
        return address(plan.words, 0)[position]

    def finish(self, words: Int32s, positions: int) -> None:
        pass


class Composition(NamedTuple):
    """Word `w` is the sum of `shares[i]` times row `rows[i]`, for each part `i` from `starts[w]` to `starts[w + 1]`."""

    starts: Int64s
    rows: Int32s
    shares: Float32s
    gains: Float32s  # how much of the word's change the row takes
    frozen: Flags  # for each word, whether its change is dropped

    @staticmethod
    def one_row_each(frozen: Flags) -> "Composition":
        words = len(frozen)
        ones = np.ones(words, np.float32)
        rows = np.arange(words, dtype=np.int32)
        return Composition(starts=np.arange(words + 1), rows=rows, shares=ones, gains=ones, frozen=frozen)


@inline_methods
class ComposedRows(NamedTuple):
    """fastText, and frozen words: a word is summed from its parts into a slot, where the step trains it.

    When its stay there ends, the word's whole change is added to each part, as fastText adds the gradient.
    """

    matrix: Float32s  # the slots
    compiled_width: CompiledWidth
    before: Float32s  # what each slot began as
    table: ThreadRows  # the rows of the parts
    composition: Composition
    stay_plan: StayPlan

    @staticmethod
    def of(table: ThreadRows, composition: Composition, plan: WindowPlan, window: int) -> "ComposedRows":
        stay_plan = StayPlan.for_plan(plan, window)
        shape = len(stay_plan.free_slots), table.matrix.shape[1]
        return ComposedRows(
            matrix=aligned_zeros(*shape),
            compiled_width=table.compiled_width,
            before=aligned_zeros(*shape),
            table=table,
            composition=composition,
            stay_plan=stay_plan,
        )

    def begin(self, words: Int32s, positions: int) -> None:
        plan_stays(self.stay_plan, words, positions)

    def fetch(self, plan: WindowPlan, step: int, fetched: int) -> int:
        stay_plan = self.stay_plan
        while fetched < plan.steps[step, HIGH]:
            passed = fetched - stay_plan.linger
            if passed >= 0 and ends_at(stay_plan, passed):
                _hand_back(self, stay_plan.slot_at[passed], plan.words[passed])
            if begins_at(stay_plan, fetched):
                upcoming = _upcoming_word(stay_plan, self.composition, fetched)
                _compose(self, stay_plan.slot_at[fetched], plan.words[fetched], upcoming)
            fetched += 1
        return fetched

    def row_at(self, plan: WindowPlan, position: int) -> int:
        return address(self.stay_plan.slot_at, 0)[position]

    def finish(self, words: Int32s, positions: int) -> None:
        stay_plan = self.stay_plan
        for position in range(greater(positions - stay_plan.linger, 0), positions):
            if ends_at(stay_plan, position):
                _hand_back(self, stay_plan.slot_at[position], words[position])


InputRows = OwnRows | ComposedRows


@inline
def _row_of_part(table: ThreadRows, rows: Int32s, part: int) -> Address:
    return address(table.matrix, local_row(table, address(rows, 0)[part]))


@inline
def _compose(inputs: ComposedRows, slot: int, word: int, upcoming: int) -> None:
    """Sum a word's parts into a slot. Those of an upcoming word are prefetched one by one: a burst would stall."""
    composition = inputs.composition
    width = width_of(inputs.matrix, inputs.compiled_width)
    shares = address(composition.shares, 0)
    wanted = composition.starts[upcoming]
    wanted_end = composition.starts[upcoming + 1]

    vector = private_row(address(inputs.matrix, slot), inputs.compiled_width)
    clear_row(vector, width)
    for part in range(composition.starts[word], composition.starts[word + 1]):
        add_row(vector, _row_of_part(inputs.table, composition.rows, part), shares[part], width)
        if wanted < wanted_end:
            prefetch_row(_row_of_part(inputs.table, composition.rows, wanted), width)
            wanted += 1
    copy_row(address(inputs.matrix, slot), vector, width)
    copy_row(address(inputs.before, slot), vector, width)

    for part in range(wanted, wanted_end):
        prefetch_row(_row_of_part(inputs.table, composition.rows, part), width)


@inline
def _hand_back(inputs: ComposedRows, slot: int, word: int) -> None:
    """Add the change of the word in a slot to that word's parts."""
    composition = inputs.composition
    if composition.frozen[word]:
        return
    width = width_of(inputs.matrix, inputs.compiled_width)
    gains = address(composition.gains, 0)
    change = private_row(address(inputs.matrix, slot), inputs.compiled_width)
    copy_row(change, address(inputs.matrix, slot), width)
    add_row(change, address(inputs.before, slot), -1.0, width)
    for part in range(composition.starts[word], composition.starts[word + 1]):
        add_row(_row_of_part(inputs.table, composition.rows, part), change, gains[part], width)


@inline
def _upcoming_word(stay_plan: StayPlan, composition: Composition, position: int) -> int:
    """The word whose parts are to be prefetched now. What leads to the parts of later words is prefetched here."""
    stay = stay_plan.stay_at[position]
    latest_word = address(stay_plan.stays, stay + 3 * STAYS_AHEAD)[WORD]
    prefetch_to_read(address(composition.starts, latest_word), 0)
    prefetch_to_read(address(composition.frozen, latest_word), 0)

    later_word = address(stay_plan.stays, stay + 2 * STAYS_AHEAD)[WORD]
    for part in (composition.starts[later_word], composition.starts[later_word + 1] - 1):
        prefetch_to_read(address(composition.rows, part), 0)
        prefetch_to_read(address(composition.shares, part), 0)
        prefetch_to_read(address(composition.gains, part), 0)
    return address(stay_plan.stays, stay + STAYS_AHEAD)[WORD]
