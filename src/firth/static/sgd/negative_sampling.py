"""Negative sampling and NCE: tell the centre word from noise words. `losses.py` has the formulas.

Fetching a row costs more than training it. So one noise word is drawn for each step, and while it is in the cache
it serves `negatives` steps. They are `NOISE_LAG` apart, because sharing among close neighbours costs quality.
Without `shares_noise`, every step has noise words of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Float64s, Int32s, Int64s
from firth.kernels.addresses import address, items_of, tile_of
from firth.kernels.bits import bit_at
from firth.kernels.compiler import inline_methods
from firth.kernels.random import alias_table, draw, prefetch_choice, weighted_choice
from firth.kernels.shared_rows import ThreadRows, local_row
from firth.kernels.simd import TILE, Floats, load_scores, zeros
from firth.kernels.tiles import StepInputs, Targets
from firth.methods.static import Word2Vec
from firth.models.vectors.output_layer import OutputLayer

NOISE_LAG = 16  # steps
SHARING_WINDOWS = 3  # with the usual five noise words, their centre words just fill a tile
MOST_WINDOW_RATE = 0.25  # the window times the learning rate. Past it only two share a step, or it could overshoot
DRAWS_AHEAD = 32  # that the alias table is prefetched


@inline_methods
class SampledLoss(NamedTuple):
    """The targets of a step are its centre words and then its noise words. They fill one tile or more."""

    outputs: ThreadRows
    span: int
    tile: tuple[int, ...]  # an item for each target of a tile
    noise: Int32s  # an alias table
    rows: Int32s  # for each position of the plan: the row of its word, and then of the noise drawn for it
    places: Int64s  # for each tile, where its targets stand in `rows`, counted from the step's first centre word
    later_positions: int  # whose noise a step takes
    labels: Float32s  # for each tile, 1 for a centre word and 0 for noise
    meetings: Float32s  # for each tile, as `Targets` has them
    row_offsets: Float32s  # what NCE adds to the score of each output row; empty for negative sampling
    offsets: Float32s  # room for those of a tile

    def prepare(self, words: Int32s, positions: int, key: int) -> None:
        for position in range(positions):
            address(self.rows, position)[0] = local_row(self.outputs, address(words, 0)[position])

        # After a line's end a step may begin anywhere, so `span` positions in a row get the same noise.
        draws = 0
        for first in range(0, positions + self.later_positions, self.span):
            for column in range(1, self.rows.shape[1]):
                prefetch_choice(self.noise, draw(key, draws + DRAWS_AHEAD))
                row = local_row(self.outputs, weighted_choice(self.noise, draw(key, draws)))
                draws += 1
                for position in range(first, first + self.span):
                    address(self.rows, position)[column] = row

    def learn(self, inputs: StepInputs, centre: int, upcoming: int, rate: float) -> Floats:
        """A line's last step may have fewer centre words. Whatever rows follow in their place are met 0 times."""
        matrix = self.outputs.matrix
        rows = address(self.rows, centre)
        offsets = address(self.offsets, 0)
        losses = zeros(centre)
        for number in range(len(self.places)):
            places = address(self.places, number)
            if len(self.row_offsets):
                for i in range(len(self.tile)):
                    offsets[i] = address(self.row_offsets, 0)[rows[places[i]]]
            tile_places = items_of(places, self.tile)
            targets = Targets(
                tile_of(matrix, rows, tile_places),
                number,
                labels=load_scores(address(self.labels, number), 0),
                offsets=load_scores(offsets, 0),
                meetings=address(self.meetings, number),
                upcoming=tile_of(matrix, address(self.rows, upcoming), tile_places),
            )
            losses += inputs.logistic_step(targets, rate)
        return losses


class NegativeSampling:
    """NCE too, which differs only in an offset to each word's score."""

    def __init__(self, method: Word2Vec, counts: Int64s, frequencies: Float64s) -> None:
        self.outputs_per_pair: float = 1 + method.negatives
        self.untrained_loss = self.outputs_per_pair * math.log(2)
        self._negatives = method.negatives
        self._shares_noise = method.shares_noise

        weights = counts**method.noise_exponent
        noise = weights / weights.sum()
        self._noise_table = alias_table(noise)
        if method.loss == "nce":
            self._bias = np.log(frequencies).astype(np.float32)
            self._word_offsets = (self._bias - np.log(method.negatives * noise)).astype(np.float32)
        else:
            # At its optimum negative sampling has p(w | v) proportional to noise(w) * exp(u[w]·v).
            self._bias = np.log(noise).astype(np.float32)
            self._word_offsets = np.zeros(0, np.float32)

        self.span = _windows_sharing_noise(method)
        targets = self.span + method.negatives
        self._tiles = math.ceil(targets / TILE)
        self._tile_size = math.ceil(targets / self._tiles)
        self.error_columns = self._tiles * TILE
        self._row_size = 2 if method.shares_noise else 1 + method.negatives
        self._places = self._place_targets()
        self._labels = np.zeros((self._tiles, TILE), np.float32)
        self._labels[0, : self.span] = 1
        self._meetings = self._count_meetings()

    def for_thread(self, outputs: ThreadRows, positions: int) -> SampledLoss:
        later_positions = int(self._places.max()) // self._row_size
        has_offsets = len(self._word_offsets) > 0
        return SampledLoss(
            outputs=outputs,
            span=self.span,
            tile=tuple(range(self._tile_size)),
            noise=self._noise_table,
            rows=np.zeros((positions + later_positions + TILE, self._row_size), np.int32),
            places=self._places,
            later_positions=later_positions,
            labels=self._labels,
            meetings=self._meetings,
            row_offsets=outputs.for_local_rows(self._word_offsets) if has_offsets else self._word_offsets,
            offsets=np.zeros(TILE, np.float32),
        )

    def output_layer(self, weights: Float32s) -> OutputLayer:
        return OutputLayer(weights, bias=self._bias)

    def _place_targets(self) -> Int64s:
        """A last tile that is not full is padded with the first centre word, which it meets 0 times."""
        noise_stride = NOISE_LAG * self.span * self._row_size if self._shares_noise else 1
        centre_places = self._row_size * np.arange(self.span)
        noise_places = 1 + noise_stride * np.arange(self._negatives)
        places = np.zeros((self._tiles, TILE), np.int64)
        for target, place in enumerate([*centre_places, *noise_places]):
            places[divmod(target, self._tile_size)] = place
        return places

    def _count_meetings(self) -> Float32s:
        """An input meets the centre word of each window that it stands in, and the noise once for each of them."""
        masks = 2**self.span
        meetings = np.zeros((self._tiles, masks, TILE), np.float32)
        for windows in range(masks):
            for target in range(self.span + self._negatives):
                part, column = divmod(target, self._tile_size)
                is_centre = target < self.span
                meetings[part, windows, column] = bit_at(windows, target) if is_centre else windows.bit_count()
        return meetings


def _windows_sharing_noise(method: Word2Vec) -> int:
    """Neighbouring skip-gram windows have most inputs in common, so one step serves several."""
    if method.averages_window or not method.shares_noise:
        return 1
    return SHARING_WINDOWS if method.window * (method.learning_rate or 0) <= MOST_WINDOW_RATE else 2
