"""PyTorch's state as a checkpoint holds it: plain lists and dictionaries, with each tensor as its bytes."""

from typing import Any

import torch
from torch import Tensor

_TENSOR = "tensor of type"


def packed(value: Any) -> Any:
    if isinstance(value, Tensor):
        data = value.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()  # NumPy has no bfloat16
        return {_TENSOR: str(value.dtype).removeprefix("torch."), "shape": list(value.shape), "data": data}
    if isinstance(value, dict):
        return {str(name): packed(part) for name, part in value.items()}
    return [packed(part) for part in value] if isinstance(value, list | tuple) else value


def unpacked(value: Any, device: torch.device) -> Any:
    if isinstance(value, dict) and _TENSOR in value:
        tensor = torch.empty(value["shape"], dtype=getattr(torch, value[_TENSOR]))
        tensor.view(-1).view(torch.uint8).numpy()[:] = value["data"]
        return tensor.to(device)
    if isinstance(value, dict):
        return {name: unpacked(part, device) for name, part in value.items()}
    return [unpacked(part, device) for part in value] if isinstance(value, list) else value


def random_state(device: torch.device) -> dict[str, Tensor]:
    own = {} if device.type == "cpu" else {device.type: torch.get_device_module(device).get_rng_state(device)}
    return {"cpu": torch.get_rng_state(), **own}


def set_random_state(state: dict[str, Tensor], device: torch.device) -> None:
    torch.set_rng_state(state["cpu"].cpu())
    if device.type != "cpu" and device.type in state:
        torch.get_device_module(device).set_rng_state(state[device.type].cpu(), device)
