"""Where the training step finds a word's input vector, and where its change goes."""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s, Int32s, Int64s
from firth.kernels.compiler import inline, inline_methods
from firth.kernels.rows import ThreadRows, add_row, aligned_zeros, clear_row, local, prefetch_row
from firth.kernels.simd import LANES, TILE, address, load, prefetch, store
from firth.static.sgd.windows import HIGH, WindowPlan

SLOTS = 64
STAMPS = 1 << 13
EMPTY = -1
AHEAD = 2


@inline_methods
class OwnRows(NamedTuple):
    """word2vec: each word has a row, which the step updates in place."""

    matrix: Float32s
    vectors: tuple[tuple[()], ...]  # see `compiled_width`

    def fetch(self, plan: WindowPlan, step: int, fetched: int, width: int) -> int:
        while fetched < plan.steps[step + 2, HIGH]:
            prefetch_row(address(self.matrix, plan.words[fetched]), width)
            fetched += 1
        return fetched

    def row_at(self, plan: WindowPlan, position: int) -> int:
        return plan.words[position]

    def finish(self, width: int) -> None:
        pass


class Pieces(NamedTuple):
    """Word `w` is the sum of `shares[i]` times row `rows[i]`, for `i` from `starts[w]` up to `starts[w + 1]`."""

    starts: Int64s
    rows: Int32s
    shares: Float32s
    gains: Float32s  # the part of the word's change that the row takes
    frozen: Flags

    @staticmethod
    def one_each(frozen: Flags) -> "Pieces":
        ones = np.ones(words := len(frozen), np.float32)
        return Pieces(np.arange(words + 1), np.arange(words, dtype=np.int32), ones, ones, frozen)


@inline_methods
class ComposedRows(NamedTuple):
    """fastText, and frozen words: a word is summed from its pieces into a slot, where the step trains it.

    When the slot is needed again, the word's whole change is added to each piece, as fastText adds the gradient.
    Slots are taken in a ring, and a word that comes back soon finds its own still there.
    """

    matrix: Float32s  # the slots, and then what each began as
    vectors: tuple[tuple[()], ...]
    table: ThreadRows
    pieces: Pieces
    owners: Int32s  # the word in each slot
    stamps: Int64s  # by a word's low bits, how many slots had been taken before its own; last, how many have been now
    lifetime: int  # of a slot for a new window, which must be done with it before the ring comes round
    slots: Int32s  # for each position of the plan

    @staticmethod
    def of(table: ThreadRows, pieces: Pieces, plan: WindowPlan, window: int) -> "ComposedRows":
        in_use = 2 * window + TILE + 1
        size = max(SLOTS, 1 << (2 * in_use).bit_length())
        matrix, owners = aligned_zeros(2 * size, table.matrix.shape[1]), np.full(size, EMPTY, np.int32)
        stamps, slots = np.zeros(STAMPS + 1, np.int64), np.zeros_like(plan.words)
        return ComposedRows(matrix, table.vectors, table, pieces, owners, stamps, size - in_use, slots)

    def fetch(self, plan: WindowPlan, step: int, fetched: int, width: int) -> int:
        while fetched < plan.steps[step, HIGH]:
            word, upcoming = plan.words[fetched], plan.words[fetched + AHEAD]
            _prefetch_list(self.pieces, plan.words[fetched + 2 * AHEAD])
            wanted, end = self.pieces.starts[upcoming], self.pieces.starts[upcoming + 1]
            wanted = end if _has_slot(self, upcoming) else wanted
            if not _has_slot(self, word):
                self.stamps[word & STAMPS - 1] = taken = self.stamps[STAMPS]
                self.stamps[STAMPS] += 1
                wanted = _hand_back(self, taken & len(self.owners) - 1, width, wanted, end)
                _compose(self, taken & len(self.owners) - 1, word, width)
            while wanted < end:
                wanted = _prefetch(self, wanted, width)
            self.slots[fetched] = self.stamps[word & STAMPS - 1] & len(self.owners) - 1
            fetched += 1
        return fetched

    def row_at(self, plan: WindowPlan, position: int) -> int:
        return self.slots[position]

    def finish(self, width: int) -> None:
        for slot in range(len(self.owners)):
            _hand_back(self, slot, width, 0, 0)
        self.stamps[STAMPS] += -self.stamps[STAMPS] % len(self.owners)  # so a resumed run adds in the same order


Inputs = OwnRows | ComposedRows


@inline
def _has_slot(inputs: ComposedRows, word: int) -> bool:
    stamp = inputs.stamps[word & STAMPS - 1]
    return inputs.stamps[STAMPS] - stamp < inputs.lifetime and inputs.owners[stamp & len(inputs.owners) - 1] == word


@inline
def _compose(inputs: ComposedRows, slot: int, word: int, width: int) -> None:
    pieces, table = inputs.pieces, inputs.table
    row, before = address(inputs.matrix, slot), address(inputs.matrix, len(inputs.owners) + slot)
    clear_row(row, width)
    for i in range(pieces.starts[word], pieces.starts[word + 1]):
        add_row(row, address(table.matrix, local(table, pieces.rows[i])), pieces.shares[i], width)
    for d in range(0, width, LANES):
        store(before, d, load(row, d))
    inputs.owners[slot] = word


@inline
def _prefetch_list(pieces: Pieces, word: int) -> None:
    for i in (pieces.starts[word], pieces.starts[word + 1] - 1):
        prefetch(address(pieces.rows, i), 0)
        prefetch(address(pieces.shares, i), 0)
        prefetch(address(pieces.gains, i), 0)


@inline
def _prefetch(inputs: ComposedRows, piece: int, width: int) -> int:
    prefetch_row(address(inputs.table.matrix, local(inputs.table, inputs.pieces.rows[piece])), width)
    return piece + 1


@inline
def _hand_back(inputs: ComposedRows, slot: int, width: int, wanted: int, end: int) -> int:
    """Between its rows, the pieces from `wanted` on are prefetched: a burst would stall. Returns the next of those."""
    word, pieces, table = inputs.owners[slot], inputs.pieces, inputs.table
    if word != EMPTY and not pieces.frozen[word]:
        change = address(inputs.matrix, slot)
        add_row(change, address(inputs.matrix, len(inputs.owners) + slot), -1.0, width)
        for i in range(pieces.starts[word], pieces.starts[word + 1]):
            add_row(address(table.matrix, local(table, pieces.rows[i])), change, pieces.gains[i], width)
            if wanted < end:
                wanted = _prefetch(inputs, wanted, width)
    inputs.owners[slot] = EMPTY
    return wanted
