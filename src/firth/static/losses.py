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

from firth.arrays import Float32s, Float64s, Int32s, Int64s
from firth.kernels.bits import highest_bit, set_bits
from firth.kernels.compiler import inline_methods
from firth.kernels.functions import exp_of_minus
from firth.kernels.random import alias_table, draw, weighted_choice
from firth.kernels.rows import ThreadRows, local, padded
from firth.kernels.simd import (
    LANES,
    TILE,
    Floats,
    address,
    largest,
    load,
    load_twice,
    maximum,
    ones_at,
    store,
    store_halves,
    tile_of,
    total,
    zeros,
)
from firth.kernels.tiles import Batch, descend, logistic_errors, pair_scores
from firth.methods import Word2Vec
from firth.static.huffman import huffman_tree
from firth.static.windows import FIRST, LOOK_AHEAD, Plan
from firth.vectors.output_layer import OutputLayer

NOISE_EXPONENT = 0.75
FULL_TILE, HALF_TILE = tuple(range(TILE)), tuple(range(TILE // 2))


@inline_methods
class SampledLoss(NamedTuple):
    """Negative sampling and NCE. Two neighbouring windows share one draw of noise words."""

    span: tuple[int, ...]
    outputs: ThreadRows
    tile: tuple[int, ...]
    negatives: int
    noise: Int32s
    word_offsets: Float32s  # empty for negative sampling
    targets: Int32s  # for each step, the rows of its two centre words and then its noise words
    offsets: Float32s  # what is added to their scores

    def prepare(self, plan: Plan, steps: int, key: int) -> None:
        for step in range(steps):
            for i in range(2 + self.negatives):
                if i < 2:
                    word = plan.words[plan.steps[step, FIRST] + i]
                else:
                    word = weighted_choice(self.noise, draw(key, step * self.negatives + i))
                self.targets[step, i] = local(self.outputs, word)
                if len(self.word_offsets):
                    self.offsets[step, i] = self.word_offsets[word]

    def learn(self, batch: Batch, plan: Plan, step: int, rate: float) -> Floats:
        losses, matrix, centres = ones_at(0), self.outputs.matrix, 0b11
        for at in range(0, 2 + self.negatives, len(self.tile)):
            tile = tile_of(matrix, address(self.targets, step), at, self.tile)
            used = (1 << min(2 + self.negatives - at, len(self.tile))) - 1
            scored = used & ~(centres & 0b10), used & ~(centres & 0b01)
            offsets = load_twice(address(self.offsets, step), at)
            losses += logistic_errors(batch, tile, 0, offsets, centres, scored, rate)
            descend(batch, tile, 0, tile_of(matrix, address(self.targets, step + 1), at, self.tile))
            centres = 0
        return losses


@inline_methods
class HierarchicalLoss(NamedTuple):
    span: tuple[int, ...]
    outputs: ThreadRows
    paths: Int32s
    codes: Int64s
    targets: Int32s  # for each step, the rows of its centre word's path
    turns: Int64s  # and that word's code

    def prepare(self, plan: Plan, steps: int, key: int) -> None:
        for step in range(steps):
            word = plan.words[plan.steps[step, FIRST]]
            self.turns[step] = self.codes[word]
            for depth in range(self.paths.shape[1]):
                self.targets[step, depth] = local(self.outputs, self.paths[word, depth])

    def learn(self, batch: Batch, plan: Plan, step: int, rate: float) -> Floats:
        losses, matrix, code = ones_at(0), self.outputs.matrix, self.turns[step]
        path, depth = address(self.targets, step), highest_bit(code)
        # Nodes near the root are in the cache already, so only the end of the next path is prefetched.
        next_path, ahead = address(self.targets, step + 1), highest_bit(self.turns[step + 1])
        for at in range(0, depth, TILE):
            labels, scored = code >> at & (1 << TILE) - 1, ((1 << min(depth - at, TILE)) - 1, 0)
            ahead = max(ahead - TILE // 2, 0)
            upcoming = tile_of(matrix, next_path, ahead, HALF_TILE)
            if depth - at > TILE // 2:
                tile = tile_of(matrix, path, at, FULL_TILE)
                losses += logistic_errors(batch, tile, 0, ones_at(0), labels, scored, rate)
                descend(batch, tile, 0, upcoming)
            else:
                half = tile_of(matrix, path, at, HALF_TILE)
                losses += logistic_errors(batch, half, 0, ones_at(0), labels, scored, rate)
                descend(batch, half, 0, upcoming)
        return losses


@inline_methods
class SoftmaxLoss(NamedTuple):
    span: tuple[int, ...]
    outputs: ThreadRows
    words: int
    targets: Int32s  # the row of every word, padded

    def prepare(self, plan: Plan, steps: int, key: int) -> None:
        for word in range(self.words):
            self.targets[word] = local(self.outputs, word)

    def learn(self, batch: Batch, plan: Plan, step: int, rate: float) -> Floats:
        matrix, rows, errors = self.outputs.matrix, address(self.targets, 0), batch.errors
        for at in range(0, self.words, TILE):
            tile = tile_of(matrix, rows, at, FULL_TILE)
            for i in range(0, batch.size, 2):
                store_halves(address(errors, i), address(errors, i + 1), at, pair_scores(batch, i, tile))
        loss = 0.0
        for i in range(batch.size):
            loss += self.softmax_errors(
                errors, i, batch.examples[i], address(plan.words, plan.steps[step, FIRST]), rate
            )
        for at in range(0, self.words, TILE):
            descend(batch, tile_of(matrix, rows, at, FULL_TILE), at, tile_of(matrix, rows, at + TILE, FULL_TILE))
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
    noise = counts**NOISE_EXPONENT
    return _sampled(method.negatives, noise / noise.sum(), frequencies, method.loss == "nce")


def _sampled(negatives: int, noise: Float64s, frequencies: Float64s, contrastive: bool) -> Objective:
    # At its optimum negative sampling has p(w | v) proportional to noise(w) * exp(u[w]·v).
    bias = np.log(frequencies if contrastive else noise).astype(np.float32)
    offsets = (bias - np.log(negatives * noise)).astype(np.float32) if contrastive else np.zeros(0, np.float32)
    tiles = math.ceil((2 + negatives) / TILE)
    tile, table = tuple(range(math.ceil((2 + negatives) / tiles))), alias_table(noise)

    def for_thread(outputs: ThreadRows, block: int) -> SampledLoss:
        shape = block + LOOK_AHEAD, tiles * TILE
        targets = np.full(shape, local(outputs, 0), np.int32)
        return SampledLoss((0, 1), outputs, tile, negatives, table, offsets, targets, np.zeros(shape, np.float32))

    return Objective(
        for_thread, lambda rows: OutputLayer(rows, bias=bias), 1 + negatives, (1 + negatives) * math.log(2)
    )


def _hierarchical(frequencies: Float64s) -> Objective:
    tree = huffman_tree(frequencies)
    depth = float(frequencies @ np.floor(np.log2(tree.codes)))

    def for_thread(outputs: ThreadRows, block: int) -> HierarchicalLoss:
        targets = np.zeros((block + LOOK_AHEAD, tree.paths.shape[1]), np.int32)
        return HierarchicalLoss((0,), outputs, tree.paths, tree.codes, targets, np.ones(len(targets), np.int64))

    return Objective(for_thread, lambda rows: OutputLayer(rows, branches=tree.branches), depth, depth * math.log(2))


def _softmax(words: int) -> Objective:
    def for_thread(outputs: ThreadRows, block: int) -> SoftmaxLoss:
        return SoftmaxLoss(FULL_TILE, outputs, words, np.full(words + 2 * TILE, local(outputs, 0), np.int32))

    return Objective(for_thread, OutputLayer, words, math.log(words), error_columns=padded(words))
