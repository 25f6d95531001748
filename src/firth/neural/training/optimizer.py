"""The update of the weights: the gradients are clipped, and then AdamW steps, with Muon for some matrices."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from firth.base.errors import option
from firth.methods.neural import TrainerSettings
from firth.neural.training.job import Job
from firth.neural.training.muon import Muon
from firth.runtime.checkpoints import State
from firth.runtime.machine import require_memory

BETAS = 0.9, 0.99
TRAINING_BYTES = 4 * 6  # for each weight: itself, its gradient, two moments, the best so far, and room to work


def require_memory_to_train(network: nn.Module, options_to_lower: list[str]) -> None:
    """The network may be on the meta device."""
    size = sum(weight.numel() for weight in network.parameters())
    *others, last = map(option, options_to_lower)
    require_memory(TRAINING_BYTES * size, f"Training {size:,} weights", f"Lower {', '.join(others)} or {last}.")


class Optimizer:
    def __init__(self, job: Job, settings: TrainerSettings, device: torch.device) -> None:
        self._names: dict[Tensor, str] = {
            weight: name for name, weight in job.network.named_parameters() if weight.numel()
        }
        self._weights = list(self._names)
        self._clip = settings.clip
        self._has_fused_kernels = device.type != "mps"

        muon_weights = set(job.muon_weights)
        adam_weights = [weight for weight in self._weights if weight not in muon_weights]
        groups = _parameter_groups(adam_weights, job.rate_shares, settings.weight_decay)
        self._optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, betas=BETAS, fused=self._has_fused_kernels)
        ]
        if job.muon_weights:
            self._optimizers.append(Muon(job.muon_weights, settings.weight_decay))

    def step(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self._weights, self._clip, foreach=self._has_fused_kernels)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate * group.get("rate_share", 1)
            optimizer.step()

    def state(self) -> State:
        """The moments of each weight that has had a gradient, by the weight's name."""
        return {
            self._names[weight]: moments
            for optimizer in self._optimizers
            for weight, moments in optimizer.state.items()
        }

    def restore(self, state: State) -> None:
        for optimizer in self._optimizers:
            names = [self._names[weight] for group in optimizer.param_groups for weight in group["params"]]
            by_position = {position: state[name] for position, name in enumerate(names) if name in state}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": by_position})


def _parameter_groups(
    weights: list[Tensor], rate_shares: Mapping[Tensor, float], weight_decay: float
) -> list[dict[str, object]]:
    """Only matrices decay, and biases and norms do not."""
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for weight in weights:
        decay = weight_decay if weight.ndim > 1 else 0.0
        share = rate_shares.get(weight, 1)
        groups.setdefault((decay, share), []).append(weight)
    return [{"params": group, "weight_decay": decay, "rate_share": share} for (decay, share), group in groups.items()]
