"""The training step of word2vec and fastText. Read this file first.

With negative sampling, a skip-gram step does this, in NumPy's words:

    v = inputs[context_words]
    u = outputs[[centre_word, *noise_words]]
    errors = rate * (labels - sigmoid(v @ u.T))       # the label is 1 for the centre word, and 0 for noise
    inputs[context_words] += errors @ u
    outputs[[centre_word, *noise_words]] += errors.T @ v

`train_steps` is compiled once for each choice of its three parts, so the choices cost nothing while it runs:

    inputs   where a word's input vector is: `OwnRows` or `ComposedRows`, in `inputs.py`
    model    what predicts the centre word: `EachWord` for skip-gram, or one of CBOW's three, below
    loss     which output rows it meets, and with what labels: see `losses.py`
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Float64s
from firth.kernels.addresses import address
from firth.kernels.bits import greater, lesser, low_bits, one_if, push_bit, set_bits
from firth.kernels.compiler import inline, inline_methods, kernel
from firth.kernels.reductions import total
from firth.kernels.rows import aligned_zeros, width_of
from firth.kernels.simd import TILE, Floats, zeros
from firth.kernels.tiles import BatchRoom, Descending, LoneInput, Scoring, TileBatch
from firth.methods.static import Word2Vec
from firth.static.sgd.inputs import InputRows
from firth.static.sgd.losses import ThreadLoss, VocabularyLoss
from firth.static.sgd.window_means import GRADIENTS, average_windows, hand_out_gradients, room_for_means
from firth.static.sgd.windows import FIRST, HIGH, LAST, LOW, REACH, WindowPlan, most_words_in_step

STEPS_AHEAD = 2  # that skip-gram's output rows are prefetched
MEANS_IN_STEP = 4  # more would not fit the nearest cache with their targets
MOST_REPEATS = 0.2  # the expected number of a word's further uses in its window, up to which means share a step


@kernel
def train_steps(
    inputs: InputRows, model: "WindowModel", loss: ThreadLoss, plan: WindowPlan, steps: int, key: int, rate: float
) -> tuple[float, int]:
    """Train on a planned block. Returns the summed loss and the number of predictions behind it."""
    positions = 0
    for step in range(steps):
        positions = greater(positions, plan.steps[step, HIGH])
    inputs.begin(plan.words, positions)
    loss.prepare(plan.words, positions, key)

    losses = zeros(steps)
    predictions = 0
    fetched = 0
    for step in range(steps):
        fetched = inputs.fetch(plan, step, fetched)
        step_losses, step_predictions = model.train_step(inputs, loss, plan, step, rate)
        losses += step_losses
        predictions += step_predictions
    inputs.finish(plan.words, positions)
    return total(losses), predictions


@inline_methods
class EachWord(NamedTuple):
    """Skip-gram: every word of a window predicts its centre word."""

    room: BatchRoom

    def train_step(
        self, inputs: InputRows, loss: ThreadLoss, plan: WindowPlan, step: int, rate: float
    ) -> tuple[Floats, int]:
        context, pairs = _gather_context(inputs, self.room, plan, step)
        centre = plan.steps[step, FIRST]
        upcoming = plan.steps[step + STEPS_AHEAD, FIRST]
        return loss.learn(context, centre, upcoming, rate), pairs


@inline
def _gather_context(inputs: InputRows, room: BatchRoom, plan: WindowPlan, step: int) -> tuple[TileBatch, int]:
    """The input rows of a step's context words, and the number of its pairs.

    A step may have several centre words, side by side. So each context word gets a mask, in which bit `i` says that
    it stands in the window of centre word `i`.
    """
    width = width_of(inputs.matrix, inputs.compiled_width)
    starts = address(room.starts, 0)
    masks = address(room.examples, 0)
    first = plan.steps[step, FIRST]
    low = plan.steps[step, LOW]
    reach = plan.steps[step, REACH]
    all_windows = low_bits(plan.steps[step, LAST] - first)
    windows = low_bits(lesser(low - first + reach, TILE))  # the mask of the word before `low`
    size = 0
    pairs = 0
    for position in range(low, plan.steps[step, HIGH]):
        # A word stands in window `i + 1` if the word before it stands in window `i`. Only window 0 needs a test.
        in_first_window = (position != first) & (position <= first + reach)
        windows = push_bit(windows, one_if(in_first_window)) & all_windows
        starts[size] = inputs.row_at(plan, position) * width
        masks[size] = windows
        size += one_if(windows != 0)
        pairs += set_bits(windows)
    return TileBatch(address(inputs.matrix, 0), width, size, room, gradient_shift=0), pairs


@inline_methods
class OneMean(NamedTuple):
    """CBOW: the mean of a window predicts. As in word2vec's code, each word gets the mean's whole gradient."""

    means: Float32s
    errors: Float32s

    def train_step(
        self, inputs: InputRows, loss: ThreadLoss, plan: WindowPlan, step: int, rate: float
    ) -> tuple[Floats, int]:
        width = width_of(inputs.matrix, inputs.compiled_width)
        average_windows(inputs, self.means, plan, step)
        mean = address(self.means, 0)
        errors = address(self.errors, 0)
        lone = LoneInput(Scoring(mean, width, errors), Descending(mean, width, errors, address(self.means, GRADIENTS)))
        losses = loss.learn(lone, plan.steps[step, FIRST], plan.steps[step + MEANS_IN_STEP, FIRST], rate)
        hand_out_gradients(inputs, self.means, plan, step)
        return losses, 1


@inline_methods
class EachMean(NamedTuple):
    """CBOW with several windows in a step, each with targets of its own. They do not see each other's changes."""

    means: Float32s
    errors: Float32s  # a row for each window

    def train_step(
        self, inputs: InputRows, loss: ThreadLoss, plan: WindowPlan, step: int, rate: float
    ) -> tuple[Floats, int]:
        width = width_of(inputs.matrix, inputs.compiled_width)
        first = plan.steps[step, FIRST]
        windows = plan.steps[step, LAST] - first
        upcoming = plan.steps[step + 1, FIRST]
        average_windows(inputs, self.means, plan, step)

        losses = zeros(step)
        for i in range(windows):
            scoring = Scoring(address(self.means, i), width, address(self.errors, i))
            losses += loss.learn(scoring, first + i, upcoming + i, rate)
        for i in range(windows):
            gradient = address(self.means, GRADIENTS + i)
            descending = Descending(address(self.means, i), width, address(self.errors, i), gradient)
            loss.learn(descending, first + i, upcoming + i, rate)

        hand_out_gradients(inputs, self.means, plan, step)
        return losses, windows


@inline_methods
class AllMeans(NamedTuple):
    """CBOW with a loss that takes several windows at once."""

    means: Float32s
    room: BatchRoom

    def train_step(
        self, inputs: InputRows, loss: ThreadLoss, plan: WindowPlan, step: int, rate: float
    ) -> tuple[Floats, int]:
        width = width_of(inputs.matrix, inputs.compiled_width)
        first = plan.steps[step, FIRST]
        windows = plan.steps[step, LAST] - first
        average_windows(inputs, self.means, plan, step)
        means = TileBatch(address(self.means, 0), width, windows, self.room, gradient_shift=GRADIENTS)
        losses = loss.learn(means, first, first + windows, rate)
        hand_out_gradients(inputs, self.means, plan, step)
        return losses, windows


WindowModel = EachWord | OneMean | EachMean | AllMeans


def centres_in_step(method: Word2Vec, loss: VocabularyLoss, kept_counts: Float64s) -> int:
    """CBOW's windows take turns where they would correct the same error together, and overshoot.

    That is so if a few words make up most of the text, or if a window has many noise words.
    """
    if loss.span > 1 or not method.averages_window:
        return loss.span
    frequencies = kept_counts / kept_counts.sum()
    repeats = 2 * method.window * (frequencies @ frequencies)
    has_much_noise = method.loss != "hierarchical" and method.negatives >= 2 * TILE
    return 1 if repeats > MOST_REPEATS or has_much_noise else MEANS_IN_STEP


def window_model(method: Word2Vec, loss: VocabularyLoss, *, dim: int, centres: int) -> WindowModel:
    """For one thread, and steps of so many centre words."""
    if not method.averages_window:
        return EachWord(BatchRoom.of(most_words_in_step(method.window), loss.error_columns))
    means = room_for_means(dim)
    if loss.span == 1:
        errors = aligned_zeros(centres, loss.error_columns)
        return OneMean(means, errors) if centres == 1 else EachMean(means, errors)
    room = BatchRoom.of(loss.span, loss.error_columns)
    windows = np.arange(len(room.starts))
    room.starts[:] = windows * means.shape[1]
    room.examples[:] = 1 << windows  # each mean belongs to its own window alone
    return AllMeans(means, room)
