"""GloVe's weights, and its step for one pair. `static/glove.py` has the loss.

AdaGrad is as in Stanford's code: a step `u` adds `(u / r)²` to a sum that starts at 1, where `r` is 1 / √sum, and
biases have a learning rate of 1. Each weight keeps `r` in place of the sum. Its update is then `r / √(1 + u²)`, or
`r · (1 - u² / 2)` for the small steps of vectors, with no root and no division.

Most steps are so small that they hardly change a rate, and writing the rates takes as long as the step. So of the
small steps only every fourth is added to the sums, four times over.
"""

import math
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int32s
from firth.kernels.addresses import address, prefetch
from firth.kernels.bits import lesser
from firth.kernels.compiler import inline, kernel
from firth.kernels.functions import exp_of_minus, logarithm
from firth.kernels.reductions import total
from firth.kernels.rows import CompiledWidth, aligned_zeros, compiled_width, width_of
from firth.kernels.shared_rows import SharedTable
from firth.kernels.simd import LANES, Address, Floats, load, maximum, store, zeros
from firth.methods.static import GloVe
from firth.models.vectors.storage import in_blocks
from firth.static.counts.counted_pairs import CONTEXT, COUNT, WORD

PAIRS_AHEAD = 8  # that a context's rows are prefetched
SMALL_STEP = 0.05  # the learning rate times the gradient of a pair's score
SMALL_STEPS_PER_SUM = 4
VALUE, RATE = range(2)  # the two rows of a vector, and the two columns of a bias


class GloVeWeights(NamedTuple):
    """The words, and then the contexts. Each has a row of values, and after it a row of their AdaGrad rates."""

    matrix: Float32s
    biases: Float32s
    compiled_width: CompiledWidth

    @staticmethod
    def random(words: int, dim: int, seed: int, copies: int = 1) -> "GloVeWeights":
        """Further copies follow the first, and are filled by the first merge."""
        vectors = 2 * words
        matrix = aligned_zeros(copies * 2 * vectors, dim)
        matrix[RATE::2] = 1
        biases = np.ones((copies * vectors, 2), np.float32)

        random = np.random.default_rng(seed)
        values = matrix[VALUE : 2 * vectors : 2, :dim]
        for block in in_blocks(vectors, dim):
            values[block] = (random.random(values[block].shape, np.float32) - 0.5) / dim
        biases[:vectors, VALUE] = (random.random(vectors) - 0.5) / dim
        return GloVeWeights(matrix, biases, compiled_width(matrix))

    def one_copy(self, number: int, copies: int) -> "GloVeWeights":
        matrix = np.split(self.matrix, copies)[number]
        biases = np.split(self.biases, copies)[number]
        return GloVeWeights(matrix, biases, self.compiled_width)

    def values_and_rates(self, words: int, dim: int) -> tuple[Float32s, Float32s]:
        """Two views of the first copy. Each is a matrix for the words, stacked on one for the contexts."""
        rows = self.matrix[: 4 * words].reshape(2, words, 2, -1)
        return rows[:, :, VALUE, :dim], rows[:, :, RATE, :dim]

    def tables(self, copies: int) -> dict[str, SharedTable]:
        """Four tables, so that each begins with its most frequent words."""
        rows = len(self.biases) // copies  # two for each word
        biases = self.biases.reshape(-1, 1)
        matrices = {
            "words": self.matrix,
            "contexts": self.matrix[rows:],
            "word_biases": biases,
            "context_biases": biases[rows:],
        }
        return {
            name: SharedTable(matrix, rows=rows, copies=copies, stride=2 * rows, rows_per_word=2)
            for name, matrix in matrices.items()
        }


class _StepSettings(NamedTuple):
    log_x_max: float
    alpha: float
    learning_rate: float


def fit_pairs(weights: GloVeWeights, records: Int32s, method: GloVe, buffer: Float32s) -> float:
    """A step for each pair in turn. Returns the summed loss. `buffer` has two rows with room for the pairs."""
    settings = _StepSettings(math.log(method.x_max), method.alpha, method.learning_rate)
    return _fit_pairs(weights, records, records.view(np.float32), settings, buffer)


@kernel
def _fit_pairs(
    weights: GloVeWeights, records: Int32s, counts: Float32s, settings: _StepSettings, buffer: Float32s
) -> float:
    log_counts = address(buffer, 0)
    pair_weights = address(buffer, 1)
    _weigh_pairs(counts, settings, log_counts, pair_weights)

    if len(records) == 0:
        return 0.0
    last = len(records) - 1
    loss = 0.0
    score = _score(weights, address(records, 0))
    for i in range(len(records)):
        error = score - log_counts[i]
        gradient = pair_weights[i] * error
        loss += gradient * error

        # A score takes long to come, so the next is begun before this pair's step. Rarely the step changes it.
        pair = address(records, i)
        next_pair = address(records, lesser(i + 1, last))
        score = _score(weights, next_pair)

        step = gradient * np.float32(settings.learning_rate)
        upcoming = address(records, lesser(i + PAIRS_AHEAD, last))
        _descend_pair(weights, pair, gradient, step, _times_summed(step, i), upcoming)
        if (next_pair[WORD] == pair[WORD]) | (next_pair[CONTEXT] == pair[CONTEXT]):
            score = _score(weights, next_pair)
    return loss / 2


@inline
def _weigh_pairs(counts: Float32s, settings: _StepSettings, log_counts: Address, pair_weights: Address) -> None:
    """Write `log x` and `min(1, x / x_max)^alpha` for each pair."""
    for i in range(len(counts)):
        log_counts[i] = counts[i, COUNT]
    for i in range(0, len(counts), LANES):
        store(log_counts, i, logarithm(load(log_counts, i)))
        shortfall = maximum(settings.log_x_max - load(log_counts, i), 0.0)
        store(pair_weights, i, exp_of_minus(shortfall * settings.alpha))


@inline
def _vectors_of(weights: GloVeWeights, pair: Address) -> tuple[int, int]:
    """The numbers of a pair's word vector and context vector."""
    return pair[WORD], len(weights.biases) // 2 + pair[CONTEXT]


@inline
def _score(weights: GloVeWeights, pair: Address) -> float:
    word, context = _vectors_of(weights, pair)
    word_row = address(weights.matrix, 2 * word)
    context_row = address(weights.matrix, 2 * context)
    products = zeros(word_row)
    for d in range(0, width_of(weights.matrix, weights.compiled_width), LANES):
        products += load(word_row, d) * load(context_row, d)
    biases = address(weights.biases, word)[VALUE] + address(weights.biases, context)[VALUE]
    return total(products) + biases


@inline
def _times_summed(step: float, number: int) -> int:
    """How often a pair's step counts in AdaGrad's sums."""
    if abs(step) > SMALL_STEP:
        return 1
    return SMALL_STEPS_PER_SUM if number % SMALL_STEPS_PER_SUM == 0 else 0


@inline
def _descend_pair(
    weights: GloVeWeights, pair: Address, gradient: float, step: float, times_summed: int, upcoming: Address
) -> None:
    width = width_of(weights.matrix, weights.compiled_width)
    word, context = _vectors_of(weights, pair)
    word_row = address(weights.matrix, 2 * word)
    context_row = address(weights.matrix, 2 * context)
    _, upcoming_context = _vectors_of(weights, upcoming)
    upcoming_row = address(weights.matrix, 2 * upcoming_context)
    for d in range(0, width, LANES):
        prefetch(upcoming_row, d)
        prefetch(upcoming_row, width + d)
        word_values = load(word_row, d)
        context_values = load(context_row, d)
        _descend(word_row, d, width, word_values, context_values * step, times_summed)
        _descend(context_row, d, width, context_values, word_values * step, times_summed)

    prefetch(address(weights.biases, upcoming_context), 0)
    _descend_bias(address(weights.biases, word), gradient)
    _descend_bias(address(weights.biases, context), gradient)


@inline
def _descend(row: Address, d: int, width: int, value: Floats, gradient: Floats, times_summed: int) -> None:
    rate = load(row, width + d)
    step = gradient * rate
    store(row, d, value - step)
    if times_summed:
        store(row, width + d, rate * maximum(1.0 - step * step * (times_summed / 2), 0.5))


@inline
def _descend_bias(bias: Address, gradient: float) -> None:
    step = gradient * bias[RATE]
    bias[VALUE] -= step
    bias[RATE] /= math.sqrt(np.float32(1) + step * step)
