"""The four ways to score how well an input vector `v` predicts a centre word `w` with output vector `u[w]`.

softmax       -log(exp(u[w]·v) / Σ exp(u[x]·v)), over all words x
hierarchical  -Σ log σ(±u[n]·v), over the nodes n of w's Huffman path (Morin and Bengio 2005)
negative      -log σ(u[w]·v) - Σ log σ(-u[x]·v), over k noise words x (Mikolov et al. 2013)
nce           the same, with each score raised by log p(x) - log(k · noise(x)) (Gutmann and Hyvärinen 2010).
              The bias log p(x), the word's own frequency, makes the model start out normalised.
"""

from typing import Protocol

from firth.base.arrays import Float32s, Float64s, Int64s
from firth.kernels.shared_rows import ThreadRows
from firth.methods.static import Word2Vec
from firth.models.vectors.output_layer import OutputLayer
from firth.static.sgd.full_softmax import FullSoftmax, SoftmaxLoss
from firth.static.sgd.hierarchical_softmax import HierarchicalLoss, HierarchicalSoftmax
from firth.static.sgd.negative_sampling import NegativeSampling, SampledLoss

ThreadLoss = SampledLoss | HierarchicalLoss | SoftmaxLoss
"""A loss as a kernel gets it: a named tuple of one thread's arrays. Each has

    outputs    the output rows
    prepare()  chooses the output rows for each position of a block's plan
    learn()    trains on the `span` centre words from a position on, and returns a vector whose sum is the loss.
               Meanwhile it prefetches the output rows of an upcoming position
"""


class VocabularyLoss(Protocol):
    """A loss set up for one vocabulary, with the tables that all threads share."""

    span: int  # the centre words that it takes at once
    outputs_per_pair: float  # the output rows that a prediction reads, on average
    untrained_loss: float  # of a prediction
    error_columns: int  # the scores that an input has at a time

    def for_thread(self, outputs: ThreadRows, positions: int) -> ThreadLoss: ...

    def output_layer(self, weights: Float32s) -> OutputLayer:
        """What a model keeps of the trained output rows, to predict words."""


def objective(method: Word2Vec, counts: Int64s, kept_counts: Float64s) -> VocabularyLoss:
    """The method's loss. `kept_counts` are the counts that subsampling leaves, on average."""
    frequencies = kept_counts / kept_counts.sum()
    if method.loss == "hierarchical":
        return HierarchicalSoftmax(frequencies)
    if method.loss == "softmax":
        return FullSoftmax(len(counts))
    return NegativeSampling(method, counts, frequencies)
