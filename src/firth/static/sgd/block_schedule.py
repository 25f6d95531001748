"""The order and rate of a run's blocks, and the record of its loss."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError, option

LOWEST_RATE = 1e-4  # of the first rate


class WorkBlock(NamedTuple):
    epoch: int
    start: int
    stop: int
    rate: float
    epoch_key: int  # for draws on which neighbouring blocks must agree
    key: int


EMPTY_BLOCK = WorkBlock(0, 0, 0, 0.0, 0, 0)


@dataclass(frozen=True)
class BlockSchedule:
    """Every block follows from these numbers alone, whichever thread takes it."""

    size: int
    block_size: int
    epochs: int
    learning_rate: float
    seed: int
    cuts: Int64s | None = None  # where blocks begin, if not every `block_size`

    @property
    def count(self) -> int:
        """Of all epochs' blocks."""
        return self.epochs * (-(-self.size // self.block_size) if self.cuts is None else len(self.cuts))

    def blocks(self, skipped: int = 0) -> Iterator[WorkBlock]:
        """Blocks are shuffled, so that a corpus sorted by topic does no harm and threads work on different topics."""
        cuts = np.arange(0, self.size, self.block_size) if self.cuts is None else self.cuts
        spans = np.stack([cuts, np.append(cuts[1:], self.size)], axis=1)
        first, skipped = divmod(skipped, len(spans))
        done = first * self.size
        for epoch in range(first, self.epochs):
            random = np.random.default_rng([self.seed, epoch])
            shuffled = spans[random.permutation(len(spans))].tolist()
            epoch_key, *keys = random.integers(2**62, size=len(spans) + 1).tolist()
            for (start, stop), key in zip(shuffled, keys, strict=True):
                rate = self.learning_rate * max(1 - done / (self.size * self.epochs), LOWEST_RATE)
                if skipped <= 0:
                    yield WorkBlock(epoch, start, stop, rate, epoch_key, key)
                done, skipped = done + stop - start, skipped - 1


class History:
    """The mean loss of each epoch. It ends a run whose loss has left the range that training can give."""

    WORSE_THAN_UNTRAINED = 1.5  # times, over the last epoch

    def __init__(
        self, schedule: BlockSchedule, untrained_loss: float, unit: str = "words", hopeless: float = 100
    ) -> None:
        """`hopeless` is the most times the untrained loss that any one block may have."""
        self.schedule, self._untrained_loss, self._unit, self._hopeless = schedule, untrained_loss, unit, hopeless
        self._losses, self._predictions = [0.0] * schedule.epochs, [0] * schedule.epochs
        self._epoch, self._seconds, self._started = 0, 0.0, time.perf_counter()
        self.done = self.blocks = 0

    @contextmanager
    def timed(self) -> Iterator[None]:
        self._started = time.perf_counter() - self._seconds
        yield
        self._seconds = time.perf_counter() - self._started

    def state(self) -> list[Any]:
        sums = np.array(self._losses), np.array(self._predictions, np.int64)
        return [self.done, self.blocks, self._epoch, time.perf_counter() - self._started, *sums]

    def restore(self, state: list[Any]) -> None:
        self.done, self.blocks, self._epoch, self._seconds, losses, predictions = state
        self._losses, self._predictions = losses.tolist(), predictions.tolist()

    def record(self, block: WorkBlock, result: tuple[float, int]) -> None:
        loss, predictions = result
        if not loss <= self._hopeless * self._untrained_loss * predictions:
            raise self.diverged()
        self._losses[block.epoch] += loss
        self._predictions[block.epoch] += predictions
        self._epoch = max(self._epoch, block.epoch)
        self.done, self.blocks = self.done + block.stop - block.start, self.blocks + 1

    def note(self) -> str:
        rate, loss = self.done / (time.perf_counter() - self._started), self._mean_loss(self._epoch)
        return f"epoch {self._epoch + 1}/{self.schedule.epochs}  {rate / 1e6:.1f}M {self._unit}/s  loss {loss or 0:.3f}"

    def finish(self, *weights: Float32s) -> dict[str, Any]:
        if not any(self._predictions):
            raise InvalidValueError(
                f"Subsampling left no two words together. Raise {option('sample')}, or set it to 0."
            )
        finite = all(np.isfinite([matrix.min(), matrix.max()]).all() for matrix in weights)
        if not finite or (self._mean_loss(-1) or 0) > self.WORSE_THAN_UNTRAINED * self._untrained_loss:
            raise self.diverged()
        return {
            "seconds": round(self._seconds, 4),
            "predictions": sum(self._predictions),
            "losses": [self._mean_loss(epoch) for epoch in range(self.schedule.epochs)],
        }

    def diverged(self) -> InvalidValueError:
        rate = self.schedule.learning_rate
        return InvalidValueError(
            f"Training diverged in epoch {self._epoch + 1}: the loss grew instead of falling. "
            f"Lower {option('learning_rate')} from {rate:g}, to {min(rate / 4, 0.05):g} or less."
        )

    def _mean_loss(self, epoch: int) -> float | None:
        return self._losses[epoch] / self._predictions[epoch] if self._predictions[epoch] else None
