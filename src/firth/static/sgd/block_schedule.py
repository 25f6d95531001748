"""The order of a run's blocks, and the learning rate of each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Int64s

LOWEST_RATE = 1e-4  # of the first rate
KEYS = 2**62  # that a block's key is drawn from


class WorkBlock(NamedTuple):
    """The tokens or pairs from `start` to `stop`."""

    epoch: int
    start: int
    stop: int
    rate: float
    epoch_key: int  # for draws on which neighbouring blocks must agree
    key: int  # for all other draws

    @property
    def size(self) -> int:
        return self.stop - self.start


EMPTY_BLOCK = WorkBlock(epoch=0, start=0, stop=0, rate=0.0, epoch_key=0, key=0)

Worker = Callable[[WorkBlock], tuple[float, int]]
"""Trains on a block. Returns the summed loss, and the number of predictions behind it."""


@dataclass(frozen=True)
class BlockSchedule:
    """Every block follows from these numbers alone, whichever thread takes it."""

    size: int  # tokens or pairs in an epoch
    block_size: int
    epochs: int
    learning_rate: float
    seed: int
    cuts: Int64s | None = None  # where blocks begin, if not every `block_size`

    @property
    def total_size(self) -> int:
        return self.size * self.epochs

    @property
    def total_blocks(self) -> int:
        return len(self._starts) * self.epochs

    def blocks(self, skipped: int = 0) -> Iterator[WorkBlock]:
        """Blocks are shuffled, so that a corpus sorted by topic does no harm and threads work on different topics."""
        stops = np.append(self._starts[1:], self.size)
        spans = np.stack([self._starts, stops], axis=1)
        first_epoch, to_skip = divmod(skipped, len(spans))
        done = first_epoch * self.size
        for epoch in range(first_epoch, self.epochs):
            random = np.random.default_rng([self.seed, epoch])
            shuffled = spans[random.permutation(len(spans))].tolist()
            epoch_key, *keys = random.integers(KEYS, size=len(spans) + 1).tolist()
            for (start, stop), key in zip(shuffled, keys, strict=True):
                if to_skip:
                    to_skip -= 1
                else:
                    yield WorkBlock(epoch, start, stop, rate=self._rate_after(done), epoch_key=epoch_key, key=key)
                done += stop - start

    @cached_property
    def _starts(self) -> Int64s:
        return np.arange(0, self.size, self.block_size) if self.cuts is None else self.cuts

    def _rate_after(self, done: int) -> float:
        return self.learning_rate * max(1 - done / self.total_size, LOWEST_RATE)
