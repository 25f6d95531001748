"""One step of AdamW or Muon, with clipping and accumulation, in one process or in several."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from firth.methods.neural import TrainerSettings
from firth.neural.engines.hardware import Hardware
from firth.neural.training.muon import Muon
from firth.runtime.cluster import Cluster

BETAS = 0.9, 0.99

Loss = Callable[[Any, Any], tuple[Tensor, Any]]
"""From a batch, and what the last one carried over, to the summed loss and what this one carries over."""


class _Scored(nn.Module):
    """DistributedDataParallel must see the whole way from a batch to its loss."""

    def __init__(self, network: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.network, self._loss = network, loss

    def forward(self, batch: Any, carried: Any) -> tuple[Tensor, Any]:
        return self._loss(batch, carried)


class Learner:
    def __init__(
        self,
        network: nn.Module,
        loss: Loss,
        for_muon: Sequence[Tensor],
        rate_shares: Mapping[Tensor, float],
        method: TrainerSettings,
        hardware: Hardware,
        cluster: Cluster,
    ) -> None:
        self._network, self._clip, self._hardware, self._cluster = network, method.clip, hardware, cluster
        self._weights = [weight for weight in network.to(hardware.device).parameters() if weight.numel()]
        for_adam = [weight for weight in self._weights if not any(weight is other for other in for_muon)]
        for_adam.sort(key=lambda weight: weight.ndim < 2)  # a checkpoint has their moments in this order
        groups = [
            {"params": list(weights), "weight_decay": method.weight_decay * decays, "share": share}
            for (decays, share), weights in groupby(for_adam, lambda x: (x.ndim > 1, rate_shares.get(x, 1)))
        ]
        adam = torch.optim.AdamW(groups, betas=BETAS, fused=hardware.device.type != "mps")
        self._optimizers = [adam, Muon(for_muon, method.weight_decay)] if for_muon else [adam]
        self._loss: Any = loss
        self.carried: Any = None
        if cluster.size > 1:
            with cluster.talking():  # a batch may leave a part of the network unused, such as a rare cluster of words
                self._loss = nn.parallel.DistributedDataParallel(_Scored(network, loss), find_unused_parameters=True)

    def find_gradients(self, batches: list[Any], tokens: int) -> float:
        """Of the mean loss over the `tokens` of all processes. Returns this one's summed loss."""
        self._network.train().zero_grad()
        total, size = 0.0, self._cluster.size
        for number, batch in enumerate(batches, 1):
            with self._cluster.talking(), self._loss.no_sync() if size > 1 and number < len(batches) else nullcontext():
                with self._hardware.autocast():
                    loss, self.carried = self._loss(batch.to(self._hardware.device), self.carried)
                (loss / (tokens / size)).backward()
            total += float(loss.detach())
        return total

    def descend(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self._weights, self._clip, foreach=self._hardware.device.type != "mps")
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate * group.get("share", 1)
            optimizer.step()

    def state(self) -> list[Any]:
        return [self._network.state_dict(), [each.state_dict()["state"] for each in self._optimizers], self.carried]

    def restore(self, state: list[Any]) -> None:
        """What the first process carried over is of no use to the others."""
        weights, moments, carried = state
        self._network.load_state_dict(weights)
        for optimizer, own in zip(self._optimizers, moments, strict=True):
            optimizer.load_state_dict(optimizer.state_dict() | {"state": {int(key): own[key] for key in own}})
        self.carried = None if self._cluster.rank else carried
