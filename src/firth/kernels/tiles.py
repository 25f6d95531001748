"""The one step of training: a few input rows against a tile of output rows."""

from typing import NamedTuple

from firth.base.arrays import Float32s, Int64s
from firth.kernels.compiler import inline
from firth.kernels.functions import sigmoid_and_softplus
from firth.kernels.simd import (
    LANES,
    TILE,
    Address,
    Floats,
    Tile,
    add_to,
    address,
    combine,
    exchange,
    fma,
    hold,
    load,
    load_scores,
    ones_at,
    refill,
    spread,
    store,
    totals,
    zeros,
)


class TileBatch(NamedTuple):
    """The inputs of one step, which covers a few examples. An input may belong to several of them."""

    matrix: Float32s
    width: int
    rows: Int64s
    examples: Int64s  # for each input, a bit for each example
    size: int
    gradient_shift: int  # an input's gradient is added this many rows further on: 0 updates it in place
    errors: Float32s  # for each input and output, the rate times minus the loss's slope in their score


@inline
def score(batch: TileBatch, tile: Tile, column: int) -> None:
    """Put the dot product of each input and each row of the tile in `batch.errors`."""
    for i in range(batch.size):
        row, sums = address(batch.matrix, batch.rows[i]), zeros(tile)
        for d in range(0, batch.width, LANES):
            sums = fma(load(row, d), load(tile, d), sums)
        store(address(batch.errors, i), column, totals(sums))


@inline
def logistic_errors(batch: TileBatch, offsets: Floats, truth: Floats, meetings: Address, rate: float) -> Floats:
    """Turn scores into the errors of a logistic regression, and return the losses.

    `meetings` has a row for each set of examples: how often an input that belongs to them meets each output.
    """
    losses = ones_at(0)
    for i in range(batch.size):
        row, weights = address(batch.errors, i), load_scores(meetings, batch.examples[i] * TILE)
        scores = load_scores(row, 0) + offsets
        sigmoid, softplus = sigmoid_and_softplus(scores)
        store(row, 0, (truth - sigmoid) * (weights * rate))
        losses += weights * (softplus - truth * scores)
    return losses


@inline
def descend(batch: TileBatch, tile: Tile, column: int) -> None:
    """Move inputs and outputs by their errors.

    Every change follows from the rows as they were. Updating them in turn is no faster, and costs a point on analogies.
    """
    shift = batch.gradient_shift * batch.width
    if batch.size == 1:  # the errors stay in registers while the outputs stream past
        row, errors = address(batch.matrix, batch.rows[0]), spread(address(batch.errors, 0), column, tile)
        for d in range(0, batch.width, LANES):
            add_to(row, d + shift, exchange(tile, d, load(row, d), errors))
        return
    for d in range(0, batch.width, LANES):  # the outputs stay in registers while the inputs stream past
        held, changes = hold(tile, d), zeros(tile)
        for i in range(batch.size):
            row, errors = address(batch.matrix, batch.rows[i]), spread(address(batch.errors, i), column, tile)
            changes = fma(load(row, d), errors, changes)
            store(row, d + shift, combine(errors, refill(held, tile, d), load(row, d + shift)))
        add_to(tile, d, changes)
