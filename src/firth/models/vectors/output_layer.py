"""word2vec's output weights, which turn a context into a probability for every word."""

from dataclasses import dataclass, replace

import numpy as np

from firth.base.arrays import Flags, Float32s, Float64s, Int32s, Int64s
from firth.formats.saving.checksums import verify


@dataclass(frozen=True)
class OutputLayer:
    weights: Float32s
    bias: Float32s | None = None
    branches: Int32s | None = None  # a Huffman tree: for each inner node and then each word, 2 * parent + turn
    rows: Int64s | None = None  # the words that it predicts, if they are not the whole vocabulary in order

    def weights_of(self, rows: Int64s) -> Float32s:
        """The output vectors of these words, for a layer without a tree. Zeros for a word that has none."""
        verify(self.weights)
        own_rows = self.word_rows()
        order = np.argsort(own_rows, kind="stable")
        ranks = own_rows.searchsorted(rows, sorter=order).clip(max=len(own_rows) - 1)
        places = order[ranks]
        has_weights = own_rows[places] == rows
        return self.weights[places] * has_weights[:, None]

    def placed(self, rows: Int64s, earlier: "OutputLayer | None") -> "OutputLayer":
        """This layer for the given rows of a larger vocabulary, with an earlier one's weights for other words."""
        if earlier is None:
            return replace(self, rows=rows)
        others = ~np.isin(earlier.word_rows(), rows)
        bias = None
        if self.bias is not None and earlier.bias is not None:
            bias = np.append(self.bias, earlier.bias[others])
        weights = np.concatenate([self.weights, earlier.weights[others]])
        return OutputLayer(weights, bias, rows=np.append(rows, earlier.word_rows()[others]))

    def among(self, is_kept: Flags) -> "OutputLayer":
        """A layer without a tree, for a vocabulary that keeps only some of its rows."""
        verify(self.weights)
        stays = is_kept[self.word_rows()]
        new_rows = np.cumsum(is_kept) - 1
        bias = None if self.bias is None else self.bias[stays]
        return OutputLayer(self.weights[stays], bias, rows=new_rows[self.word_rows()[stays]])

    def word_rows(self) -> Int64s:
        return np.arange(len(self.weights)) if self.rows is None else self.rows

    def probabilities(self, context: Float32s) -> Float64s:
        verify(self.weights)
        scores = (self.weights @ context).astype(np.float64)
        if self.branches is not None:
            return _path_probabilities(scores, self.branches)
        if self.bias is not None:
            scores += self.bias
        likelihoods = np.exp(scores - scores.max())
        return np.asarray(likelihoods / likelihoods.sum())


def _path_probabilities(scores: Float64s, branches: Int32s) -> Float64s:
    """Multiply the chances of the turns from every word up to the root, which is node 0."""
    words = (len(branches) + 1) // 2
    first_leaf = words - 1
    nodes = np.arange(first_leaf, len(branches))  # how far each word has climbed
    log_probabilities = np.zeros(words)
    while nodes.any():
        climbing = np.flatnonzero(nodes)
        parents, turns = np.divmod(branches[nodes[climbing]], 2)
        logits = np.where(turns, scores[parents], -scores[parents])
        log_probabilities[climbing] -= np.logaddexp(0, -logits)  # adds the log of their sigmoid
        nodes[climbing] = parents
    return np.exp(log_probabilities)
