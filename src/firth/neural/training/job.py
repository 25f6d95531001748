"""What the trainer needs to know of a network and its data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import torch
from torch import Tensor, nn

from firth.neural.training.batch_queue import EpochBatches
from firth.runtime.progress import ShareDone

LossFunction = Callable[[Any, Any], tuple[Tensor, Any]]
"""Takes a batch and the state that the last batch carried over. Gives the summed loss and the state to carry on."""


class TrainingBatch(Protocol):
    @property
    def tokens(self) -> int:
        """The number that its summed loss is divided by."""

    def to(self, device: torch.device) -> Self: ...


@dataclass(frozen=True)
class Job:
    network: nn.Module
    loss: LossFunction
    batches: EpochBatches
    tokens: int  # in one epoch

    # A job is validated by its loss on `dev_batches`, or by `dev_score`, or not at all.
    dev_batches: Callable[[], Iterable[TrainingBatch]] | None = None
    dev_score: Callable[[ShareDone], dict[str, Any]] | None = None  # called only after an epoch; "score" is 1 at best
    dev_tokens: int = 0  # that `dev_score` reads

    after_step: Callable[[], None] = lambda: None
    muon_weights: Sequence[Tensor] = ()  # AdamW trains all others
    rate_shares: Mapping[Tensor, float] = field(default_factory=dict)  # of weights that learn more slowly
    counters: dict[str, int] = field(default_factory=dict)  # that `batches` keeps from one epoch to the next
    is_sharded: bool = False  # whether `batches` already gives each process batches of its own
