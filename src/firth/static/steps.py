"""The training loop of word2vec: gather a step's input rows, hand them to a loss, scatter the gradient."""

from typing import NamedTuple

import numpy as np

from firth.arrays import Float32s, Int64s
from firth.kernels.bits import set_bits
from firth.kernels.compiler import inline_methods, kernel
from firth.kernels.rows import ThreadRows, aligned_zeros, local
from firth.kernels.simd import (
    CACHE_LINE,
    LANES,
    TILE,
    Floats,
    address,
    combine,
    fma,
    load,
    ones_at,
    prefetch,
    spread,
    store,
    store_halves,
    total,
    zeros,
)
from firth.kernels.tiles import Batch
from firth.static.losses import ThreadLoss
from firth.static.windows import FIRST, HIGH, LAST, LOW, REACH, Plan, windows_holding


@inline_methods
class EachWord(NamedTuple):
    """Skip-gram: every word of a window is an input."""

    rows: Int64s
    windows: Int64s
    errors: Float32s

    def train_step(self, words: Batch, loss: ThreadLoss, plan: Plan, step: int, rate: float) -> tuple[Floats, int]:
        pairs = 0
        for i in range(words.size):
            pairs += set_bits(words.examples[i])
        return loss.learn(words, plan, step, rate), pairs


@inline_methods
class WindowMean(NamedTuple):
    """CBOW: the mean of a window is the input. As in word2vec's code, each word gets the mean's whole gradient."""

    rows: Int64s
    windows: Int64s
    errors: Float32s
    members: Float32s  # for each word, 1 under the windows that hold it
    means: Float32s  # a row for each window, and `TILE` rows further on its gradient
    mean_rows: Int64s
    mean_windows: Int64s

    def train_step(self, words: Batch, loss: ThreadLoss, plan: Plan, step: int, rate: float) -> tuple[Floats, int]:
        width, means = self.means.shape[1], address(self.means, loss.span)
        sizes, shares = ones_at(0), address(self.members, words.size)
        for i in range(words.size):
            sizes += ones_at(words.examples[i])
            store_halves(address(self.members, i), shares, 0, ones_at(words.examples[i]))
        store(shares, 0, 1.0 / (sizes + 1e-20))
        for d in range(0, width, LANES):
            sums = zeros(means)
            for i in range(words.size):
                row = address(words.matrix, words.rows[i])
                sums = fma(load(row, d), spread(address(self.members, i), 0, means), sums)
            store(means, d, fma(sums, spread(shares, 0, means), zeros(means)))
            store(means, d + TILE * width, zeros(means))

        centres = plan.steps[step, LAST] - plan.steps[step, FIRST]
        for window in range(len(loss.span) + 1):
            self.mean_windows[window] = (window < centres) << window
        losses = loss.learn(
            Batch(self.means, self.mean_rows, self.mean_windows, centres, TILE, self.errors), plan, step, rate
        )

        for d in range(0, width, LANES):
            gradients = load(means, d + TILE * width)
            for i in range(words.size):
                row = address(words.matrix, words.rows[i])
                store(row, d, combine(spread(address(self.members, i), 0, means), gradients, load(row, d)))
        return losses, centres


Architecture = EachWord | WindowMean


def architecture(averages_window: bool, window: int, dim: int, error_columns: int) -> Architecture:
    """One thread's buffers."""
    most = 2 * window + TILE + 1
    rows, windows = np.zeros(most, np.int64), np.zeros(most, np.int64)
    if not averages_window:
        return EachWord(rows, windows, aligned_zeros(most, error_columns))
    errors, members, means = (
        aligned_zeros(TILE, error_columns),
        aligned_zeros(most, TILE),
        aligned_zeros(2 * TILE, dim),
    )
    return WindowMean(rows, windows, errors, members, means, np.arange(TILE), np.zeros(TILE + 1, np.int64))


@kernel
def train_steps(
    inputs: ThreadRows, model: Architecture, loss: ThreadLoss, plan: Plan, steps: int, key: int, rate: float
) -> tuple[float, int]:
    """Train on a planned block. Returns the summed loss and the number of predictions behind it."""
    loss.prepare(plan, steps, key)
    losses, predictions, fetched = ones_at(0), 0, 0
    for step in range(steps):
        while fetched < plan.steps[step + 2, HIGH]:
            for d in range(0, inputs.matrix.shape[1], CACHE_LINE):
                prefetch(address(inputs.matrix, local(inputs, plan.words[fetched])), d)
            fetched += 1
        first, size = plan.steps[step, FIRST], 0
        for position in range(plan.steps[step, LOW], plan.steps[step, HIGH]):
            windows = windows_holding(position - first, plan.steps[step, LAST] - first, plan.steps[step, REACH])
            model.rows[size], model.windows[size] = local(inputs, plan.words[position]), windows
            size += windows != 0
        model.windows[size] = 0
        words = Batch(inputs.matrix, model.rows, model.windows, size, 0, model.errors)
        step_losses, step_predictions = model.train_step(words, loss, plan, step, rate)
        losses += step_losses
        predictions += step_predictions
    return total(losses), predictions
