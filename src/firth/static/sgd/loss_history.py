"""How far a run has come, and its mean loss in each epoch."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, option
from firth.runtime.checkpoints import State
from firth.static.sgd.block_schedule import BlockSchedule, WorkBlock

# A run has diverged if its loss is more than so many times that of untrained weights.
WORST_BLOCK = 100
WORST_LAST_EPOCH = 1.5


class LossHistory:
    """It ends a run whose loss has left the range that training can give."""

    def __init__(
        self, schedule: BlockSchedule, untrained_loss: float, *, unit: str = "words", worst_block: float = WORST_BLOCK
    ) -> None:
        self.schedule = schedule
        self.done = 0  # tokens or pairs
        self.blocks = 0
        self._untrained_loss = untrained_loss
        self._unit = unit
        self._worst_block = worst_block
        self._losses = [0.0] * schedule.epochs
        self._predictions = [0] * schedule.epochs
        self._epoch = 0
        self._seconds = 0.0
        self._started = time.perf_counter()

    @property
    def is_finished(self) -> bool:
        return self.done >= self.schedule.total_size

    @contextmanager
    def timed(self) -> Iterator[None]:
        """The clock goes on from the seconds that a checkpoint has kept."""
        self._started = time.perf_counter() - self._seconds
        yield
        self._seconds = self._elapsed()

    def state(self) -> State:
        return {
            "done": self.done,
            "blocks": self.blocks,
            "epoch": self._epoch,
            "seconds": self._elapsed(),
            "losses": np.array(self._losses),
            "predictions": np.array(self._predictions, np.int64),
        }

    def restore(self, state: State) -> None:
        self.done = state["done"]
        self.blocks = state["blocks"]
        self._epoch = state["epoch"]
        self._seconds = state["seconds"]
        self._losses = state["losses"].tolist()
        self._predictions = state["predictions"].tolist()

    def record(self, block: WorkBlock, result: tuple[float, int]) -> None:
        loss, predictions = result
        is_sound = loss <= self._worst_block * self._untrained_loss * predictions  # a NaN is not
        if not is_sound:
            raise self._diverged()
        self._losses[block.epoch] += loss
        self._predictions[block.epoch] += predictions
        self._epoch = max(self._epoch, block.epoch)
        self.done += block.size
        self.blocks += 1

    def note(self) -> str:
        """For the progress bar."""
        millions = self.done / self._elapsed() / 1e6
        loss = self._mean_loss(self._epoch) or 0
        return f"epoch {self._epoch + 1}/{self.schedule.epochs}  {millions:.1f}M {self._unit}/s  loss {loss:.3f}"

    def finish(self, weights: Iterable[Float32s]) -> dict[str, Any]:
        """Check the result, and return what a model's history keeps of the run."""
        if not any(self._predictions):
            raise InvalidValueError(
                f"Subsampling left no two words together. Raise {option('sample')}, or set it to 0."
            )
        is_finite = all(np.isfinite([matrix.min(), matrix.max()]).all() for matrix in weights)
        last_loss = self._mean_loss(-1) or 0
        if not is_finite or last_loss > WORST_LAST_EPOCH * self._untrained_loss:
            raise self._diverged()
        return {
            "seconds": round(self._seconds, 4),
            "predictions": sum(self._predictions),
            "losses": [self._mean_loss(epoch) for epoch in range(self.schedule.epochs)],
        }

    def _diverged(self) -> InvalidValueError:
        rate = self.schedule.learning_rate
        return InvalidValueError(
            f"Training diverged in epoch {self._epoch + 1}: the loss grew instead of falling. "
            f"Lower {option('learning_rate')} from {rate:g}, to {min(rate / 4, 0.05):g} or less."
        )

    def _elapsed(self) -> float:
        return time.perf_counter() - self._started

    def _mean_loss(self, epoch: int) -> float | None:
        return self._losses[epoch] / self._predictions[epoch] if self._predictions[epoch] else None
