"""Negative sampling and NCE: tell the centre word from noise words. `losses.py` has the formulas.

Fetching a row costs more than training it. So one noise word is drawn for each step, and while it is in the cache
it serves `negatives` steps. They are `NOISE_LAG` apart, because sharing among close neighbours costs quality.
Without `shares_noise`, every step has noise words of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Float64s, Int32s, Int64s
from firth.kernels.bits import bit_at
from firth.kernels.compiler import inline_methods
from firth.kernels.random import alias_table, draw, weighted_choice
from firth.kernels.rows import prefetch_row
from firth.kernels.shared_rows import ThreadRows, local_row
from firth.kernels.simd import TILE, Floats, address, load_scores, tile_of, zero_scores
from firth.kernels.tiles import TileBatch, logistic_step
from firth.methods.static import Word2Vec
from firth.models.vectors.output_layer import OutputLayer
from firth.static.sgd.windows import FIRST, LOOK_AHEAD, WindowPlan

NOISE_LAG = 16  # steps
STEPS_AHEAD = LOOK_AHEAD // 2  # that output rows are prefetched


@inline_methods
class SampledLoss(NamedTuple):
    """The targets of a step are its centre words and then its noise words. They fill one tile or more."""

    span: tuple[int, ...]
    outputs: ThreadRows
    tile: tuple[int, ...]  # an item for each target of a tile
    negatives: int
    shares_noise: bool
    noise: Int32s  # an alias table
    word_offsets: Float32s  # what NCE adds to each word's score; empty for negative sampling
    labels: Float32s  # for each tile, 1 for a centre word and 0 for noise
    meetings: Float32s  # for each tile, as `logistic_step` takes them
    drawn: Int32s  # the noise words of a block
    targets: Int32s  # for each step, the rows of its targets
    offsets: Float32s  # and their `word_offsets`

    def prepare(self, plan: WindowPlan, steps: int, key: int) -> None:
        draws_per_step = 1 if self.shares_noise else self.negatives
        lag = NOISE_LAG if self.shares_noise else 1
        for at in range(steps * draws_per_step + self.negatives * lag):
            self.drawn[at] = weighted_choice(self.noise, draw(key, at))

        span = len(self.span)
        for step in range(steps):
            centre_words = address(plan.words, plan.steps[step, FIRST])
            noise_words = address(self.drawn, step * draws_per_step)
            for i in range(span + self.negatives):
                word = centre_words[i] if i < span else noise_words[(i - span) * lag]
                self.targets[step, i] = local_row(self.outputs, word)
                if len(self.word_offsets):
                    self.offsets[step, i] = self.word_offsets[word]

    def learn(self, batch: TileBatch, plan: WindowPlan, step: int, rate: float) -> Floats:
        matrix = self.outputs.matrix
        span = len(self.span)
        # Of shared noise words, only the last is new to the cache. It is fetched after the step, to avoid a burst.
        upcoming = address(self.targets, step + STEPS_AHEAD)
        for i in range(span + (0 if self.shares_noise else self.negatives - 1)):
            prefetch_row(address(matrix, upcoming[i]), batch.width)

        losses = zero_scores()
        for part in range(len(self.meetings)):
            first = part * len(self.tile)
            tile = tile_of(matrix, address(self.targets, step), first, self.tile)
            labels = load_scores(address(self.labels, part), 0)
            offsets_row = step if len(self.word_offsets) else 0  # without NCE, one row of zeros serves all steps
            offsets = load_scores(address(self.offsets, offsets_row), first)
            losses += logistic_step(batch, tile, labels, offsets, address(self.meetings, part), rate)

        prefetch_row(address(matrix, upcoming[span + self.negatives - 1]), batch.width)
        return losses


class NegativeSampling:
    """NCE too, which differs only in an offset to each word's score."""

    error_columns = TILE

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

        # Two skip-gram windows have most inputs in common, so one step serves both.
        self._span = 2 if method.shares_noise and not method.averages_window else 1
        targets = self._span + method.negatives
        self._tiles = math.ceil(targets / TILE)
        self._tile_size = math.ceil(targets / self._tiles)
        self._labels = np.zeros((self._tiles, TILE), np.float32)
        self._labels[0, : self._span] = 1
        self._meetings = self._count_meetings()

    def for_thread(self, outputs: ThreadRows, block_size: int) -> SampledLoss:
        draws_per_step = 1 if self._shares_noise else self._negatives
        shape = block_size + LOOK_AHEAD, self._tiles * TILE
        return SampledLoss(
            span=tuple(range(self._span)),
            outputs=outputs,
            tile=tuple(range(self._tile_size)),
            negatives=self._negatives,
            shares_noise=self._shares_noise,
            noise=self._noise_table,
            word_offsets=self._word_offsets,
            labels=self._labels,
            meetings=self._meetings,
            drawn=np.zeros(block_size * draws_per_step + self._negatives * NOISE_LAG, np.int32),
            targets=np.full(shape, outputs.padding_row, np.int32),
            offsets=np.zeros(shape, np.float32),
        )

    def output_layer(self, weights: Float32s) -> OutputLayer:
        return OutputLayer(weights, bias=self._bias)

    def _count_meetings(self) -> Float32s:
        """An input meets the centre word of each window that it stands in, and the noise once for each of them."""
        masks = 2**self._span
        meetings = np.zeros((self._tiles, masks, TILE), np.float32)
        for windows in range(masks):
            for target in range(self._span + self._negatives):
                part, column = divmod(target, self._tile_size)
                is_centre = target < self._span
                meetings[part, windows, column] = bit_at(windows, target) if is_centre else windows.bit_count()
        return meetings
