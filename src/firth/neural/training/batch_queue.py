"""The batches of each step, epoch after epoch, from a position that a checkpoint can keep."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np

from firth.runtime.cluster import Cluster

Batches = Callable[[np.random.Generator], Iterable[Any]]
"""Of one epoch."""


class Step(NamedTuple):
    batches: list[Any]
    begins_epoch: bool
    ends_epoch: bool


class Feed:
    """A resumed run makes its epoch's batches again, and skips those that it has had.

    Batches may depend on how far the run has come, and on `counters` of their own. So the feed keeps what it has
    answered in this epoch, and the counters as they were when the epoch began.
    """

    def __init__(self, batches: Batches, counters: dict[str, int], accumulate: int, seed: int) -> None:
        self._batches, self._counters, self._accumulate, self._seed = batches, counters, accumulate, seed
        self._epoch, self._taken, self._first_counters = 0, 0, dict(counters)
        self._answers: list[float] = []
        self._old_answers: Iterator[float] = iter(())

    def answer(self, done: float) -> float:
        self._answers.append(next(self._old_answers, done))
        return self._answers[-1]

    def steps(self) -> Iterator[Step]:
        return islice(self._from_epoch_start(), self._taken, None)

    def state(self) -> list[Any]:
        return [self._epoch, self._taken, self._first_counters, np.array(self._answers, np.float64)]

    def restore(self, state: list[Any]) -> None:
        self._epoch, self._taken, counters, answers = state
        for name, value in counters.items():
            self._counters[name] = value
        self._old_answers = iter(answers.tolist())

    def _from_epoch_start(self) -> Iterator[Step]:
        for epoch in count(self._epoch):
            self._epoch, self._taken, self._first_counters, self._answers = epoch, 0, dict(self._counters), []
            batches = iter(self._batches(np.random.default_rng([self._seed, epoch])))
            upcoming = list(islice(batches, self._accumulate))
            while current := upcoming:
                upcoming, self._taken = list(islice(batches, self._accumulate)), self._taken + 1
                yield Step(current, self._taken == 1, not upcoming)


def dealt(batches: Batches, cluster: Cluster) -> Batches:
    """This process's share of the batches. With fewer batches than processes, some are used twice."""

    def share(random: np.random.Generator) -> Iterable[Any]:
        head = list(islice(rest := iter(batches(random)), cluster.size))
        return chain([head[cluster.rank % len(head)]], islice(rest, cluster.rank, None, cluster.size))

    return share if cluster.size > 1 else batches
