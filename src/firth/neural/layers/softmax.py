"""The output layer: a softmax over all words, or an adaptive one (Grave et al. 2017).

    p(w) = head(w)                              for a frequent word
    p(w) = head(cluster of w) · cluster(w)      for the others

Both are exactly normalised. Unlike the paper's, every cluster has the full width, so that it can be tied to the table.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.methods.neural import SoftmaxKind
from firth.neural.word_level.batches import PADDING

HEAD = 1000  # words
LARGEST_FULL = 4000  # words
ROW_MULTIPLE = 16  # oneDNN compiles a kernel for each shape that it meets


def cluster_starts(classes: int, kind: SoftmaxKind | None) -> list[int]:
    """Each cluster is as large as all before it. By Zipf's law they are then needed about equally often."""
    if kind == "full" or (kind is None and classes <= LARGEST_FULL):
        return []
    starts = [max(min(HEAD, classes // 4), 1)]
    while 3 * starts[-1] <= classes:
        starts.append(2 * starts[-1])
    return starts


class Softmax(nn.Module):
    def __init__(self, classes: int, width: int, starts: list[int], tied: bool = False) -> None:
        super().__init__()
        self.starts, self.sizes = starts, [end - start for start, end in pairwise([0, *starts, classes])]
        self.weight = None if tied else nn.Parameter(torch.randn(classes, width) * 0.02)
        self.bias = nn.Parameter(torch.zeros(classes))
        self.cluster_weight = nn.Parameter(torch.zeros(len(starts), width))
        self.cluster_bias = nn.Parameter(torch.zeros(len(starts)))

    @torch.no_grad()
    def start_at(self, counts: Tensor) -> None:
        """Begin as the unigram model, which Adam's small steps would take long to find."""
        self.bias.copy_(((counts + 1) / (counts + 1).sum()).log())
        for cluster, biases in enumerate(self.bias.split(self.sizes)[1:]):
            self.cluster_bias[cluster] = biases.logsumexp(0)

    def loss(self, features: Tensor, targets: Tensor, table: Tensor | None = None) -> Tensor:
        """The summed negative log probability. A cluster is computed only for the targets that are in it."""
        features, targets = features.flatten(0, -2), targets.flatten()
        head, *tails = self._parts(table)
        clusters = torch.bucketize(targets, targets.new_tensor(self.starts), right=True)
        total = _cross_entropy(features, *head, torch.where(clusters > 0, self.sizes[0] + clusters - 1, targets))
        first, *counts = torch.bincount(clusters, minlength=len(self.sizes)).tolist()
        if tails:
            order = clusters.argsort(stable=True)[first:]
            groups = features.index_select(0, order).split(counts), targets[order].split(counts)
            for rows, words, tail, start in zip(*groups, tails, self.starts, strict=True):
                total = total + _cross_entropy(rows, *tail, words - start) if len(words) else total
        return total

    def log_probabilities(self, features: Tensor, table: Tensor | None = None) -> Tensor:
        head, *tails = (functional.linear(features, *part).float().log_softmax(-1) for part in self._parts(table))
        words, clusters = head[..., : self.sizes[0]], head[..., self.sizes[0] :]
        return torch.cat([words, *(tail + clusters[..., i, None] for i, tail in enumerate(tails))], -1)

    def _parts(self, table: Tensor | None) -> list[tuple[Tensor, Tensor]]:
        weights = table if self.weight is None else self.weight
        assert weights is not None
        (weight, bias), *tails = zip(weights.split(self.sizes), self.bias.split(self.sizes), strict=True)
        return [(torch.cat([weight, self.cluster_weight]), torch.cat([bias, self.cluster_bias])), *tails]


def _cross_entropy(features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    if extra := -len(targets) % ROW_MULTIPLE:
        features = functional.pad(features, (0, 0, 0, extra))
        targets = functional.pad(targets, (0, extra), value=PADDING)
    scores = functional.linear(features, weight, bias)
    return functional.cross_entropy(scores, targets, ignore_index=PADDING, reduction="sum")
