"""The batches of each step, epoch after epoch, from a position that a checkpoint can keep."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from firth.runtime.checkpoints import State
from firth.runtime.cluster import Cluster

EpochBatches = Callable[[np.random.Generator], Iterable[Any]]
"""Makes the batches of one epoch, from that epoch's random generator."""


class StepBatches(NamedTuple):
    batches: list[Any]  # their gradients are added up
    begins_epoch: bool
    ends_epoch: bool


class BatchQueue:
    """A resumed run makes its epoch's batches again, and skips those that it has trained on.

    The batches must then come out the same, although they may depend on how far the run has come, and on `counters`
    that outlast an epoch. So the queue keeps each share of the run that they were told in this epoch, and the counters
    as they were when the epoch began.
    """

    def __init__(self, batches: EpochBatches, *, counters: dict[str, int], batches_per_step: int, seed: int) -> None:
        self._epoch_batches = batches
        self._counters = counters
        self._batches_per_step = batches_per_step
        self._seed = seed
        self._epoch = 0
        self._steps_in_epoch = 0
        self._counters_at_epoch_start = dict(counters)
        self._shares_told: list[float] = []
        self._shares_to_replay: Iterator[float] = iter(())

    def steps(self) -> Iterator[StepBatches]:
        """They never end: the schedule says when to stop."""
        return islice(self._steps_from_epoch_start(), self._steps_in_epoch, None)

    def share_to_tell(self, done: float) -> float:
        """The share of the run that is `done`; but for batches that are made again, the share that they first got."""
        share = next(self._shares_to_replay, done)
        self._shares_told.append(share)
        return share

    def state(self) -> State:
        return {
            "epoch": self._epoch,
            "steps_in_epoch": self._steps_in_epoch,
            "counters": self._counters_at_epoch_start,
            "shares_told": np.array(self._shares_told, np.float64),
        }

    def restore(self, state: State) -> None:
        self._epoch = state["epoch"]
        self._steps_in_epoch = state["steps_in_epoch"]
        for name, value in state["counters"].items():  # a Counter's `update` would add
            self._counters[name] = value
        self._shares_to_replay = iter(state["shares_told"].tolist())

    def _steps_from_epoch_start(self) -> Iterator[StepBatches]:
        while True:
            yield from self._steps_of_epoch()
            self._epoch += 1

    def _steps_of_epoch(self) -> Iterator[StepBatches]:
        self._steps_in_epoch = 0
        self._counters_at_epoch_start = dict(self._counters)
        self._shares_told = []
        random = np.random.default_rng([self._seed, self._epoch])
        batches = iter(self._epoch_batches(random))
        current = list(islice(batches, self._batches_per_step))
        while current:
            following = list(islice(batches, self._batches_per_step))
            self._steps_in_epoch += 1
            yield StepBatches(current, begins_epoch=self._steps_in_epoch == 1, ends_epoch=not following)
            current = following


def sharded(batches: EpochBatches, cluster: Cluster) -> EpochBatches:
    """This process's share of the batches. With fewer batches than processes, some are used twice."""
    if cluster.size == 1:
        return batches

    def shard(random: np.random.Generator) -> Iterable[Any]:
        remaining = iter(batches(random))
        first_round = list(islice(remaining, cluster.size))
        first = first_round[cluster.rank % len(first_round)]
        return chain([first], islice(remaining, cluster.rank, None, cluster.size))

    return shard
