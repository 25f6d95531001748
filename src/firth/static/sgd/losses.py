"""The four ways to score how well an input vector `v` predicts a centre word `w` with output vector `u[w]`.

softmax       -log(exp(u[w]·v) / Σ exp(u[x]·v)), over all words x
hierarchical  -Σ log σ(±u[n]·v), over the nodes n of w's Huffman path (Morin and Bengio 2005)
negative      -log σ(u[w]·v) - Σ log σ(-u[x]·v), over k noise words x (Mikolov et al. 2013)
nce           the same, with each score raised by log p(x) - log(k · noise(x)) (Gutmann and Hyvärinen 2010).
              The bias log p(x), the word's own frequency, makes the model start out normalised.

Each is a named tuple of one thread's arrays. `span` is as long as the number of windows in a step; being a
tuple, its length is known to the compiler.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Float64s, Int32s, Int64s
from firth.kernels.bits import highest_bit, set_bits
from firth.kernels.compiler import inline, inline_methods
from firth.kernels.functions import exp_of_minus
from firth.kernels.random import alias_table, draw, weighted_choice
from firth.kernels.rows import ThreadRows, local, padded, prefetch_row
from firth.kernels.simd import (
    LANES,
    TILE,
    Address,
    Floats,
    Tile,
    address,
    largest,
    load,
    load_scores,
    maximum,
    ones_at,
    store,
    tile_of,
    total,
    zeros,
)
from firth.kernels.tiles import TileBatch, descend, logistic_errors, score
from firth.methods.static import Word2Vec
from firth.models.vectors.output_layer import OutputLayer
from firth.static.sgd.huffman import huffman_tree
from firth.static.sgd.windows import FIRST, LOOK_AHEAD, WindowPlan

NOISE_LAG = 16  # steps
FULL_TILE, HALF_TILE = tuple(range(TILE)), tuple(range(TILE // 2))


@inline_methods
class SampledLoss(NamedTuple):
    """Negative sampling and NCE.

    Fetching a row costs more than training it. So one noise word is drawn for each step, and while it is in the
    cache it serves `negatives` steps. They are `NOISE_LAG` apart: sharing among close neighbours costs quality.
    Without such sharing, every step has noise words of its own.
    """

    span: tuple[int, ...]
    outputs: ThreadRows
    tile: tuple[int, ...]
    negatives: int
    shares_noise: bool
    noise: Int32s
    word_offsets: Float32s  # empty for negative sampling
    meetings: Float32s  # for each tile, as `logistic_errors` takes them
    drawn: Int32s
    targets: Int32s  # for each step, the rows of its centre words and then its noise words
    offsets: Float32s  # what is added to their scores

    def prepare(self, plan: WindowPlan, steps: int, key: int) -> None:
        draws, lag = (1, NOISE_LAG) if self.shares_noise else (self.negatives, 1)
        for at in range(steps * draws + self.negatives * lag):
            self.drawn[at] = weighted_choice(self.noise, draw(key, at))
        for step in range(steps):
            centres, noise = address(plan.words, plan.steps[step, FIRST]), address(self.drawn, step * draws)
            for i in range(len(self.span) + self.negatives):
                word = centres[i] if i < len(self.span) else noise[(i - len(self.span)) * lag]
                self.targets[step, i] = local(self.outputs, word)
                if len(self.word_offsets):
                    self.offsets[step, i] = self.word_offsets[word]

    def learn(self, batch: TileBatch, plan: WindowPlan, step: int, rate: float) -> Floats:
        matrix, upcoming = self.outputs.matrix, address(self.targets, step + LOOK_AHEAD // 2)
        for i in range(len(self.span) + (0 if self.shares_noise else self.negatives - 1)):
            prefetch_row(address(matrix, upcoming[i]), batch.width)
        losses, centres = ones_at(0), ones_at((1 << len(self.span)) - 1)
        for part in range(len(self.meetings)):
            tile = tile_of(matrix, address(self.targets, step), part * len(self.tile), self.tile)
            offsets = load_scores(address(self.offsets, step if len(self.word_offsets) else 0), part * len(self.tile))
            score(batch, tile, 0)
            losses += logistic_errors(batch, offsets, centres, address(self.meetings, part), rate)
            descend(batch, tile, 0)
            centres = ones_at(0)
        prefetch_row(address(matrix, upcoming[len(self.span) + self.negatives - 1]), batch.width)
        return losses


@inline_methods
class HierarchicalLoss(NamedTuple):
    span: tuple[int, ...]
    outputs: ThreadRows
    paths: Int32s
    codes: Int64s
    meetings: Float32s  # for each number of nodes in a tile, as `logistic_errors` takes them
    targets: Int32s  # for each step, the rows of its centre word's path
    turns: Int64s  # and that word's code

    def prepare(self, plan: WindowPlan, steps: int, key: int) -> None:
        for step in range(steps):
            word = plan.words[plan.steps[step, FIRST]]
            self.turns[step] = self.codes[word]
            path, targets = address(self.paths, word), address(self.targets, step)
            for depth in range(self.paths.shape[1]):
                targets[depth] = local(self.outputs, path[depth])

    def learn(self, batch: TileBatch, plan: WindowPlan, step: int, rate: float) -> Floats:
        losses, matrix, code = ones_at(0), self.outputs.matrix, self.turns[step]
        path, depth = address(self.targets, step), highest_bit(code)
        # Nodes near the root are in the cache already. The rest of the next path is fetched a little at a time.
        next_path, ahead = address(self.targets, step + 1), highest_bit(self.turns[step + 1])
        for at in range(0, depth, TILE):
            for _ in range(3):
                ahead = max(ahead - 1, 0)
                prefetch_row(address(matrix, next_path[ahead]), batch.width)
            turns, meetings = ones_at(code >> at), address(self.meetings, min(depth - at, TILE))
            if depth - at > len(HALF_TILE):
                losses += _decide(batch, tile_of(matrix, path, at, FULL_TILE), turns, meetings, rate)
            else:
                losses += _decide(batch, tile_of(matrix, path, at, HALF_TILE), turns, meetings, rate)
        return losses


@inline
def _decide(batch: TileBatch, nodes: Tile, turns: Floats, meetings: Address, rate: float) -> Floats:
    score(batch, nodes, 0)
    losses = logistic_errors(batch, ones_at(0), turns, meetings, rate)
    descend(batch, nodes, 0)
    return losses


@inline_methods
class SoftmaxLoss(NamedTuple):
    span: tuple[int, ...]
    outputs: ThreadRows
    words: int
    targets: Int32s  # the row of every word, padded

    def prepare(self, plan: WindowPlan, steps: int, key: int) -> None:
        for word in range(self.words):
            self.targets[word] = local(self.outputs, word)

    def learn(self, batch: TileBatch, plan: WindowPlan, step: int, rate: float) -> Floats:
        matrix, rows, errors = self.outputs.matrix, address(self.targets, 0), batch.errors
        for at in range(0, self.words, TILE):
            score(batch, tile_of(matrix, rows, at, FULL_TILE), at)
        loss = 0.0
        for i in range(batch.size):
            loss += self.softmax_errors(
                errors, i, batch.examples[i], address(plan.words, plan.steps[step, FIRST]), rate
            )
        for at in range(0, self.words, TILE):
            descend(batch, tile_of(matrix, rows, at, FULL_TILE), at)
        return ones_at(1) * loss

    def softmax_errors(self, errors: Float32s, i: int, windows: int, centres: Int32s, rate: float) -> float:
        """Turn input `i`'s scores into its errors for the centres of its windows, and return its loss."""
        row, width, loss = address(errors, i), errors.shape[1], 0.0
        for padding in range(self.words, width):
            errors[i, padding] = -np.inf
        for window in range(TILE):
            if windows >> window & 1:
                loss -= errors[i, centres[window]]
        peaks, sums = load(row, 0), zeros(row)
        for d in range(0, width, LANES):
            peaks = maximum(peaks, load(row, d))
        peak = largest(peaks)
        for d in range(0, width, LANES):
            store(row, d, exp_of_minus(peak - load(row, d)))
            sums += load(row, d)
        for d in range(0, width, LANES):
            store(row, d, load(row, d) * (-rate * set_bits(windows) / total(sums)))
        for window in range(TILE):
            if windows >> window & 1:
                errors[i, centres[window]] += rate
        return float(loss + set_bits(windows) * (peak + math.log(total(sums))))


ThreadLoss = SampledLoss | HierarchicalLoss | SoftmaxLoss


@dataclass(frozen=True)
class Objective:
    """A loss set up for one vocabulary."""

    for_thread: Callable[[ThreadRows, int], ThreadLoss]  # from a thread's output rows and the size of a block
    output_layer: Callable[[Float32s], OutputLayer]  # from the trained output rows
    outputs_per_pair: float
    untrained_loss: float
    error_columns: int = TILE


def objective(method: Word2Vec, counts: Int64s, kept_counts: Float64s) -> Objective:
    """`kept_counts` are the counts that subsampling leaves, on average."""
    frequencies = kept_counts / kept_counts.sum()
    if method.loss == "hierarchical":
        return _hierarchical(frequencies)
    if method.loss == "softmax":
        return _softmax(len(counts))
    noise = counts**method.noise_exponent
    # Two skip-gram windows have most inputs in common, so one step serves both.
    span = 2 if method.shares_noise and not method.averages_window else 1
    return _sampled(span, method, noise / noise.sum(), frequencies)


def _sampled(span: int, method: Word2Vec, noise: Float64s, frequencies: Float64s) -> Objective:
    negatives, contrastive, shared = method.negatives, method.loss == "nce", method.shares_noise
    # At its optimum negative sampling has p(w | v) proportional to noise(w) * exp(u[w]·v).
    bias = np.log(frequencies if contrastive else noise).astype(np.float32)
    offsets = (bias - np.log(negatives * noise)).astype(np.float32) if contrastive else np.zeros(0, np.float32)
    tiles = math.ceil((span + negatives) / TILE)
    tile, table = tuple(range(math.ceil((span + negatives) / tiles))), alias_table(noise)
    meetings = np.zeros((tiles, 1 << span, TILE), np.float32)
    for windows in range(1 << span):
        for target in range(span + negatives):
            part, column = divmod(target, len(tile))
            meetings[part, windows, column] = windows >> target & 1 if target < span else windows.bit_count()

    def for_thread(outputs: ThreadRows, block: int) -> SampledLoss:
        shape = block + LOOK_AHEAD, tiles * TILE
        drawn = np.zeros(block * (1 if shared else negatives) + negatives * NOISE_LAG, np.int32)
        buffers = drawn, np.full(shape, local(outputs, 0), np.int32), np.zeros(shape, np.float32)
        return SampledLoss(FULL_TILE[:span], outputs, tile, negatives, shared, table, offsets, meetings, *buffers)

    return Objective(
        for_thread, lambda rows: OutputLayer(rows, bias=bias), 1 + negatives, (1 + negatives) * math.log(2)
    )


def _hierarchical(frequencies: Float64s) -> Objective:
    tree = huffman_tree(frequencies)
    meetings = np.tri(TILE + 1, TILE, -1, np.float32)[:, None].repeat(2, axis=1)
    depth = float(frequencies @ np.floor(np.log2(tree.codes)))

    def for_thread(outputs: ThreadRows, block: int) -> HierarchicalLoss:
        targets = np.zeros((block + LOOK_AHEAD, tree.paths.shape[1]), np.int32)
        return HierarchicalLoss(
            (0,), outputs, tree.paths, tree.codes, meetings, targets, np.ones(len(targets), np.int64)
        )

    return Objective(for_thread, lambda rows: OutputLayer(rows, branches=tree.branches), depth, depth * math.log(2))


def _softmax(words: int) -> Objective:
    def for_thread(outputs: ThreadRows, block: int) -> SoftmaxLoss:
        return SoftmaxLoss(FULL_TILE, outputs, words, np.full(words + 2 * TILE, local(outputs, 0), np.int32))

    return Objective(for_thread, OutputLayer, words, math.log(words), error_columns=padded(words))
