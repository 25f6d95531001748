"""Blocks dealt out to all workers in a fixed order, with a merge after each round."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Float64s
from firth.kernels.rows import SharedTable
from firth.runtime.checkpoints import NOT_DUE
from firth.static.distributed.merging import Merger, OnThreads
from firth.static.sgd.block_schedule import History, WorkBlock
from firth.static.training.static_run import StaticRun

LEAST_ROUNDS = 32  # in an epoch
GROWTH = 6  # rounds grow as the learning rate falls, to this over the workers: many copies drift too far apart
MANY_WORKERS, LEAST_HOT = 8, 256
# A network could not carry so many merges of a large corpus. So across processes its rounds grow with the corpus and
# its hot words with the vocabulary, which merges a word of a given count as often as a small corpus would.
LONG_ROUNDS, LONG_SPREAD = 64, 128  # in an epoch; words of the vocabulary, in place of `Cadence.spread`
MOST_BLOCKS = 256  # for a worker in one round, so that a signal is heard in seconds

Worker = Callable[[WorkBlock], tuple[float, int]]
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
        tables: list[SharedTable],
        history: History,
        cadence: Cadence,
        on_threads: OnThreads,
        run: StaticRun,
    ) -> None:
        self._workers, self._history, self._on_threads, self._run = workers, history, on_threads, run
        self._cluster, schedule = run.cluster, history.schedule
        usual = cadence.round * (2 if run.workers == 2 else 1)  # each of two misses only half of the changes
        round, many = min(usual, schedule.size // LEAST_ROUNDS), min(run.workers, MANY_WORKERS)
        long_round = min(schedule.size // LONG_ROUNDS, MOST_BLOCKS * schedule.block_size * run.workers)
        self._is_long = long_round > 2 * round and not run.deterministic
        each = (long_round if self._is_long else round) // (schedule.block_size * run.workers)
        self._size, self._allowance, self._merges = max(each, 1) * run.workers, cadence.allowance, 0
        hot = self._size * schedule.block_size * many // cadence.spread
        if self._is_long:
            hot = min(hot, max(table.words for table in tables) * many // LONG_SPREAD)
        self._merger = Merger(tables, max(hot, LEAST_HOT), self._cluster, run.threads, on_threads)
        self._merger.merge(self._merger.rounds, 0.0)  # compiles, and waits for the other processes
        self._merger.merge(1, 0.0)
        self._merger.bytes = 0

    def advance(self, blocks: Iterator[WorkBlock]) -> int:
        """Train until every row has been merged. Returns the cause of a checkpoint, on which all processes agree."""
        taken, results, cause = list[WorkBlock](), list[Float64s](), NOT_DUE
        for round in range(1, self._merger.rounds + 1):
            taken += (some := list(islice(blocks, self._next_size(len(taken)))))
            results.append(np.zeros((len(some), 2)))
            self._on_threads(partial(self._train, some, results[-1]))
            ends = round == self._merger.rounds or self._history.blocks + len(taken) == self._history.schedule.count
            if ends or self._is_long:  # short rounds keep their pattern, and so repeat exactly
                cause = int(self._cluster.largest(np.array([self._run.checkpoints.cause]))[0])
            is_last = ends or cause
            self._merger.merge(self._merger.rounds if is_last else round, self._allowance * some[0].rate)
            self._merges += 1
            if is_last:
                break
        for block, (loss, predictions) in zip(taken, self._cluster.sum(np.concatenate(results)).tolist(), strict=True):
            self._history.record(block, (loss, int(predictions)))
        return cause

    def record(self) -> dict[str, Any]:
        record = {"deterministic": self._run.deterministic, "merges": self._merges}
        sent = {"processes": self._cluster.size, "bytes_per_merge": self._merger.bytes // max(self._merges, 1)}
        return record | sent if self._cluster.size > 1 else record

    def _next_size(self, taken: int) -> int:
        left = 1 - (self._history.blocks + taken) / self._history.schedule.count
        growth = 1 if self._is_long else max(1 / max(left, self._run.workers / GROWTH), 1)
        return round(growth * self._size / self._run.workers) * self._run.workers

    def _train(self, blocks: list[WorkBlock], results: Float64s, thread: int) -> None:
        for i in range(self._cluster.rank * self._run.threads + thread, len(blocks), self._run.workers):
            results[i] = self._workers[thread](blocks[i])
