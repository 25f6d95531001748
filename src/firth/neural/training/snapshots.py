"""PyTorch's state as a checkpoint holds it: plain lists and dictionaries, with each tensor as its bytes."""

from typing import Any

import torch
from torch import Tensor

_TENSOR = "tensor of type"  # the key that marks a tensor's entry


def packed(value: Any) -> Any:
    if isinstance(value, Tensor):
        return {
            _TENSOR: str(value.dtype).removeprefix("torch."),
            "shape": list(value.shape),
            "data": _bytes_of(value.detach().cpu().contiguous()),
        }
    if isinstance(value, dict):
        return {name: packed(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [packed(part) for part in value]
    return value


def unpacked(value: Any, device: torch.device) -> Any:
    if isinstance(value, dict) and _TENSOR in value:
        tensor = torch.empty(value["shape"], dtype=getattr(torch, value[_TENSOR]))
        _bytes_of(tensor)[:] = value["data"]
        return tensor.to(device)
    if isinstance(value, dict):
        return {name: unpacked(part, device) for name, part in value.items()}
    if isinstance(value, list):
        return [unpacked(part, device) for part in value]
    return value


def random_state(device: torch.device) -> dict[str, Tensor]:
    state = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        state[device.type] = torch.get_device_module(device).get_rng_state(device)
    return state


def set_random_state(state: dict[str, Tensor], device: torch.device) -> None:
    torch.set_rng_state(state["cpu"].cpu())
    if device.type != "cpu" and device.type in state:
        torch.get_device_module(device).set_rng_state(state[device.type].cpu(), device)


def _bytes_of(tensor: Tensor) -> Any:
    """A view, of bytes because NumPy has no bfloat16."""
    return tensor.view(-1).view(torch.uint8).numpy()
