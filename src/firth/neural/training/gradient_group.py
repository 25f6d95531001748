"""The channel over which the processes of a run exchange their gradients."""

from functools import cache
from socket import gethostname
from typing import Any

import torch

from firth.base.errors import InvalidValueError, option
from firth.runtime.cluster import Cluster


def gradient_group(cluster: Cluster, device: torch.device) -> Any:
    """NCCL if every process has a card of its own. Otherwise None, which stands for the cluster's gloo."""
    own = _name_of(device)
    names = [cluster.text_of(rank, own) for rank in range(cluster.size)]
    if "mps" in names:
        raise InvalidValueError(f"Several processes cannot train on mps. Start one, or set {option('device')} to cpu.")
    cards = [name for name in names if name != "cpu"]
    if len(set(cards)) < len(cards):
        cure = f"Leave out {option('device')}, so that each takes its own."
        raise InvalidValueError(f"Several processes of this run have the same GPU. {cure}")
    if len(cards) == cluster.size and torch.distributed.is_nccl_available():
        return _nccl_group()
    return None


def _name_of(device: torch.device) -> str:
    """A card's is the same in all processes, whichever cards each of them sees."""
    if device.type != "cuda":
        return device.type
    return f"{gethostname()} {torch.cuda.get_device_properties(device).uuid}"


@cache
def _nccl_group() -> Any:
    return torch.distributed.new_group(backend="nccl")
