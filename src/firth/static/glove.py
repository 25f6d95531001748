"""GloVe (Pennington, Socher and Manning 2014, "GloVe: Global Vectors for Word Representation").

For each pair of a word `w` and a context `c` that were counted `x` times together, AdaGrad lowers

    ½ · min(1, x / x_max)^alpha · (word[w] · context[c] + bias[w] + context_bias[c] - log x)²

The result is `word + context`. AdaGrad is as in Stanford's code: a step `u` adds `(u / r)²` to a sum that starts at 1,
where `r` is 1 / √sum, and biases have a learning rate of 1. Each weight keeps `r` in place of the sum. Its update
is then `r / √(1 + u²)`, or `r · (1 - u² / 2)` for the small steps of vectors, with no root and no division.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int32s
from firth.base.errors import option
from firth.data.corpus.indexed import IndexedText
from firth.kernels.compiler import inline, kernel
from firth.kernels.functions import exp_of_minus, logarithm
from firth.kernels.rows import SharedTable, aligned_zeros, compiled_width, padded, prefetch_row, width_of
from firth.kernels.simd import LANES, Address, Floats, address, load, maximum, store, total, zeros
from firth.methods.static import GloVe
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, in_blocks
from firth.runtime.machine import require_memory
from firth.static.counts.counted_pairs import CONTEXT, COUNT, WORD, Pairs
from firth.static.distributed.rounds import Cadence, Worker
from firth.static.sgd import loop
from firth.static.sgd.block_schedule import BlockSchedule, History
from firth.static.training.static_run import StaticRun

LARGEST_BLOCK, SMALLEST_BLOCK = 16_384, 64  # pairs
BLOCKS_PER_THREAD = 32
AHEAD = 4  # pairs
CADENCE = Cadence(round=128 * LARGEST_BLOCK, spread=512, allowance=0)
USUAL_NORM = 5.0  # of a trained vector
VALUE, RATE = range(2)


class Weights(NamedTuple):
    """The words, and then the contexts. Each has a row of values, and after it a row of their AdaGrad rates."""

    matrix: Float32s
    biases: Float32s
    vectors: tuple[tuple[()], ...]  # see `compiled_width`

    @staticmethod
    def random(words: int, dim: int, seed: int, copies: int = 1) -> "Weights":
        """Further copies follow the first, and are filled by the first merge."""
        matrix, biases = aligned_zeros(copies * 4 * words, dim), np.ones((copies * 2 * words, 2), np.float32)
        values, random = matrix[VALUE : 4 * words : 2, :dim], np.random.default_rng(seed)
        for block in in_blocks(2 * words, dim):
            values[block] = (random.random(values[block].shape, np.float32) - 0.5) / dim
        matrix[RATE::2], biases[: 2 * words, VALUE] = 1, (random.random(2 * words) - 0.5) / dim
        return Weights(matrix, biases, compiled_width(matrix))

    def copy(self, number: int, copies: int) -> "Weights":
        return Weights(np.split(self.matrix, copies)[number], np.split(self.biases, copies)[number], self.vectors)

    def tables(self, copies: int) -> list[SharedTable]:
        rows, parts = len(self.biases) // copies, (self.matrix, self.biases.reshape(-1, 1))
        return [
            SharedTable(part[first:], rows, copies, 2 * rows, rows_per_word=2) for part in parts for first in (0, rows)
        ]


def train(corpus: IndexedText, method: GloVe, run: StaticRun) -> StaticModel:
    words, dim = len(corpus.words), run.dim(method.dim)
    cure = f"Lower {option('dim')} or {option('max_words')}."
    require_memory(
        4 * (2 + 4 * (run.copies + run.merges)) * words * padded(dim), f"Training {words:,} words of dim {dim:,}", cure
    )
    counted = run.counts(corpus, method)
    epochs = method.epochs or min(max(round(40 / math.sqrt(len(corpus.ids) / 1e6)), 15), 100)
    method = replace(method, dim=dim, window=counted.window, epochs=epochs)
    weights, scale = Weights.random(words, dim, run.seed, run.copies), 1.0
    values, rates = (weights.matrix.reshape(run.copies, 2, words, 2, -1)[0, :, :, part, :dim] for part in (VALUE, RATE))
    if run.start:
        earlier = run.start.earlier(corpus.words)
        scale = earlier.scale_to(USUAL_NORM)
        values[:, earlier.has_vector] = earlier.vectors[earlier.has_vector] * (scale / 2)
        rates[:, earlier.rows >= 0] = 0  # until the biases and the new words have found their places
        _fit(loop.WARMING_UP, weights, counted.pairs, replace(method, epochs=1), run)
        rates[:, (earlier.rows >= 0) & ~earlier.frozen] = 1
    record = _fit(loop.TRAINING, weights, counted.pairs, method, run)
    return run.result(corpus, method, Dense(np.divide(summed := values.sum(axis=0), scale, out=summed)), record)


def _fit(stage: str, weights: Weights, pairs: Pairs, method: GloVe, run: StaticRun) -> dict[str, Any]:
    size = run.block_size(min(max(pairs.size // (BLOCKS_PER_THREAD * run.workers), SMALLEST_BLOCK), LARGEST_BLOCK))
    schedule = BlockSchedule(pairs.size, size, method.epochs or 1, method.learning_rate, run.seed, pairs.cuts(size))

    def worker(thread: int) -> Worker:
        own, buffer = weights.copy(thread % run.copies, run.copies), aligned_zeros(2, size)
        return lambda block: (
            fit_pairs(own, pairs.read(block.start, block.stop), method, buffer),
            block.stop - block.start,
        )

    history = History(schedule, _untrained_loss(pairs, schedule, method), "pairs", hopeless=1e9)
    record = loop.fit(stage, history, weights.tables(run.copies), worker, CADENCE, run, pairs.expect)
    return {"pairs": pairs.size, **record}


def _untrained_loss(pairs: Pairs, schedule: BlockSchedule, method: GloVe) -> float:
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
