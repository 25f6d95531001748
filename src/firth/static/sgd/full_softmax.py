"""The exact softmax, which scores every word in every step. `losses.py` has the formula."""

import math
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int32s
from firth.kernels.addresses import address, shifted, tile_of
from firth.kernels.bits import bit_at, set_bits
from firth.kernels.compiler import inline, inline_methods
from firth.kernels.functions import exp_of_minus
from firth.kernels.reductions import largest, total
from firth.kernels.rows import padded
from firth.kernels.shared_rows import ThreadRows, local_row
from firth.kernels.simd import LANES, TILE, Address, Floats, load, maximum, store, zeros
from firth.kernels.tiles import FULL_TILE, BatchRoom, StepInputs, TileBatch, descend, input_row, scores_of
from firth.models.vectors.output_layer import OutputLayer


@inline_methods
class SoftmaxLoss(NamedTuple):
    outputs: ThreadRows
    words: int
    rows: Int32s  # of every word, padded
    word_at: Int32s  # for each position of the plan

    def prepare(self, words: Int32s, positions: int, key: int) -> None:
        for word in range(self.words):
            self.rows[word] = local_row(self.outputs, word)
        for position in range(positions):
            self.word_at[position] = words[position]

    def learn(self, inputs: StepInputs, centre: int, upcoming: int, rate: float) -> Floats:
        batch: TileBatch = inputs  # type: ignore[assignment]  # a loss of several windows gets no other
        matrix = self.outputs.matrix
        errors = batch.room.errors
        for at in range(0, self.words, TILE):
            tile = tile_of(matrix, address(self.rows, at), FULL_TILE)
            for i in range(batch.size):
                store(address(errors, i), at, scores_of(input_row(batch, i), tile, batch.width))
        loss = 0.0
        for i in range(batch.size):
            loss += _scores_to_errors(batch.room, i, self.words, address(self.word_at, centre), rate)
        for at in range(0, self.words, TILE):
            tile = tile_of(matrix, address(self.rows, at), FULL_TILE)
            descend(batch, tile, shifted(address(errors, 0), at), errors.shape[1], upcoming=())
        return zeros(centre) + loss / LANES


@inline
def _scores_to_errors(room: BatchRoom, i: int, words: int, centre_words: Address, rate: float) -> float:
    """Turn input `i`'s scores into its errors for the centre words of its windows, and return its loss."""
    windows = room.examples[i]
    row = address(room.errors, i)
    width = room.errors.shape[1]
    for padding in range(words, width):
        room.errors[i, padding] = -np.inf
    loss = 0.0
    for window in range(TILE):
        if bit_at(windows, window):
            loss -= room.errors[i, centre_words[window]]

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
            room.errors[i, centre_words[window]] += rate
    return float(loss + set_bits(windows) * (peak + math.log(total(sums))))


class FullSoftmax:
    span = TILE

    def __init__(self, words: int) -> None:
        self._words = words
        self.outputs_per_pair: float = words
        self.untrained_loss = math.log(words)
        self.error_columns = padded(words)

    def for_thread(self, outputs: ThreadRows, positions: int) -> SoftmaxLoss:
        rows = np.full(self._words + 2 * TILE, outputs.padding_row, np.int32)
        return SoftmaxLoss(outputs=outputs, words=self._words, rows=rows, word_at=np.zeros(positions, np.int32))

    def output_layer(self, weights: Float32s) -> OutputLayer:
        return OutputLayer(weights)
