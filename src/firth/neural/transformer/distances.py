"""MPNet's bias of attention (Song et al. 2020), which is T5's (Raffel et al. 2020).

    score(query, key) += bias[bucket(key - query), head]

All blocks share it. Half of the buckets are for later keys. In each half the nearest distances have a bucket each, and
the other buckets widen geometrically.
"""

import math

import torch
from torch import Tensor

from firth.neural.transformer.transformer import Embedding

FARTHEST = 128  # tokens. From here on, all distances share the last bucket


class DistanceBias(Embedding):
    """A row for each bucket, and a column for each head."""

    def by_offset(self, length: int) -> Tensor:
        """A row for each offset of a key from its query in a sequence of that length, from `1 - length` on."""
        offsets = torch.arange(1 - length, length)
        return self(_buckets(offsets, len(self.weight)).to(self.weight.device))

    def of_length(self, length: int) -> Tensor:
        """As heads by queries by keys."""
        positions = torch.arange(length, device=self.weight.device)
        rows = positions - positions[:, None] + length - 1
        return self.by_offset(length).T[:, rows]


def _buckets(offsets: Tensor, buckets: int) -> Tensor:
    each_way = buckets // 2
    exact = each_way // 2
    distances = offsets.abs()
    share_of_farthest = torch.log(distances.clamp(min=exact) / exact) / math.log(FARTHEST / exact)
    wide = exact + (share_of_farthest * (each_way - exact)).long()
    in_half = torch.where(distances < exact, distances, wide.clamp(max=each_way - 1))
    return torch.where(offsets > 0, each_way + in_half, in_half)
