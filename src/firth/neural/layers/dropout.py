"""Dropout that is cheap on a processor."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from firth.runtime import devices

BYTE_VALUES = 256
INT64 = torch.iinfo(torch.int64)


def drop(values: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout by random bytes. PyTorch's own draws a whole number for each value, in a sixth of NNLM's step."""
    if not (training and rate):
        return values
    if devices.is_gpu(values.device):  # there it is one kernel, and this would be five
        return functional.dropout(values, rate)
    threshold = round(rate * BYTE_VALUES)
    is_kept = _random_bytes_like(values) >= threshold
    return values * is_kept.to(values.dtype).mul_(BYTE_VALUES / (BYTE_VALUES - threshold))


def drop_features(values: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout with one mask for all times (Gal and Ghahramani 2016). Time is the third axis from the end."""
    if not (training and rate):
        return values
    mask = functional.dropout(torch.ones_like(values[..., :1, :, :]), rate)
    return values * mask


def _random_bytes_like(values: Tensor) -> Tensor:
    size = values.numel()
    numbers = values.new_empty(math.ceil(size / torch.int64.itemsize), dtype=torch.int64)
    numbers.random_(INT64.min, INT64.max)
    return numbers.view(torch.uint8)[:size].view(values.shape)
