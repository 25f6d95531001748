"""Hierarchical softmax: predict each turn on the centre word's path in a Huffman tree. `losses.py` has the formula."""

import math
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Float64s, Int32s, Int64s
from firth.kernels.addresses import address, prefetch_to_read, shifted, tile_of
from firth.kernels.bits import greater, lesser
from firth.kernels.compiler import inline_methods
from firth.kernels.shared_rows import ThreadRows, local_row
from firth.kernels.simd import TILE, Floats, ones_at, zero_scores, zeros
from firth.kernels.tiles import FULL_TILE, HALF_TILE, StepInputs, Targets
from firth.models.vectors.output_layer import OutputLayer
from firth.static.sgd.huffman import EMPTY_CODE, code_length, huffman_tree, turns_from
from firth.static.sgd.windows import LOOK_AHEAD

PATHS_AHEAD = LOOK_AHEAD  # words


@inline_methods
class HierarchicalLoss(NamedTuple):
    """The targets of a step are the inner nodes on the path to its centre word."""

    outputs: ThreadRows
    paths: Int32s
    codes: Int64s
    meetings: Float32s  # for each number of nodes in a tile, as `Targets` has them
    rows: Int32s  # for each position of the plan, the rows of its word's path
    code_at: Int64s  # and that word's code

    def prepare(self, words: Int32s, positions: int, key: int) -> None:
        for position in range(positions):
            upcoming = words[lesser(position + PATHS_AHEAD, positions - 1)]
            prefetch_to_read(address(self.codes, upcoming), 0)
            prefetch_to_read(address(self.paths, upcoming), 0)
            prefetch_to_read(address(self.paths, upcoming + 1), -1)

            word = words[position]
            self.code_at[position] = self.codes[word]
            path = address(self.paths, word)
            rows = address(self.rows, position)
            for depth in range(self.paths.shape[1]):
                rows[depth] = local_row(self.outputs, path[depth])

    def learn(self, inputs: StepInputs, centre: int, upcoming: int, rate: float) -> Floats:
        matrix = self.outputs.matrix
        code = self.code_at[centre]
        depth = code_length(code)
        unfetched = code_length(self.code_at[upcoming])
        losses = zeros(centre)
        for at in range(0, depth, TILE):
            # Nodes near the root are in the cache already, so the upcoming path is fetched from its end.
            unfetched = greater(unfetched - len(HALF_TILE), 0)
            wanted = tile_of(matrix, shifted(address(self.rows, upcoming), unfetched), HALF_TILE)

            nodes = shifted(address(self.rows, centre), at)
            labels = ones_at(turns_from(code, at))
            meetings = address(self.meetings, lesser(depth - at, TILE))
            if depth - at > len(HALF_TILE):
                full = Targets(tile_of(matrix, nodes, FULL_TILE), at // TILE, labels, zero_scores(), meetings, wanted)
                losses += inputs.logistic_step(full, rate)
            else:
                half = Targets(tile_of(matrix, nodes, HALF_TILE), at // TILE, labels, zero_scores(), meetings, wanted)
                losses += inputs.logistic_step(half, rate)
        return losses


class HierarchicalSoftmax:
    span = 1

    def __init__(self, frequencies: Float64s) -> None:
        self._tree = huffman_tree(frequencies)
        depths = np.floor(np.log2(self._tree.codes))
        self.outputs_per_pair = float(frequencies @ depths)
        self.error_columns = self._tree.paths.shape[1]
        self.untrained_loss = self.outputs_per_pair * math.log(2)

        # An input meets each node of a tile once, and not the padding. With one window in a step there are two masks.
        self._meetings = np.zeros((TILE + 1, 2, TILE), np.float32)
        for nodes in range(TILE + 1):
            self._meetings[nodes, :, :nodes] = 1

    def for_thread(self, outputs: ThreadRows, positions: int) -> HierarchicalLoss:
        return HierarchicalLoss(
            outputs=outputs,
            paths=self._tree.paths,
            codes=self._tree.codes,
            meetings=self._meetings,
            rows=np.zeros((positions, self._tree.paths.shape[1]), np.int32),
            code_at=np.full(positions, EMPTY_CODE, np.int64),
        )

    def output_layer(self, weights: Float32s) -> OutputLayer:
        return OutputLayer(weights, branches=self._tree.branches)
