"""The arithmetic of a training step: a few input rows against a tile of output rows.

Read `logistic_step` first. Negative sampling, NCE and hierarchical softmax all end in it.
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.kernels.addresses import address, items_of, prefetch, shifted
from firth.kernels.compiler import inline, inline_methods
from firth.kernels.functions import sigmoid_and_softplus
from firth.kernels.reductions import tile_totals, totals
from firth.kernels.rows import aligned_zeros
from firth.kernels.simd import (
    LANES,
    TILE,
    Address,
    Floats,
    Tile,
    add_to,
    combine,
    exchange,
    fma,
    fma_of_pairs,
    hold,
    load,
    load_scores,
    refill,
    repeated,
    spread,
    store,
    zero_scores,
    zeros,
    zeros_for_pairs,
)

# Places for `tile_of`, and shapes for `items_of`.
FULL_TILE = tuple(range(TILE))
HALF_TILE = tuple(range(TILE // 2))
SCORED_TOGETHER = tuple(range(LANES // TILE))  # the inputs whose scores fill a whole vector
FIRST_EXAMPLE = 0b1  # as a mask


class Targets(NamedTuple):
    """A tile of output rows, and what is to be learnt about each."""

    tile: Tile
    number: int  # among the tiles of its step
    labels: Floats  # 1 or 0
    offsets: Floats  # are added to the scores
    meetings: Address  # `TILE` numbers for each mask of examples: how often an input with that mask meets each row
    upcoming: Tile  # the rows of a later step. They are prefetched a little at a time, because a burst would stall


class BatchRoom(NamedTuple):
    """What a `TileBatch` keeps for each input."""

    starts: Int64s  # where it begins in the matrix
    examples: Int64s  # a bit for each example that it belongs to
    errors: Float32s  # for each output: first the score, then minus the rate times the loss's gradient
    weights: Float32s  # for each output, how often they meet

    @staticmethod
    def of(inputs: int, outputs: int) -> "BatchRoom":
        inputs += 1  # to fill up the last of those that are scored together
        return BatchRoom(
            starts=np.zeros(inputs, np.int64),
            examples=np.zeros(inputs, np.int64),
            errors=aligned_zeros(inputs, outputs),
            weights=aligned_zeros(inputs, TILE),
        )


@inline_methods
class TileBatch(NamedTuple):
    """The inputs of one step, which covers a few examples. An input may belong to several of them."""

    matrix: Address
    width: int
    size: int  # the number of inputs
    room: BatchRoom
    gradient_shift: int  # an input's gradient is added this many rows further on: 0 updates it in place

    def logistic_step(self, targets: Targets, rate: float) -> Floats:
        """One step of logistic regression, for every input against every target. The result's sum is the loss."""
        errors = address(self.room.errors, 0)
        _score_all(self, targets.tile, errors)

        weights = address(self.room.weights, 0)
        examples = address(self.room.examples, 0)
        for i in range(self.size):
            store(weights, i * TILE, load_scores(targets.meetings, examples[i] * TILE))
        store(weights, self.size * TILE, zero_scores())

        labels = repeated(targets.labels)
        offsets = repeated(targets.offsets)
        losses = zeros(errors)
        for at in range(0, self.size * TILE, LANES):
            descents, pair_losses = _logistic_loss(load(errors, at) + offsets, labels)
            pair_weights = load(weights, at)
            store(errors, at, descents * (pair_weights * rate))
            losses += pair_losses * pair_weights

        descend(self, targets.tile, errors, TILE, targets.upcoming)
        return losses


@inline_methods
class Scoring(NamedTuple):
    """The first half of a step for an input that meets its targets alone, as CBOW's means do.

    A sigmoid takes long to come. So several such inputs are scored before the first of them descends.
    """

    row: Address
    width: int
    errors: Address  # `TILE` for each tile

    def logistic_step(self, targets: Targets, rate: float) -> Floats:
        weights = load_scores(targets.meetings, FIRST_EXAMPLE * TILE)
        scores = scores_of(self.row, targets.tile, self.width) + targets.offsets
        descents, losses = _logistic_loss(scores, targets.labels)
        store(self.errors, targets.number * TILE, descents * (weights * rate))
        return repeated(losses * weights) * (TILE / LANES)


@inline_methods
class Descending(NamedTuple):
    """The second half. The errors stay in registers while the outputs stream past."""

    row: Address
    width: int
    errors: Address
    gradient: Address  # is added to

    def logistic_step(self, targets: Targets, rate: float) -> Floats:
        errors = spread(self.errors, targets.number * TILE, targets.tile)
        for d in range(0, self.width, LANES):
            prefetch(targets.upcoming, d)
            add_to(self.gradient, d, exchange(targets.tile, d, load(self.row, d), errors))
        return zeros(self.row)


@inline_methods
class LoneInput(NamedTuple):
    """Both halves at once, so that each tile meets the outputs as the tiles before it have left them."""

    scoring: Scoring
    descending: Descending

    def logistic_step(self, targets: Targets, rate: float) -> Floats:
        losses = self.scoring.logistic_step(targets, rate)
        self.descending.logistic_step(targets, rate)
        return losses


StepInputs = TileBatch | Scoring | Descending | LoneInput


@inline
def _score_all(batch: TileBatch, tile: Tile, scores: Address) -> None:
    """Write `TILE` scores for each input. Inputs that are scored together share the loading of the tile."""
    starts = address(batch.room.starts, 0)
    starts[batch.size] = starts[0]
    for i in range(0, batch.size, len(SCORED_TOGETHER)):
        rows = shifted(batch.matrix, items_of(shifted(starts, i), SCORED_TOGETHER))
        sums = zeros_for_pairs(rows)
        for d in range(0, batch.width, LANES):
            sums = fma_of_pairs(load(rows, d), load(tile, d), sums)
        store(scores, i * TILE, totals(sums))


@inline
def _logistic_loss(scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
    """Minus the loss's slope, and the loss."""
    sigmoid, softplus = sigmoid_and_softplus(scores)
    return labels - sigmoid, softplus - labels * scores


@inline
def input_row(batch: TileBatch, i: int) -> Address:
    return shifted(batch.matrix, address(batch.room.starts, 0)[i])


@inline
def scores_of(row: Address, tile: Tile, width: int) -> Floats:
    """The dot product of a row with each row of the tile."""
    sums = zeros(tile)
    for d in range(0, width, LANES):
        sums = fma(load(row, d), load(tile, d), sums)
    return tile_totals(sums)


@inline
def descend(batch: TileBatch, tile: Tile, errors: Address, stride: int, upcoming: Tile) -> None:
    """For each input and output, `input += error * output` and `output += error * input`.

    The errors of input `i` begin at `errors[i * stride]`. The outputs stay in registers while the inputs stream past.
    Every change follows from the rows as they were. Updating them in turn is no faster, and costs a point on analogies.
    """
    shift = batch.gradient_shift * batch.width
    for d in range(0, batch.width, LANES):
        prefetch(upcoming, d)
        held = hold(tile, d)
        changes = zeros(tile)
        for i in range(batch.size):
            row = input_row(batch, i)
            own_errors = spread(errors, i * stride, tile)
            changes = fma(load(row, d), own_errors, changes)
            outputs = refill(held, tile, d)
            store(row, d + shift, combine(own_errors, outputs, load(row, d + shift)))
        add_to(tile, d, changes)
