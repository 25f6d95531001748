"""The output layer: a softmax over all words, or an adaptive one (Grave et al. 2017).

    p(w) = head(w)                              for a frequent word
    p(w) = head(cluster of w) · cluster(w)      for the others

Both are exactly normalised. Unlike the paper's, every cluster has the full width, so that it can be tied to the table.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.methods.neural import SoftmaxKind
from firth.neural.layers.padding import PADDING

HEAD_WORDS = 1000
MOST_FULL_WORDS = 4000  # a larger vocabulary gets an adaptive softmax by default
WEIGHT_DEVIATION = 0.02
ROW_MULTIPLE = 16  # oneDNN compiles a kernel for each shape that it meets


def cluster_starts(classes: int, kind: SoftmaxKind | None) -> list[int]:
    """Each cluster is as large as all before it. By Zipf's law they are then needed about equally often."""
    if kind == "full" or (kind is None and classes <= MOST_FULL_WORDS):
        return []
    starts = [max(min(HEAD_WORDS, classes // 4), 1)]
    while 3 * starts[-1] <= classes:
        starts.append(2 * starts[-1])
    return starts


def unigram_log_probabilities(counts: Tensor) -> Tensor:
    """With add-one smoothing."""
    smoothed = counts + 1
    return (smoothed / smoothed.sum()).log()


class _Projection(NamedTuple):
    """From features to the logits of the head, or of one cluster."""

    weight: Tensor
    bias: Tensor

    def log_probabilities(self, features: Tensor) -> Tensor:
        return functional.linear(features, self.weight, self.bias).float().log_softmax(-1)

    def summed_loss(self, features: Tensor, targets: Tensor) -> Tensor:
        extra_rows = -len(targets) % ROW_MULTIPLE
        if extra_rows:
            features = functional.pad(features, (0, 0, 0, extra_rows))
            targets = functional.pad(targets, (0, extra_rows), value=PADDING)
        logits = functional.linear(features, self.weight, self.bias)
        return functional.cross_entropy(logits, targets, ignore_index=PADDING, reduction="sum")


class Softmax(nn.Module):
    """Without cluster `starts` it is the full softmax. A `tied` one is given the table of words as its weights."""

    def __init__(self, classes: int, width: int, starts: list[int], tied: bool = False) -> None:
        super().__init__()
        self.starts = starts
        self.sizes = [end - start for start, end in pairwise([0, *starts, classes])]  # the head's, and each cluster's
        self.weight = None if tied else nn.Parameter(torch.randn(classes, width) * WEIGHT_DEVIATION)
        self.bias = nn.Parameter(torch.zeros(classes))
        self.cluster_weight = nn.Parameter(torch.zeros(len(starts), width))
        self.cluster_bias = nn.Parameter(torch.zeros(len(starts)))

    @torch.no_grad()
    def start_as_unigram_model(self, counts: Tensor) -> None:
        """Adam's small steps would take long to find these biases."""
        self.bias.copy_(unigram_log_probabilities(counts))
        for cluster, biases in enumerate(self.bias.split(self.sizes)[1:]):
            self.cluster_bias[cluster] = biases.logsumexp(0)

    def loss(self, features: Tensor, targets: Tensor, table: Tensor | None = None) -> Tensor:
        """The summed negative log probability. A cluster is computed only for the targets that are in it."""
        features = features.flatten(0, -2)
        targets = targets.flatten()
        head, clusters = self._projections(table)
        groups = torch.bucketize(targets, targets.new_tensor(self.starts), right=True)  # 0 is the head
        head_targets = torch.where(groups > 0, self.sizes[0] + groups - 1, targets)
        total = head.summed_loss(features, head_targets)
        if not clusters:
            return total

        in_head, *in_clusters = torch.bincount(groups, minlength=len(self.sizes)).tolist()
        by_cluster = groups.argsort(stable=True)[in_head:]
        cluster_features = features.index_select(0, by_cluster).split(in_clusters)
        cluster_targets = targets[by_cluster].split(in_clusters)
        for cluster, start, rows, words in zip(clusters, self.starts, cluster_features, cluster_targets, strict=True):
            if len(words):
                total = total + cluster.summed_loss(rows, words - start)
        return total

    def log_probabilities(self, features: Tensor, table: Tensor | None = None) -> Tensor:
        head, clusters = self._projections(table)
        of_words, of_clusters = head.log_probabilities(features).split([self.sizes[0], len(clusters)], -1)
        parts = [of_words]
        for number, cluster in enumerate(clusters):
            parts.append(cluster.log_probabilities(features) + of_clusters[..., number, None])
        return torch.cat(parts, -1)

    def _projections(self, table: Tensor | None) -> tuple[_Projection, list[_Projection]]:
        """The head's, which scores the frequent words and then the clusters; and each cluster's."""
        weight = table if self.weight is None else self.weight
        assert weight is not None
        frequent, *clusters = map(_Projection, weight.split(self.sizes), self.bias.split(self.sizes))
        head = _Projection(
            weight=torch.cat([frequent.weight, self.cluster_weight]),
            bias=torch.cat([frequent.bias, self.cluster_bias]),
        )
        return head, clusters
