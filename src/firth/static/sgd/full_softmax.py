"""The exact softmax, which scores every word in every step. `losses.py` has the formula."""

import math
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int32s
from firth.kernels.bits import bit_at, set_bits
from firth.kernels.compiler import inline, inline_methods
from firth.kernels.functions import exp_of_minus
from firth.kernels.rows import padded
from firth.kernels.shared_rows import ThreadRows, local_row
from firth.kernels.simd import (
    LANES,
    TILE,
    Address,
    Floats,
    address,
    largest,
    load,
    maximum,
    ones_at,
    store,
    tile_of,
    total,
    zeros,
)
from firth.kernels.tiles import FULL_TILE, TileBatch, descend, score
from firth.models.vectors.output_layer import OutputLayer
from firth.static.sgd.windows import FIRST, WindowPlan

FIRST_LANE = 0b1


@inline_methods
class SoftmaxLoss(NamedTuple):
    span: tuple[int, ...]
    outputs: ThreadRows
    words: int
    targets: Int32s  # the row of every word, padded

    def prepare(self, plan: WindowPlan, steps: int, key: int) -> None:
        for word in range(self.words):
            self.targets[word] = local_row(self.outputs, word)

    def learn(self, batch: TileBatch, plan: WindowPlan, step: int, rate: float) -> Floats:
        matrix = self.outputs.matrix
        targets = address(self.targets, 0)
        for at in range(0, self.words, TILE):
            score(batch, tile_of(matrix, targets, at, FULL_TILE), at)
        loss = 0.0
        for i in range(batch.size):
            centre_words = address(plan.words, plan.steps[step, FIRST])
            loss += _scores_to_errors(batch, i, self.words, centre_words, rate)
        for at in range(0, self.words, TILE):
            descend(batch, tile_of(matrix, targets, at, FULL_TILE), at)
        return ones_at(FIRST_LANE) * loss


@inline
def _scores_to_errors(batch: TileBatch, i: int, words: int, centre_words: Address, rate: float) -> float:
    """Turn input `i`'s scores into its errors for the centre words of its windows, and return its loss."""
    windows = batch.examples[i]
    row = address(batch.errors, i)
    width = batch.errors.shape[1]
    for padding in range(words, width):
        batch.errors[i, padding] = -np.inf
    loss = 0.0
    for window in range(TILE):
        if bit_at(windows, window):
            loss -= batch.errors[i, centre_words[window]]

    peaks = load(row, 0)
    for d in range(0, width, LANES):
        peaks = maximum(peaks, load(row, d))
    peak = largest(peaks)
    sums = zeros(row)
    for d in range(0, width, LANES):
        store(row, d, exp_of_minus(peak - load(row, d)))
        sums += load(row, d)

    # For each window, a word's error is the rate times (its label - its probability).
    for d in range(0, width, LANES):
        store(row, d, load(row, d) * (-rate * set_bits(windows) / total(sums)))
    for window in range(TILE):
        if bit_at(windows, window):
            batch.errors[i, centre_words[window]] += rate
    return float(loss + set_bits(windows) * (peak + math.log(total(sums))))


class FullSoftmax:
    def __init__(self, words: int) -> None:
        self._words = words
        self.outputs_per_pair: float = words
        self.untrained_loss = math.log(words)
        self.error_columns = padded(words)

    def for_thread(self, outputs: ThreadRows, block_size: int) -> SoftmaxLoss:
        targets = np.full(self._words + 2 * TILE, outputs.padding_row, np.int32)
        return SoftmaxLoss(span=FULL_TILE, outputs=outputs, words=self._words, targets=targets)

    def output_layer(self, weights: Float32s) -> OutputLayer:
        return OutputLayer(weights)
