"""Where the training step finds a word's input vector, and where its change goes.

Both kinds of inputs have the same three methods:

    fetch()   gets the words of a step ready. It takes and returns how many words of the plan have been fetched
    row_at()  the row of `matrix` that the step trains for a position of the plan
    finish()  ends a block
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s, Int32s, Int64s
from firth.kernels.bits import wrapped
from firth.kernels.compiler import inline, inline_methods
from firth.kernels.rows import CompiledWidth, add_row, aligned_zeros, clear_row, prefetch_row
from firth.kernels.shared_rows import ThreadRows, local_row
from firth.kernels.simd import LANES, Address, address, load, prefetch, store
from firth.static.sgd.windows import HIGH, WindowPlan, most_words_in_step

STEPS_AHEAD = 2  # that a word's own row is prefetched
WORDS_AHEAD = 2  # that the parts of a word are prefetched; the list of them comes twice as early
SLOTS = 64  # in the ring, at least
EMPTY = -1  # the owner of a free slot
STAMPS = 1 << 13  # words that agree in their low bits share a stamp
CLOCK = STAMPS  # the place of the next stamp, behind those of the words


@inline_methods
class OwnRows(NamedTuple):
    """word2vec: each word has a row, which the step updates in place."""

    matrix: Float32s
    compiled_width: CompiledWidth

    def fetch(self, plan: WindowPlan, step: int, fetched: int, width: int) -> int:
        while fetched < plan.steps[step + STEPS_AHEAD, HIGH]:
            prefetch_row(address(self.matrix, plan.words[fetched]), width)
            fetched += 1
        return fetched

    def row_at(self, plan: WindowPlan, position: int) -> int:
        return plan.words[position]

    def finish(self, width: int) -> None:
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

    When the slot is needed again, the word's whole change is added to each part, as fastText adds the gradient.
    Slots are taken in a ring, and a word that comes back soon finds its own still there. A word's stamp says how
    many slots had been taken before its own, and so tells both which slot that is and how old.
    """

    matrix: Float32s  # the slots, and then what each began as
    compiled_width: CompiledWidth
    table: ThreadRows  # the rows of the parts
    composition: Composition
    owners: Int32s  # the word in each slot
    stamps: Int64s
    lifetime: int  # an older slot serves no new window, because the ring would come round before that has ended
    slots: Int32s  # for each position of the plan

    @staticmethod
    def of(table: ThreadRows, composition: Composition, plan: WindowPlan, window: int) -> "ComposedRows":
        in_use = most_words_in_step(window)
        ring_size = max(SLOTS, 2 ** (2 * in_use).bit_length())
        return ComposedRows(
            matrix=aligned_zeros(2 * ring_size, table.matrix.shape[1]),
            compiled_width=table.compiled_width,
            table=table,
            composition=composition,
            owners=np.full(ring_size, EMPTY, np.int32),
            stamps=np.zeros(STAMPS + 1, np.int64),
            lifetime=ring_size - in_use,
            slots=np.zeros_like(plan.words),
        )

    def fetch(self, plan: WindowPlan, step: int, fetched: int, width: int) -> int:
        ring_size = len(self.owners)
        while fetched < plan.steps[step, HIGH]:
            word = plan.words[fetched]
            upcoming = plan.words[fetched + WORDS_AHEAD]
            _prefetch_list(self.composition, plan.words[fetched + 2 * WORDS_AHEAD])
            # The parts from `wanted` to `end` are still to be prefetched.
            wanted = self.composition.starts[upcoming]
            end = self.composition.starts[upcoming + 1]
            if _has_slot(self, upcoming):
                wanted = end

            if not _has_slot(self, word):
                stamp = self.stamps[CLOCK]
                self.stamps[wrapped(word, STAMPS)] = stamp
                self.stamps[CLOCK] += 1
                slot = wrapped(stamp, ring_size)
                wanted = _hand_back(self, slot, width, wanted, end)
                _compose(self, slot, word, width)

            while wanted < end:
                prefetch_row(_row_of_part(self, wanted), width)
                wanted += 1
            self.slots[fetched] = wrapped(self.stamps[wrapped(word, STAMPS)], ring_size)
            fetched += 1
        return fetched

    def row_at(self, plan: WindowPlan, position: int) -> int:
        return self.slots[position]

    def finish(self, width: int) -> None:
        for slot in range(len(self.owners)):
            _hand_back(self, slot, width, wanted=0, end=0)
        # Every block begins at slot 0, so that a resumed run adds in the same order.
        self.stamps[CLOCK] += -self.stamps[CLOCK] % len(self.owners)


InputRows = OwnRows | ComposedRows


@inline
def _has_slot(inputs: ComposedRows, word: int) -> bool:
    stamp = inputs.stamps[wrapped(word, STAMPS)]
    age = inputs.stamps[CLOCK] - stamp
    return age < inputs.lifetime and inputs.owners[wrapped(stamp, len(inputs.owners))] == word


@inline
def _row_of_part(inputs: ComposedRows, part: int) -> Address:
    return address(inputs.table.matrix, local_row(inputs.table, inputs.composition.rows[part]))


@inline
def _compose(inputs: ComposedRows, slot: int, word: int, width: int) -> None:
    """Sum a word's parts into a slot."""
    composition = inputs.composition
    row = address(inputs.matrix, slot)
    before = address(inputs.matrix, len(inputs.owners) + slot)
    clear_row(row, width)
    for part in range(composition.starts[word], composition.starts[word + 1]):
        add_row(row, _row_of_part(inputs, part), composition.shares[part], width)
    for d in range(0, width, LANES):
        store(before, d, load(row, d))
    inputs.owners[slot] = word


@inline
def _hand_back(inputs: ComposedRows, slot: int, width: int, wanted: int, end: int) -> int:
    """Free a slot, and add the change of its word to that word's parts.

    Meanwhile the parts from `wanted` to `end` are prefetched one by one, because a burst would stall. Returns the
    first of them that is left.
    """
    composition = inputs.composition
    word = inputs.owners[slot]
    if word != EMPTY and not composition.frozen[word]:
        change = address(inputs.matrix, slot)
        before = address(inputs.matrix, len(inputs.owners) + slot)
        add_row(change, before, -1.0, width)
        for part in range(composition.starts[word], composition.starts[word + 1]):
            add_row(_row_of_part(inputs, part), change, composition.gains[part], width)
            if wanted < end:
                prefetch_row(_row_of_part(inputs, wanted), width)
                wanted += 1
    inputs.owners[slot] = EMPTY
    return wanted


@inline
def _prefetch_list(composition: Composition, word: int) -> None:
    """Both ends of the list of a word's parts."""
    for part in (composition.starts[word], composition.starts[word + 1] - 1):
        prefetch(address(composition.rows, part), 0)
        prefetch(address(composition.shares, part), 0)
        prefetch(address(composition.gains, part), 0)
