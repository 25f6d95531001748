"""The validations of a run, and the weights that did best in them."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from firth.runtime.checkpoints import State


class Validation(NamedTuple):
    epoch: float
    loss: float  # the mean training loss since the validation before
    dev_loss: float | None  # None in a run without dev data
    score: dict[str, Any] | None  # what the job's `dev_score` gave


class EarlyStopping:
    """A small dev set often ties. The later weights then win, but a tie does not renew the patience."""

    def __init__(self, network: nn.Module, patience: int) -> None:
        self.validations: list[Validation] = []
        self._network = network
        self._patience = patience
        self._best_weights: dict[str, Tensor] | None = None

    @property
    def dev_losses(self) -> list[float]:
        return [validation.dev_loss for validation in self.validations if validation.dev_loss is not None]

    @property
    def best(self) -> Validation:
        lowest = min(self.dev_losses)
        return next(validation for validation in reversed(self.validations) if validation.dev_loss == lowest)

    @property
    def is_out_of_patience(self) -> bool:
        losses = self.dev_losses
        if not losses:
            return False
        since_best = len(losses) - 1 - losses.index(min(losses))
        return since_best >= self._patience

    def record(self, validation: Validation) -> None:
        """Takes the result of the network's present weights."""
        self.validations.append(validation)
        if validation.dev_loss is not None and self.best is validation:
            self._best_weights = {name: weight.clone() for name, weight in self._network.state_dict().items()}

    def load_best_weights(self) -> None:
        if self._best_weights:
            self._network.load_state_dict(self._best_weights)

    def state(self) -> State:
        return {
            "validations": [validation._asdict() for validation in self.validations],
            "best_weights": self._best_weights,
        }

    def restore(self, state: State) -> None:
        self.validations = [Validation(**fields) for fields in state["validations"]]
        self._best_weights = state["best_weights"]
