"""The forward and backward passes of one step, in one process or in several."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from firth.neural.engines.hardware import Hardware
from firth.neural.training.gradient_group import gradient_group
from firth.neural.training.job import LossFunction, TrainingBatch
from firth.runtime.cluster import Cluster


class _NetworkWithLoss(nn.Module):
    """DistributedDataParallel must see the whole way from a batch to its loss."""

    def __init__(self, network: nn.Module, loss: LossFunction) -> None:
        super().__init__()
        self.network = network
        self._loss = loss

    def forward(self, batch: Any, carried: Any) -> tuple[Tensor, Any]:
        return self._loss(batch, carried)


class GradientAccumulator:
    def __init__(self, network: nn.Module, loss: LossFunction, hardware: Hardware, cluster: Cluster) -> None:
        self.carried: Any = None  # the state that one batch leaves for the next, such as an LSTM's
        self._network = network
        self._loss = loss
        self._hardware = hardware
        self._cluster = cluster
        if cluster.size > 1:
            with cluster.communicating():
                group = gradient_group(cluster, hardware.device)
                # A batch may leave a part of the network unused, such as a cluster of rare words.
                self._loss = DistributedDataParallel(
                    _NetworkWithLoss(network, loss), process_group=group, find_unused_parameters=True
                )

    def accumulate(self, batches: list[TrainingBatch], tokens: int) -> float:
        """Sets the gradients of the mean loss over the `tokens` of all processes. Returns this one's summed loss."""
        self._network.train()
        self._network.zero_grad()
        tokens_per_process = tokens / self._cluster.size  # the processes' gradients are averaged
        total = 0.0
        for number, batch in enumerate(batches, 1):
            with self._cluster.communicating(), self._exchange_if(number == len(batches)):
                with self._hardware.autocast():
                    loss, self.carried = self._loss(batch.to(self._hardware.device), self.carried)
                (loss / tokens_per_process).backward()
            total += float(loss.detach())
        return total

    def _exchange_if(self, is_last_batch: bool) -> AbstractContextManager[object]:
        """Processes exchange their gradients once a step."""
        if isinstance(self._loss, DistributedDataParallel) and not is_last_batch:
            return self._loss.no_sync()
        return nullcontext()
