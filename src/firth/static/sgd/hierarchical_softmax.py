"""Hierarchical softmax: predict each turn on the centre word's path in a Huffman tree. `losses.py` has the formula."""

import math
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Float64s, Int32s, Int64s
from firth.kernels.compiler import inline_methods
from firth.kernels.rows import prefetch_row
from firth.kernels.shared_rows import ThreadRows, local_row
from firth.kernels.simd import TILE, Floats, address, ones_at, tile_of, zero_scores
from firth.kernels.tiles import FULL_TILE, HALF_TILE, TileBatch, logistic_step
from firth.models.vectors.output_layer import OutputLayer
from firth.static.sgd.huffman import EMPTY_CODE, code_length, huffman_tree, turns_from
from firth.static.sgd.windows import FIRST, LOOK_AHEAD, WindowPlan

PREFETCHES_PER_TILE = 3  # rows


@inline_methods
class HierarchicalLoss(NamedTuple):
    """The targets of a step are the inner nodes on the path to its centre word."""

    span: tuple[int, ...]
    outputs: ThreadRows
    paths: Int32s
    codes: Int64s
    meetings: Float32s  # for each number of nodes in a tile, as `logistic_step` takes them
    targets: Int32s  # for each step, the rows of its targets
    step_codes: Int64s  # and the code of its centre word

    def prepare(self, plan: WindowPlan, steps: int, key: int) -> None:
        for step in range(steps):
            word = plan.words[plan.steps[step, FIRST]]
            self.step_codes[step] = self.codes[word]
            path = address(self.paths, word)
            targets = address(self.targets, step)
            for depth in range(self.paths.shape[1]):
                targets[depth] = local_row(self.outputs, path[depth])

    def learn(self, batch: TileBatch, plan: WindowPlan, step: int, rate: float) -> Floats:
        matrix = self.outputs.matrix
        code = self.step_codes[step]
        path = address(self.targets, step)
        depth = code_length(code)
        next_path = address(self.targets, step + 1)
        unfetched = code_length(self.step_codes[step + 1])
        losses = zero_scores()
        for at in range(0, depth, TILE):
            # Nodes near the root are in the cache already. The next path is fetched from its end, a little at a time.
            for _ in range(PREFETCHES_PER_TILE):
                unfetched = max(unfetched - 1, 0)
                prefetch_row(address(matrix, next_path[unfetched]), batch.width)

            labels = ones_at(turns_from(code, at))
            meetings = address(self.meetings, min(depth - at, TILE))
            if depth - at > len(HALF_TILE):
                full = tile_of(matrix, path, at, FULL_TILE)
                losses += logistic_step(batch, full, labels, zero_scores(), meetings, rate)
            else:
                half = tile_of(matrix, path, at, HALF_TILE)
                losses += logistic_step(batch, half, labels, zero_scores(), meetings, rate)
        return losses


class HierarchicalSoftmax:
    error_columns = TILE

    def __init__(self, frequencies: Float64s) -> None:
        self._tree = huffman_tree(frequencies)
        depths = np.floor(np.log2(self._tree.codes))
        self.outputs_per_pair = float(frequencies @ depths)
        self.untrained_loss = self.outputs_per_pair * math.log(2)

        # An input meets each node of a tile once, and not the padding. With one window in a step there are two masks.
        self._meetings = np.zeros((TILE + 1, 2, TILE), np.float32)
        for nodes in range(TILE + 1):
            self._meetings[nodes, :, :nodes] = 1

    def for_thread(self, outputs: ThreadRows, block_size: int) -> HierarchicalLoss:
        steps = block_size + LOOK_AHEAD
        return HierarchicalLoss(
            span=(0,),
            outputs=outputs,
            paths=self._tree.paths,
            codes=self._tree.codes,
            meetings=self._meetings,
            targets=np.zeros((steps, self._tree.paths.shape[1]), np.int32),
            step_codes=np.full(steps, EMPTY_CODE, np.int64),
        )

    def output_layer(self, weights: Float32s) -> OutputLayer:
        return OutputLayer(weights, branches=self._tree.branches)
