"""The training step of word2vec and fastText. Read this file first.

With negative sampling, a skip-gram step does this, in NumPy's words:

    v = inputs[context_words]
    u = outputs[[centre_word, *noise_words]]
    errors = rate * (labels - sigmoid(v @ u.T))       # the label is 1 for the centre word, and 0 for noise
    inputs[context_words] += errors @ u
    outputs[[centre_word, *noise_words]] += errors.T @ v

`train_steps` is compiled once for each choice of its three parts, so the choices cost nothing while it runs:

    inputs   where a word's input vector is: `OwnRows` or `ComposedRows`, in `inputs.py`
    model    what predicts the centre word: `EachWord` or `WindowMean`, below
    loss     which output rows it meets, and with what labels: see `losses.py`
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.kernels.bits import bit_at, low_bits, one_if, push_bit, set_bits
from firth.kernels.compiler import inline, inline_methods, kernel
from firth.kernels.rows import add_row, aligned_zeros, clear_row, width_of
from firth.kernels.simd import TILE, Floats, address, total, zero_scores
from firth.kernels.tiles import TileBatch
from firth.static.sgd.inputs import InputRows
from firth.static.sgd.losses import ThreadLoss
from firth.static.sgd.windows import FIRST, HIGH, LAST, LOW, REACH, WindowPlan, most_words_in_step


@kernel
def train_steps(
    inputs: InputRows, model: "WindowModel", loss: ThreadLoss, plan: WindowPlan, steps: int, key: int, rate: float
) -> tuple[float, int]:
    """Train on a planned block. Returns the summed loss and the number of predictions behind it."""
    loss.prepare(plan, steps, key)
    width = width_of(inputs.matrix, inputs.compiled_width)
    losses = zero_scores()
    predictions = 0
    fetched = 0
    for step in range(steps):
        fetched = inputs.fetch(plan, step, fetched, width)
        context = _gather_context(inputs, model, plan, step, width)
        step_losses, step_predictions = model.train_step(context, loss, plan, step, rate)
        losses += step_losses
        predictions += step_predictions
    inputs.finish(width)
    return total(losses), predictions


@inline
def _gather_context(inputs: InputRows, model: "WindowModel", plan: WindowPlan, step: int, width: int) -> TileBatch:
    """The input rows of a step's context words.

    A step may have several centre words, side by side. So each context word gets a mask, in which bit `i` says that
    it stands in the window of centre word `i`.
    """
    first = plan.steps[step, FIRST]
    low = plan.steps[step, LOW]
    reach = plan.steps[step, REACH]
    all_windows = low_bits(plan.steps[step, LAST] - first)
    windows = low_bits(min(low - first + reach, TILE))  # the mask of the word before `low`
    size = 0
    for position in range(low, plan.steps[step, HIGH]):
        # A word stands in window `i + 1` if the word before it stands in window `i`. Only window 0 needs a test.
        in_first_window = (position != first) & (position <= first + reach)
        windows = push_bit(windows, one_if(in_first_window)) & all_windows
        model.rows[size] = inputs.row_at(plan, position)
        model.windows[size] = windows
        size += one_if(windows != 0)
    return TileBatch(
        inputs.matrix, width, rows=model.rows, examples=model.windows, size=size, gradient_shift=0, errors=model.errors
    )


@inline_methods
class EachWord(NamedTuple):
    """Skip-gram: every word of a window predicts its centre word. The fields are one thread's room for a step."""

    rows: Int64s
    windows: Int64s
    errors: Float32s

    def train_step(
        self, context: TileBatch, loss: ThreadLoss, plan: WindowPlan, step: int, rate: float
    ) -> tuple[Floats, int]:
        pairs = 0
        for i in range(context.size):
            pairs += set_bits(context.examples[i])
        return loss.learn(context, plan, step, rate), pairs


@inline_methods
class WindowMean(NamedTuple):
    """CBOW: the mean of a window predicts. As in word2vec's code, each word gets the mean's whole gradient."""

    rows: Int64s
    windows: Int64s
    errors: Float32s
    means: Float32s  # a row for each window, and `TILE` rows further on its gradient
    mean_rows: Int64s
    mean_windows: Int64s

    def train_step(
        self, context: TileBatch, loss: ThreadLoss, plan: WindowPlan, step: int, rate: float
    ) -> tuple[Floats, int]:
        width = context.width
        centres = 1 if len(loss.span) == 1 else plan.steps[step, LAST] - plan.steps[step, FIRST]
        for window in range(centres):
            size = 0
            for i in range(context.size):
                size += _in_window(context, i, window, loss)
            mean = address(self.means, window)
            clear_row(mean, width)
            clear_row(address(self.means, TILE + window), width)
            for i in range(context.size):
                if _in_window(context, i, window, loss):
                    add_row(mean, address(context.matrix, context.rows[i]), 1 / size, width)

        means = TileBatch(
            self.means,
            width,
            rows=self.mean_rows,
            examples=self.mean_windows,
            size=centres,
            gradient_shift=TILE,
            errors=self.errors,
        )
        losses = loss.learn(means, plan, step, rate)

        for window in range(centres):
            for i in range(context.size):
                if _in_window(context, i, window, loss):
                    gradient = address(self.means, TILE + window)
                    add_row(address(context.matrix, context.rows[i]), gradient, 1.0, width)
        return losses, centres


@inline
def _in_window(context: TileBatch, i: int, window: int, loss: ThreadLoss) -> int:
    """1 or 0. Where a step has one window, the compiler drops the test."""
    return 1 if len(loss.span) == 1 else bit_at(context.examples[i], window)


WindowModel = EachWord | WindowMean


def window_model(*, averages_window: bool, window: int, dim: int, error_columns: int) -> WindowModel:
    """For one thread."""
    most = most_words_in_step(window)
    rows = np.zeros(most, np.int64)
    windows = np.zeros(most, np.int64)
    if not averages_window:
        return EachWord(rows, windows, errors=aligned_zeros(most, error_columns))
    return WindowMean(
        rows,
        windows,
        errors=aligned_zeros(TILE, error_columns),
        means=aligned_zeros(2 * TILE, dim),
        mean_rows=np.arange(TILE),
        mean_windows=1 << np.arange(TILE),  # each mean belongs to its own window alone
    )
