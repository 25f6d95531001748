"""The training loop of word2vec: gather a step's input rows, hand them to a loss, scatter the gradient."""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.kernels.bits import set_bits
from firth.kernels.compiler import inline, inline_methods, kernel
from firth.kernels.rows import add_row, aligned_zeros, clear_row, width_of
from firth.kernels.simd import TILE, Floats, address, ones_at, total
from firth.kernels.tiles import TileBatch
from firth.static.sgd.inputs import Inputs
from firth.static.sgd.losses import ThreadLoss
from firth.static.sgd.windows import FIRST, HIGH, LAST, LOW, REACH, WindowPlan


@inline_methods
class EachWord(NamedTuple):
    """Skip-gram: every word of a window is an input."""

    rows: Int64s
    windows: Int64s
    errors: Float32s

    def train_step(
        self, words: TileBatch, loss: ThreadLoss, plan: WindowPlan, step: int, rate: float
    ) -> tuple[Floats, int]:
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
    means: Float32s  # a row for each window, and `TILE` rows further on its gradient
    mean_rows: Int64s
    mean_windows: Int64s

    def train_step(
        self, words: TileBatch, loss: ThreadLoss, plan: WindowPlan, step: int, rate: float
    ) -> tuple[Floats, int]:
        centres = 1 if len(loss.span) == 1 else plan.steps[step, LAST] - plan.steps[step, FIRST]
        for window in range(centres):
            mean, size = address(self.means, window), 0
            for i in range(words.size):
                size += _holds(words, i, window, loss)
            clear_row(mean, words.width)
            clear_row(address(self.means, TILE + window), words.width)
            for i in range(words.size):
                if _holds(words, i, window, loss):
                    add_row(mean, address(words.matrix, words.rows[i]), 1 / size, words.width)
        means = TileBatch(self.means, words.width, self.mean_rows, self.mean_windows, centres, TILE, self.errors)
        losses = loss.learn(means, plan, step, rate)
        for window in range(centres):
            for i in range(words.size):
                if _holds(words, i, window, loss):
                    gradient = address(words.matrix, words.rows[i] + words.gradient_shift)
                    add_row(gradient, address(self.means, TILE + window), 1.0, words.width)
        return losses, centres


@inline
def _holds(words: TileBatch, i: int, window: int, loss: ThreadLoss) -> int:
    return 1 if len(loss.span) == 1 else words.examples[i] >> window & 1


Architecture = EachWord | WindowMean


def architecture(averages_window: bool, window: int, dim: int, error_columns: int) -> Architecture:
    """One thread's buffers."""
    most = 2 * window + TILE + 1
    rows, windows = np.zeros(most, np.int64), np.zeros(most, np.int64)
    if not averages_window:
        return EachWord(rows, windows, aligned_zeros(most, error_columns))
    errors, means = aligned_zeros(TILE, error_columns), aligned_zeros(2 * TILE, dim)
    return WindowMean(rows, windows, errors, means, np.arange(TILE), 1 << np.arange(TILE))


@kernel
def train_steps(
    inputs: Inputs, model: Architecture, loss: ThreadLoss, plan: WindowPlan, steps: int, key: int, rate: float
) -> tuple[float, int]:
    """Train on a planned block. Returns the summed loss and the number of predictions behind it."""
    loss.prepare(plan, steps, key)
    losses, predictions, fetched = ones_at(0), 0, 0
    width = width_of(inputs.matrix, inputs.vectors)
    for step in range(steps):
        fetched = inputs.fetch(plan, step, fetched, width)
        first, low, reach, size = plan.steps[step, FIRST], plan.steps[step, LOW], plan.steps[step, REACH], 0
        # A word stands to each window as the word before it stood to the window before.
        every, windows = (1 << plan.steps[step, LAST] - first) - 1, (1 << min(low - first + reach, TILE)) - 1
        for position in range(low, plan.steps[step, HIGH]):
            windows = (windows << 1 | (position != first) & (position <= first + reach)) & every
            model.rows[size], model.windows[size] = inputs.row_at(plan, position), windows
            size += windows != 0
        words = TileBatch(inputs.matrix, width, model.rows, model.windows, size, 0, model.errors)
        step_losses, step_predictions = model.train_step(words, loss, plan, step, rate)
        losses += step_losses
        predictions += step_predictions
    inputs.finish(width)
    return total(losses), predictions
