"""The Huffman tree of hierarchical softmax. Frequent words get short paths."""

import math
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float64s, Int32s, Int64s
from firth.kernels.bits import highest_bit, lesser, push_bit
from firth.kernels.compiler import inline, kernel
from firth.kernels.simd import TILE

EMPTY_CODE = 1  # a code's highest bit only marks its length


class HuffmanTree(NamedTuple):
    """Inner nodes are numbered from the root, so by falling weight. The words follow them."""

    branches: Int32s  # for each inner node and word, its parent and the turn that leads from there to it
    paths: Int32s  # for each word, the inner nodes from the root down, padded with 0 to whole tiles
    codes: Int64s  # for each word, the turn at each of those nodes, from the lowest bit up


@inline
def code_length(code: int) -> int:
    return highest_bit(code)


@inline
def turns_from(code: int, depth: int) -> int:
    """The turns of a code from this depth on, as bits."""
    return code >> depth


@inline
def _branch(parent: int, turn: int) -> int:
    return 2 * parent + turn


@inline
def _parent_of(branch: int) -> int:
    return branch >> 1


@inline
def _turn_of(branch: int) -> int:
    return branch & 1


def huffman_tree(weights: Float64s) -> HuffmanTree:
    words = len(weights)
    node_weights = np.concatenate([np.zeros(words - 1), weights])
    branches = np.zeros(len(node_weights), np.int32)
    depths = np.zeros(len(node_weights), np.int32)
    _join_lightest(node_weights, np.argsort(weights, kind="stable"), branches, depths)

    columns = math.ceil(max(depths.max(), 1) / TILE) * TILE
    tree = HuffmanTree(branches, paths=np.zeros((words, columns), np.int32), codes=np.zeros(words, np.int64))
    _trace_paths(tree, depths)
    return tree


@kernel
def _join_lightest(weights: Float64s, lightest_first: Int64s, branches: Int32s, depths: Int32s) -> None:
    """Fill `branches` and `depths`. Inner nodes are made in order of weight, so two queues do the work of a heap."""
    words = len(lightest_first)
    inner_nodes = words - 1
    words_taken = 0
    next_inner = inner_nodes - 1
    for parent in range(inner_nodes - 1, -1, -1):
        for turn in range(2):
            next_word = inner_nodes + lightest_first[lesser(words_taken, words - 1)]
            inner_is_lighter = next_inner > parent and weights[next_inner] < weights[next_word]
            if words_taken == words or inner_is_lighter:
                child = next_inner
                next_inner -= 1
            else:
                child = next_word
                words_taken += 1
            weights[parent] += weights[child]
            branches[child] = _branch(parent, turn)
    for node in range(1, len(branches)):
        depths[node] = depths[_parent_of(branches[node])] + 1


@kernel
def _trace_paths(tree: HuffmanTree, depths: Int32s) -> None:
    """Fill `paths` and `codes`, by climbing from each word to the root."""
    words = len(tree.codes)
    for word in range(words):
        node = words - 1 + word
        code = EMPTY_CODE
        for depth in range(depths[node] - 1, -1, -1):
            code = push_bit(code, _turn_of(tree.branches[node]))
            node = _parent_of(tree.branches[node])
            tree.paths[word, depth] = node
        tree.codes[word] = code
