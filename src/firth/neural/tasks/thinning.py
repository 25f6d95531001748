"""Importance sampling of the backward pass (Katharopoulos and Fleuret 2018).

An item that the model already gets right has a tiny gradient, which costs as much as any other. So it is kept only by
a chance in proportion to its size, and divided by that chance. The expected gradient stays as it was.
"""

import torch
from torch import Tensor

SURE_SIZE = 0.4  # of the batch's root mean square. The added variance is at most SURE_SIZE² / 4 of the sum of squares


def thinned(slopes: Tensor, rows: list[int]) -> Tensor:
    """The loss's slopes by the scores. An item's `rows` go together, since their gradients partly cancel."""
    sizes = torch.stack([part.norm() for part in slopes.split(rows)])
    chances = (sizes / (SURE_SIZE * sizes.square().mean().sqrt())).nan_to_num(1).clamp(max=1)
    factors = torch.where(torch.rand_like(chances) < chances, 1 / chances, 0)
    return slopes * factors.repeat_interleave(torch.tensor(rows))[:, None]
