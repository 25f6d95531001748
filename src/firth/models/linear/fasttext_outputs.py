"""The output side of a supervised fastText model: from a text's mean to its labels' probabilities."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Float32s, Int64s
from firth.formats.fasttext import LossCode
from firth.models.linear.linear_parts import sigmoid, softmax

# fastText reads its sigmoid from a table.
_SIGMOID_LIMIT = 8
_SIGMOID_STEPS = 32  # to each unit


@dataclass(frozen=True)
class FastTextOutputs:
    loss: int  # a `LossCode`
    counts: Int64s  # of the labels, the commonest first
    rows: Float32s

    def probabilities(self, means: Float32s) -> Float32s:
        scores = means @ self.rows.T
        if self.loss == LossCode.SOFTMAX:
            return softmax(scores)
        if self.loss == LossCode.HIERARCHICAL:
            of_right_turns = -np.logaddexp(0, -scores)
            of_left_turns = of_right_turns - scores
            return np.exp(of_right_turns @ (self._turns > 0).T + of_left_turns @ (self._turns < 0).T)
        tabled = sigmoid((np.floor(scores * _SIGMOID_STEPS) / _SIGMOID_STEPS).astype(np.float32))
        return np.where(abs(scores) > _SIGMOID_LIMIT, scores > 0, tabled)

    def direction(self, label: int) -> Float32s:
        """Along which a mean makes that label likelier."""
        if self.loss == LossCode.SOFTMAX:
            return self.rows[label] - self.rows.mean(axis=0)
        if self.loss == LossCode.HIERARCHICAL:
            return (self._turns[[label]] @ self.rows)[0]
        return self.rows[label]

    @cached_property
    def _turns(self) -> csr_array:
        """Labels by branches of the Huffman tree: 1 where a label's path turns right, and -1 where it turns left."""
        leaves = deque((count, [label]) for label, count in reversed(list(enumerate(self.counts.tolist()))))
        subtrees: deque[tuple[int, list[int]]] = deque()

        def rarest() -> tuple[int, list[int]]:
            """In a tie fastText takes the subtree."""
            takes_leaf = not subtrees or (leaves and leaves[0][0] < subtrees[0][0])
            return (leaves if takes_leaf else subtrees).popleft()

        turns: list[int] = []
        labels: list[int] = []
        branches: list[int] = []
        for branch in range(len(self.counts) - 1):
            left_count, left = rarest()
            right_count, right = rarest()
            subtrees.append((left_count + right_count, left + right))
            turns += [-1] * len(left) + [1] * len(right)
            labels += left + right
            branches += [branch] * (len(left) + len(right))
        return csr_array((turns, (labels, branches)), shape=(len(self.counts), len(self.rows)), dtype=np.float32)
