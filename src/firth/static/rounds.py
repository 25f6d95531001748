"""Blocks dealt out to all workers in a fixed order, with a merge after each round."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from firth.arrays import Float64s
from firth.kernels.rows import Table
from firth.static.merging import Merger, OnThreads
from firth.static.run import Run
from firth.static.schedule import Block, History

LEAST_ROUNDS = 32  # in an epoch
MANY_WORKERS = 8

Worker = Callable[[Block], tuple[float, int]]
"""Trains on a block. Returns the summed loss, and the number of predictions behind it."""


class Cadence(NamedTuple):
    """How a method is merged. See `merging.py`."""

    round: int  # tokens or pairs of all workers, who take a block each at least
    spread: int  # for every so many of those, one more word is hot for each worker, up to `MANY_WORKERS`
    allowance: float  # times the learning rate


class Rounds:
    def __init__(
        self,
        workers: list[Worker],
        tables: list[Table],
        history: History,
        cadence: Cadence,
        on_threads: OnThreads,
        run: Run,
    ) -> None:
        self._workers, self._history, self._on_threads, self._run = workers, history, on_threads, run
        self._cluster, schedule = run.checkpoints.cluster, history.schedule
        each = min(cadence.round, schedule.size // LEAST_ROUNDS) // (schedule.block_size * run.workers)
        self._size, self._allowance, self._merges = max(each, 1) * run.workers, cadence.allowance, 0
        hot = max(self._size * schedule.block_size * min(run.workers, MANY_WORKERS) // cadence.spread, 1)
        self._merger = Merger(tables, hot, self._cluster, run.threads, on_threads)
        self._merger.merge(self._merger.rounds, 0.0)  # compiles, and waits for the other processes
        self._merger.merge(1, 0.0)
        self._merger.bytes = 0

    def advance(self, blocks: Iterator[Block]) -> int:
        """Train until every row has been merged. Returns the cause of a checkpoint, on which all processes agree."""
        taken = list(islice(blocks, self._merger.rounds * self._size))
        results = np.zeros((len(taken), 2))
        for round, start in enumerate(range(0, len(taken), self._size), 1):
            part = slice(start, start + self._size)
            self._on_threads(partial(self._train, taken[part], results[part]))
            is_last = part.stop >= len(taken)
            self._merger.merge(self._merger.rounds if is_last else round, self._allowance * taken[start].rate)
            self._merges += 1
        for block, (loss, predictions) in zip(taken, self._cluster.sum(results).tolist(), strict=True):
            self._history.record(block, (loss, int(predictions)))
        return int(self._cluster.largest(np.array([self._run.checkpoints.cause]))[0])

    def record(self) -> dict[str, Any]:
        record = {"deterministic": self._run.deterministic, "merges": self._merges}
        sent = {"processes": self._cluster.size, "bytes_per_merge": self._merger.bytes // max(self._merges, 1)}
        return record | sent if self._cluster.size > 1 else record

    def _train(self, blocks: list[Block], results: Float64s, thread: int) -> None:
        for i in range(self._cluster.rank * self._run.threads + thread, len(blocks), self._run.workers):
            results[i] = self._workers[thread](blocks[i])
