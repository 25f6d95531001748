"""GloVe's weights, and its step for one pair. `static/glove.py` has the loss.

AdaGrad is as in Stanford's code: a step `u` adds `(u / r)²` to a sum that starts at 1, where `r` is 1 / √sum, and
biases have a learning rate of 1. Each weight keeps `r` in place of the sum. Its update is then `r / √(1 + u²)`, or
`r · (1 - u² / 2)` for the small steps of vectors, with no root and no division.
"""

import math
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int32s
from firth.kernels.compiler import inline, kernel
from firth.kernels.functions import exp_of_minus, logarithm
from firth.kernels.rows import CompiledWidth, aligned_zeros, compiled_width, prefetch_row, width_of
from firth.kernels.shared_rows import SharedTable
from firth.kernels.simd import LANES, Address, Floats, address, load, maximum, store, total, zeros
from firth.methods.static import GloVe
from firth.models.vectors.storage import in_blocks
from firth.static.counts.counted_pairs import CONTEXT, COUNT, WORD

PAIRS_AHEAD = 4  # that a context's rows are prefetched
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

    matrix = weights.matrix
    biases = weights.biases
    words = len(biases) // 2
    width = width_of(matrix, weights.compiled_width)
    loss = 0.0
    for i in range(len(records)):
        upcoming = address(records, min(i + PAIRS_AHEAD, len(records) - 1))
        prefetch_row(address(matrix, 2 * (words + upcoming[CONTEXT])), 2 * width)
        word = np.uint64(records[i, WORD])  # Numba would test a signed index for being negative
        context = np.uint64(words + records[i, CONTEXT])
        word_row = address(matrix, word + word)  # `2 * word` would mix signed and unsigned
        context_row = address(matrix, context + context)

        products = zeros(word_row)
        for d in range(0, width, LANES):
            products += load(word_row, d) * load(context_row, d)
        error = total(products) + (biases[word, VALUE] + biases[context, VALUE] - log_counts[i])
        gradient = pair_weights[i] * error
        loss += gradient * error

        step = gradient * np.float32(settings.learning_rate)
        for d in range(0, width, LANES):
            word_values = load(word_row, d)
            context_values = load(context_row, d)
            _descend(word_row, d, width, word_values, context_values * step)
            _descend(context_row, d, width, context_values, word_values * step)
        _descend_bias(address(biases, word), gradient)
        _descend_bias(address(biases, context), gradient)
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
def _descend(row: Address, d: int, width: int, value: Floats, gradient: Floats) -> None:
    rate = load(row, width + d)
    step = gradient * rate
    store(row, d, value - step)
    store(row, width + d, rate * maximum(1.0 - step * step * 0.5, 0.5))


@inline
def _descend_bias(bias: Address, gradient: float) -> None:
    step = gradient * bias[RATE]
    bias[VALUE] -= step
    bias[RATE] /= math.sqrt(np.float32(1) + step * step)
