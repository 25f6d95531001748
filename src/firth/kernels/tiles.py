"""The one step of training: a few input rows against a tile of output rows."""

from typing import NamedTuple

from firth.arrays import Float32s, Int64s
from firth.kernels.compiler import inline
from firth.kernels.functions import sigmoid_and_softplus
from firth.kernels.simd import (
    LANES,
    TILE,
    Floats,
    Tile,
    add_to,
    address,
    combine,
    fma,
    load,
    ones_at,
    prefetch,
    spread,
    store,
    store_halves,
    totals,
    zeros,
)

BOTH_HALVES = 1 | 1 << TILE


class Batch(NamedTuple):
    """The inputs of one step, which covers a few examples. An input may belong to several of them."""

    matrix: Float32s
    rows: Int64s
    examples: Int64s  # for each input, a bit for each example; then one spare entry of 0
    size: int
    gradient_shift: int  # an input's gradient is added this many rows further on: 0 updates it in place
    errors: Float32s  # for each input and output, the rate times minus the loss's slope in their score


@inline
def pair_scores(batch: Batch, first: int, tile: Tile) -> Floats:
    """The dot products of inputs `first` and `first + 1` with each row of the tile."""
    one = address(batch.matrix, batch.rows[first])
    other = address(batch.matrix, batch.rows[min(first + 1, batch.size - 1)])
    sums = other_sums = zeros(tile)
    for d in range(0, batch.matrix.shape[1], LANES):
        outputs = load(tile, d)
        sums = fma(load(one, d), outputs, sums)
        other_sums = fma(load(other, d), outputs, other_sums)
    return totals(sums, other_sums)


@inline
def logistic_errors(
    batch: Batch, tile: Tile, column: int, offsets: Floats, labels: int, scored: tuple[int, int], rate: float
) -> Floats:
    """Fill in the errors of a logistic regression for each input and output, and return the losses.

    `labels` has a bit for each output. `scored` says which outputs count in example 0, and which in example 1.
    An input and an output that meet in both are scored once and weigh double.
    """
    truth = ones_at(labels * BOTH_HALVES)
    losses = ones_at(0)
    for i in range(0, batch.size, 2):
        scores = pair_scores(batch, i, tile) + offsets
        examples = batch.examples[i] | batch.examples[i + 1] << TILE
        weights = ones_at((examples & BOTH_HALVES) * scored[0]) + ones_at((examples >> 1 & BOTH_HALVES) * scored[1])
        sigmoid, softplus = sigmoid_and_softplus(scores)
        errors = (truth - sigmoid) * (weights * rate)
        store_halves(address(batch.errors, i), address(batch.errors, i + 1), column, errors)
        losses += weights * (softplus - truth * scores)
    return losses


@inline
def descend(batch: Batch, tile: Tile, column: int, upcoming: Tile) -> None:
    """Move inputs and outputs by their errors. The outputs stay in registers while the inputs stream past.

    The rows of `upcoming` are prefetched a line at a time, since a burst would stall on the processor's miss queue.
    """
    width = batch.matrix.shape[1]
    for d in range(0, width, LANES):
        prefetch(upcoming, d)
        outputs, changes = load(tile, d), zeros(tile)
        for i in range(batch.size):
            row, errors = address(batch.matrix, batch.rows[i]), spread(address(batch.errors, i), column, tile)
            changes = fma(load(row, d), errors, changes)
            gradient = d + batch.gradient_shift * width
            store(row, gradient, combine(errors, outputs, load(row, gradient)))
        add_to(tile, d, changes)
