"""GloVe (Pennington, Socher and Manning 2014, "GloVe: Global Vectors for Word Representation").

For each pair of a word `w` and a context `c` that were counted `x` times together, AdaGrad lowers

    ½ · min(1, x / x_max)^alpha · (word[w] · context[c] + bias[w] + context_bias[c] - log x)²

The result is `word + context`. AdaGrad is as in Stanford's code: a step `u` adds `(u / r)²` to a sum that starts at 1,
where `r` is 1 / √sum, and biases have a learning rate of 1. Each weight keeps `r` in place of the sum. Its update
is then `r / √(1 + u²)`, or `r · (1 - u² / 2)` for the small steps of vectors, with no root and no division.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from firth.arrays import Float32s, Int32s
from firth.errors import option
from firth.kernels.compiler import inline, kernel
from firth.kernels.functions import exp_of_minus, logarithm
from firth.kernels.rows import aligned_zeros, compiled_width, padded, prefetch_row, width_of
from firth.kernels.runner import run_blocks
from firth.kernels.simd import LANES, Address, Floats, address, load, maximum, store, total, zeros
from firth.machine import require_memory
from firth.methods.static import GloVe
from firth.progress import progress_bar
from firth.static.cooccurrence import counts_for
from firth.static.pairs import CONTEXT, COUNT, WORD, Pairs
from firth.static.run import Run
from firth.static.schedule import Block, History, Schedule
from firth.text.indexed import IndexedText
from firth.vectors.model import StaticModel
from firth.vectors.storage import Dense

LARGEST_BLOCK, SMALLEST_BLOCK = 16_384, 64  # pairs
BLOCKS_PER_THREAD = 32
AHEAD = 4  # pairs
USUAL_NORM = 5.0  # of a trained vector
VALUE, RATE = range(2)


class Weights(NamedTuple):
    """The words, and then the contexts. Each has a row of values, and after it a row of their AdaGrad rates."""

    matrix: Float32s
    biases: Float32s
    vectors: tuple[tuple[()], ...]  # see `compiled_width`

    @staticmethod
    def random(words: int, dim: int, seed: int) -> "Weights":
        matrix, biases, random = (
            aligned_zeros(4 * words, dim),
            np.ones((2 * words, 2), np.float32),
            np.random.default_rng(seed),
        )
        matrix[VALUE::2, :dim], matrix[RATE::2] = (random.random((2 * words, dim), np.float32) - 0.5) / dim, 1
        biases[:, VALUE] = (random.random(2 * words) - 0.5) / dim
        return Weights(matrix, biases, compiled_width(matrix))


def train(corpus: IndexedText, method: GloVe, run: Run) -> StaticModel:
    words, dim = len(corpus.words), run.dim(method.dim)
    cure = f"Lower {option('dim')} or {option('max_words')}."
    require_memory(4 * 6 * words * padded(dim), f"Training {words:,} words of dim {dim:,}", cure)
    counted = counts_for(corpus, method, run)
    epochs = method.epochs or min(max(round(40 / math.sqrt(len(corpus.ids) / 1e6)), 15), 100)
    method = replace(method, dim=dim, window=counted.window, epochs=epochs)
    weights, scale = Weights.random(words, dim, run.seed), 1.0
    values, rates = (weights.matrix.reshape(2, words, 2, -1)[:, :, part, :dim] for part in (VALUE, RATE))
    if run.start:
        earlier = run.start.earlier(corpus.words)
        scale = earlier.scale_to(USUAL_NORM)
        values[:, earlier.has_vector] = earlier.vectors[earlier.has_vector] * (scale / 2)
        rates[:, earlier.rows >= 0] = 0  # until the biases and the new words have found their places
        _fit("Warming up", weights, counted._pairs, replace(method, epochs=1), run)
        rates[:, (earlier.rows >= 0) & ~earlier.frozen] = 1
    record = _fit("Fitting", weights, counted._pairs, method, run)
    return run.result(corpus, method, Dense(values.sum(axis=0) / np.float32(scale)), record)


def _fit(title: str, weights: Weights, pairs: Pairs, method: GloVe, run: Run) -> dict[str, Any]:
    size = min(max(pairs.size // (BLOCKS_PER_THREAD * run.threads), SMALLEST_BLOCK), LARGEST_BLOCK)
    schedule = Schedule(pairs.size, size, method.epochs or 1, method.learning_rate, run.seed, pairs.cuts(size))

    def worker() -> Callable[[Block], tuple[float, int]]:
        buffer = aligned_zeros(2, size)
        return lambda block: (
            fit_pairs(weights, pairs.read(block.start, block.stop), method, buffer),
            block.stop - block.start,
        )

    workers = [worker() for _ in range(run.threads)]
    fit_pairs(weights, pairs.read(0, 0), method, aligned_zeros(2, size))  # compiles here, where Ctrl-C is heard
    history = History(schedule, _untrained_loss(pairs, schedule, method), "pairs", hopeless=1e9)
    with progress_bar(title, schedule.size * schedule.epochs, run.progress) as report:
        run_blocks(workers, schedule.blocks(), history.record, lambda: report(history.done, history.note()))
    return {"pairs": pairs.size, **history.finish(weights.matrix, weights.biases)}


def _untrained_loss(pairs: Pairs, schedule: Schedule, method: GloVe) -> float:
    """From some of the blocks. The 1 leaves room for counts of about 1, which zeros fit already."""
    blocks = [block for block, _ in zip(schedule.blocks(), range(32), strict=False)]
    counts = np.concatenate([pairs.read(block.start, block.stop)[:, COUNT] for block in blocks]).view(np.float32)
    return float(
        np.mean(np.minimum(counts / method.x_max, 1, dtype=float) ** method.alpha * (np.log(counts) ** 2 + 1)) / 2
    )


def fit_pairs(weights: Weights, records: Int32s, method: GloVe, buffer: Float32s) -> float:
    """A step for each pair in turn. Returns the summed loss."""
    return _fit_pairs(
        weights, records, records.view(np.float32), math.log(method.x_max), method.alpha, method.learning_rate, buffer
    )


@kernel
def _fit_pairs(
    weights: Weights, records: Int32s, counts: Float32s, log_x_max: float, alpha: float, rate: float, buffer: Float32s
) -> float:
    logs, shares = address(buffer, 0), address(buffer, 1)
    for i in range(len(records)):
        logs[i] = counts[i, COUNT]
    for i in range(0, len(records), LANES):
        store(logs, i, logarithm(load(logs, i)))
        store(shares, i, exp_of_minus(maximum(log_x_max - load(logs, i), 0.0) * alpha))

    matrix, biases, words, loss = weights.matrix, weights.biases, len(weights.biases) // 2, 0.0
    width = width_of(matrix, weights.vectors)
    for i in range(len(records)):
        upcoming = address(records, min(i + AHEAD, len(records) - 1))
        prefetch_row(address(matrix, 2 * (words + upcoming[CONTEXT])), 2 * width)
        word, context = np.uint64(records[i, WORD]), np.uint64(words + records[i, CONTEXT])
        first, second = address(matrix, word + word), address(matrix, context + context)
        products = zeros(first)
        for d in range(0, width, LANES):
            products += load(first, d) * load(second, d)
        error = total(products) + (biases[word, VALUE] + biases[context, VALUE] - logs[i])
        slope = shares[i] * error
        loss += slope * error
        step = slope * np.float32(rate)
        for d in range(0, width, LANES):
            a, b = load(first, d), load(second, d)
            _descend(first, d, width, a, b * step)
            _descend(second, d, width, b, a * step)
        _descend_bias(address(biases, word), slope)
        _descend_bias(address(biases, context), slope)
    return loss / 2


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
