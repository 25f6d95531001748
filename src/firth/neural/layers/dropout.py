"""Dropout that is cheap on a processor."""

import torch
from torch import Tensor
from torch.nn import functional


def drop(values: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout by random bytes. PyTorch's draws a whole number for each value: a sixth of NNLM's step."""
    if not (training and rate):
        return values
    least, size = round(rate * 256), values.numel()
    numbers = values.new_empty(-(-size // 8), dtype=torch.int64).random_(-(2**63), 2**63 - 1)
    kept = numbers.view(torch.uint8)[:size].view(values.shape) >= least
    return values * kept.to(values.dtype).mul_(256 / (256 - least))


def drop_features(values: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout with one mask for all times (Gal and Ghahramani 2016). Time is the third axis from the end."""
    if not (training and rate):
        return values
    return values * functional.dropout(torch.ones_like(values[..., :1, :, :]), rate)
