"""The one loop of word2vec, fastText and GloVe. Progress, checkpoints and merges all happen between its blocks.

Usually threads share the weights and take blocks as they come free. In a deterministic run, and across processes,
blocks are dealt out in rounds, and the workers' changes are merged after each.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from firth.arrays import Float64s
from firth.checkpoints import BY_TIME, State
from firth.kernels.rows import Table
from firth.kernels.runner import run_blocks
from firth.progress import progress_bar
from firth.static.merging import Merger, OnThreads
from firth.static.run import Run
from firth.static.schedule import EMPTY_BLOCK, Block, History

WARMING_UP, TRAINING = "Warming up", "Training"
LEAST_ROUNDS = 32  # in an epoch
MANY_WORKERS = 8

Worker = Callable[[Block], tuple[float, int]]
"""Trains on a block. Returns the summed loss, and the number of predictions behind it."""


class Cadence(NamedTuple):
    """How a method is merged. See `merging.py`."""

    round: int  # tokens or pairs of all workers, who take a block each at least
    spread: int  # for every so many of those, one more word is hot for each worker, up to `MANY_WORKERS`
    allowance: float  # times the learning rate


def fit(
    stage: str, history: History, tables: list[Table], worker: Callable[[int], Worker], cadence: Cadence, run: Run
) -> dict[str, Any]:
    """Returns the run's record."""
    checkpoints, schedule = run.checkpoints, history.schedule
    if saved := checkpoints.saved:
        if saved["stage"] != stage:  # the warm-up was over
            return {}
        history.restore(saved["history"])
        for table, values in zip(tables, saved["tables"], strict=True):
            table.values[:] = values
        checkpoints.saved = saved = None
    workers = [worker(thread) for thread in range(run.threads)]
    workers[0](EMPTY_BLOCK)  # compiles here, where Ctrl-C is heard and the clock is not running
    blocks, total = schedule.blocks(history.blocks), schedule.size * schedule.epochs

    def state() -> State:
        values = [table.values for table in tables]
        return {"stage": stage, "block_size": schedule.block_size, "history": history.state(), "tables": values}

    with ThreadPoolExecutor(run.threads, "firth") as pool, progress_bar(stage, total, run.progress) as report:

        def on_threads(work: Callable[[int], Any]) -> None:
            list(pool.map(work, range(run.threads))) if run.threads > 1 else work(0)

        def show() -> None:
            report(history.done, history.note())

        rounds = Rounds(workers, tables, history, cadence, on_threads, run) if run.merges else None
        with checkpoints.watching(), history.timed():
            while history.done < total:
                if rounds:
                    cause = rounds.advance(blocks)
                else:
                    run_blocks(workers, _until_due(blocks, run), history.record, show)
                    cause = checkpoints.cause
                show()
                if cause > (history.done == total) * BY_TIME:
                    checkpoints.save(state, history.done / total * (stage == TRAINING), cause)
    return history.finish(*(table.values for table in tables)) | (rounds.record() if rounds else {})


def _until_due(blocks: Iterator[Block], run: Run) -> Iterator[Block]:
    for block in blocks:
        yield block
        if run.checkpoints.cause:
            return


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
            self._merger.merge(
                round if part.stop < len(taken) else self._merger.rounds, self._allowance * taken[start].rate
            )
            self._merges += 1
        for block, (loss, predictions) in zip(taken, self._cluster.sum(results).tolist(), strict=True):
            self._history.record(block, (loss, int(predictions)))
        return int(self._cluster.largest(np.array([self._run.checkpoints.cause]))[0])

    def record(self) -> dict[str, Any]:
        sent = {"processes": self._cluster.size, "bytes_per_merge": self._merger.bytes // max(self._merges, 1)}
        return {"deterministic": self._run.deterministic, "merges": self._merges} | (
            sent if self._cluster.size > 1 else {}
        )

    def _train(self, blocks: list[Block], results: Float64s, thread: int) -> None:
        for i in range(self._cluster.rank * self._run.threads + thread, len(blocks), self._run.workers):
            results[i] = self._workers[thread](blocks[i])
