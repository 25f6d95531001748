"""Runs PyTorch's recurrent layers in a precision that is safe to train in."""

import torch
from torch import Tensor, nn

from firth.runtime import devices

CellState = Tensor | tuple[Tensor, ...]
"""An LSTM's state has two parts, and the other cells' has one."""


def run_cell(cell: nn.Module, inputs: Tensor, state: CellState | None = None) -> tuple[Tensor, CellState]:
    """The outputs, and the last state. On a GPU they are float32, whatever the precision is.

    PyTorch's autocast runs cuDNN's cells in float16 even when it is set to bfloat16 (ATen's `AutocastRNN.cpp`). Small
    gradients would then vanish, since nothing scales the loss.
    """
    if not devices.is_gpu(inputs.device):
        return cell(inputs, state)
    with torch.autocast(inputs.device.type, enabled=False):
        return cell(inputs.float(), None if state is None else _in_float32(state))


def _in_float32(state: CellState) -> CellState:
    """A checkpoint may bring a state of another type."""
    if isinstance(state, Tensor):
        return state.float()
    return tuple(part.float() for part in state)
