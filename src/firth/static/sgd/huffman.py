"""The Huffman tree of hierarchical softmax. Frequent words get short paths."""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float64s, Int32s, Int64s
from firth.kernels.compiler import kernel
from firth.kernels.simd import TILE


class HuffmanTree(NamedTuple):
    """Inner nodes are numbered from the root, so by falling weight. The words follow them."""

    branches: Int32s  # for each inner node and word, 2 * its parent + the turn that leads to it
    paths: Int32s  # for each word, the inner nodes from the root down, padded with 0
    codes: Int64s  # for each word, the turn at each of those nodes as bits, under a leading 1


def huffman_tree(weights: Float64s) -> HuffmanTree:
    words = len(weights)
    branches, depths = np.zeros(2 * words - 1, np.int32), np.zeros(2 * words - 1, np.int32)
    _join_lightest(np.concatenate([np.zeros(words - 1), weights]), np.argsort(weights, kind="stable"), branches, depths)
    columns = -(-max(depths.max(), 1) // TILE) * TILE
    tree = HuffmanTree(branches, np.zeros((words, columns), np.int32), np.zeros(words, np.int64))
    _trace_paths(tree, depths)
    return tree


@kernel
def _join_lightest(weights: Float64s, lightest_first: Int64s, branches: Int32s, depths: Int32s) -> None:
    """Inner nodes are made in order of weight, so two queues do the work of a heap."""
    words = len(lightest_first)
    taken, inner = 0, words - 2
    for parent in range(words - 2, -1, -1):
        for turn in range(2):
            child = words - 1 + lightest_first[min(taken, words - 1)]
            if taken == words or (inner > parent and weights[inner] < weights[child]):
                child, inner = inner, inner - 1
            else:
                taken += 1
            weights[parent] += weights[child]
            branches[child] = 2 * parent + turn
    for node in range(1, len(branches)):
        depths[node] = depths[branches[node] >> 1] + 1


@kernel
def _trace_paths(tree: HuffmanTree, depths: Int32s) -> None:
    words = len(tree.codes)
    for word in range(words):
        node, code = words - 1 + word, 1
        for depth in range(depths[node] - 1, -1, -1):
            code = code << 1 | tree.branches[node] & 1
            node = tree.branches[node] >> 1
            tree.paths[word, depth] = node
        tree.codes[word] = code
