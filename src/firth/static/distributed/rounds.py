"""Blocks dealt out to all workers in a fixed order, with a merge after each round."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Float64s
from firth.kernels.shared_rows import SharedTable
from firth.runtime.run import Run
from firth.static.distributed.merging import Merger, OnThreads
from firth.static.sgd.block_schedule import WorkBlock, Worker
from firth.static.sgd.loss_history import LossHistory

LEAST_ROUNDS = 32  # in an epoch
GROWTH = 6  # as the learning rate falls, rounds grow by up to this over the workers: many copies would drift apart
MANY_WORKERS = 8  # more than these need no more hot words
LEAST_HOT = 256  # words


class Cadence(NamedTuple):
    """How often a method is merged. See `merging.py`."""

    round_size: int  # tokens or pairs of all workers, who take a block each at least
    size_per_hot_word: int  # for every so many of those, one more word is hot for each worker
    allowance: float  # times the learning rate


class Rounds:
    """`workers` are those of this process, one for each thread."""

    def __init__(
        self,
        run: Run,
        *,
        workers: list[Worker],
        tables: list[SharedTable],
        history: LossHistory,
        cadence: Cadence,
        on_threads: OnThreads,
    ) -> None:
        self._run = run
        self._cluster = run.cluster
        self._workers = workers
        self._all_workers = run.threads * run.cluster.size
        self._history = history
        self._allowance = cadence.allowance
        self._on_threads = on_threads
        self._merges = 0
        self._first_round_blocks = self._blocks_in_first_round(cadence)

        round_size = self._first_round_blocks * history.schedule.block_size
        hot = round_size * min(self._all_workers, MANY_WORKERS) // cadence.size_per_hot_word
        self._merger = Merger(
            tables, hot=max(hot, LEAST_HOT), cluster=self._cluster, threads=run.threads, on_threads=on_threads
        )
        self._merger.warm_up()

    def advance(self, blocks: Iterator[WorkBlock]) -> int:
        """Train until every row has been merged. Returns the cause of a checkpoint, on which all processes agree."""
        taken: list[WorkBlock] = []
        results: list[Float64s] = []
        for number in range(1, self._merger.cycle + 1):
            in_round = list(islice(blocks, self._blocks_in_round(done=self._history.blocks + len(taken))))
            taken += in_round
            results.append(self._train(in_round))
            is_last = self._history.blocks + len(taken) == self._history.schedule.total_blocks
            self._merger.merge(self._merger.cycle if is_last else number, self._allowance * in_round[0].rate)
            self._merges += 1
            if is_last:
                break

        of_all_processes = self._cluster.sum(np.concatenate(results)).tolist()
        for block, (loss, predictions) in zip(taken, of_all_processes, strict=True):
            self._history.record(block, (loss, int(predictions)))
        (cause,) = self._cluster.largest(np.array([self._run.checkpoints.cause]))
        return int(cause)

    def record(self) -> dict[str, Any]:
        """For the model's history."""
        record: dict[str, Any] = {"deterministic": self._run.deterministic, "merges": self._merges}
        if self._cluster.size > 1:
            record["processes"] = self._cluster.size
            record["bytes_per_merge"] = self._merger.bytes // max(self._merges, 1)
        return record

    def _blocks_in_first_round(self, cadence: Cadence) -> int:
        schedule = self._history.schedule
        size = cadence.round_size
        if self._all_workers == 2:
            size *= 2  # each of two misses only half of the changes
        size = min(size, schedule.size // LEAST_ROUNDS)
        for_each = max(size // (schedule.block_size * self._all_workers), 1)
        return for_each * self._all_workers

    def _blocks_in_round(self, done: int) -> int:
        """Of all workers, after `done` blocks. Rounds grow as the learning rate falls."""
        share_left = 1 - done / self._history.schedule.total_blocks
        growth = max(1 / max(share_left, self._all_workers / GROWTH), 1)
        for_each = round(growth * self._first_round_blocks / self._all_workers)
        return for_each * self._all_workers

    def _train(self, blocks: list[WorkBlock]) -> Float64s:
        """The loss and the predictions of each block, or zeros for a block of another process."""
        results = np.zeros((len(blocks), 2))
        self._on_threads(partial(self._train_share, blocks, results))
        return results

    def _train_share(self, blocks: list[WorkBlock], results: Float64s, thread: int) -> None:
        first = self._cluster.rank * self._run.threads + thread
        for i in range(first, len(blocks), self._all_workers):
            results[i] = self._workers[thread](blocks[i])
