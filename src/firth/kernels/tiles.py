"""The arithmetic of a training step: a few input rows against a tile of output rows.

Read `logistic_step` first. Negative sampling, NCE and hierarchical softmax all end in it.
"""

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
    refill,
    spread,
    store,
    totals,
    zero_scores,
    zeros,
)

# Shapes for `tile_of`. Only their length matters.
FULL_TILE = tuple(range(TILE))
HALF_TILE = tuple(range(TILE // 2))


class TileBatch(NamedTuple):
    """The inputs of one step, which covers a few examples. An input may belong to several of them."""

    matrix: Float32s
    width: int
    rows: Int64s  # of the matrix
    examples: Int64s  # for each input, a bit for each example
    size: int  # the number of inputs
    gradient_shift: int  # an input's gradient is added this many rows further on: 0 updates it in place
    errors: Float32s  # for each input and output: first their score, then minus the rate times the loss's gradient


@inline
def logistic_step(
    batch: TileBatch, tile: Tile, labels: Floats, offsets: Floats, meetings: Address, rate: float
) -> Floats:
    """One step of logistic regression, for every input against every row of the tile. Returns each row's loss.

    For each row, `labels` has 1 or 0, and `offsets` what is added to its scores. `meetings` has `TILE` numbers for
    each mask of examples: how often an input that belongs to those examples meets each row.
    """
    score(batch, tile, 0)
    losses = zero_scores()
    for i in range(batch.size):
        errors = address(batch.errors, i)
        weights = load_scores(meetings, batch.examples[i] * TILE)
        scores = load_scores(errors, 0) + offsets
        sigmoid, softplus = sigmoid_and_softplus(scores)
        store(errors, 0, (labels - sigmoid) * (weights * rate))
        losses += weights * (softplus - labels * scores)
    descend(batch, tile, 0)
    return losses


@inline
def score(batch: TileBatch, tile: Tile, column: int) -> None:
    """Put the dot product of each input and each row of the tile in `batch.errors`, from `column` on."""
    for i in range(batch.size):
        row = address(batch.matrix, batch.rows[i])
        sums = zeros(tile)
        for d in range(0, batch.width, LANES):
            sums = fma(load(row, d), load(tile, d), sums)
        store(address(batch.errors, i), column, totals(sums))


@inline
def descend(batch: TileBatch, tile: Tile, column: int) -> None:
    """For each input and output, `input += error * output` and `output += error * input`.

    Every change follows from the rows as they were. Updating them in turn is no faster, and costs a point on analogies.
    """
    shift = batch.gradient_shift * batch.width
    if batch.size == 1:  # the errors stay in registers while the outputs stream past
        row = address(batch.matrix, batch.rows[0])
        errors = spread(address(batch.errors, 0), column, tile)
        for d in range(0, batch.width, LANES):
            add_to(row, d + shift, exchange(tile, d, load(row, d), errors))
        return
    for d in range(0, batch.width, LANES):  # the outputs stay in registers while the inputs stream past
        held = hold(tile, d)
        changes = zeros(tile)
        for i in range(batch.size):
            row = address(batch.matrix, batch.rows[i])
            errors = spread(address(batch.errors, i), column, tile)
            changes = fma(load(row, d), errors, changes)
            outputs = refill(held, tile, d)
            store(row, d + shift, combine(errors, outputs, load(row, d + shift)))
        add_to(tile, d, changes)
