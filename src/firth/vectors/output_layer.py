"""word2vec's output weights, which turn a context into a probability for every word."""

from dataclasses import dataclass

import numpy as np

from firth.arrays import Float32s, Float64s, Int32s


@dataclass(frozen=True)
class OutputLayer:
    weights: Float32s
    bias: Float32s | None = None
    branches: Int32s | None = None  # a Huffman tree: for each inner node and then each word, 2 * parent + turn

    def probabilities(self, context: Float32s) -> Float64s:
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
    nodes, logs = np.arange(words - 1, len(branches)), np.zeros(words)
    while (climbing := np.flatnonzero(nodes)).size:
        parents, turns = np.divmod(branches[nodes[climbing]], 2)
        logs[climbing] -= np.logaddexp(0, np.where(turns, -scores[parents], scores[parents]))
        nodes[climbing] = parents
    return np.exp(logs)
