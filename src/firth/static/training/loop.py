"""The one loop of word2vec, fastText and GloVe. Progress, checkpoints and merges all happen between its blocks.

Usually threads share the weights and take blocks as they come free. In a deterministic run, and across processes,
blocks are dealt out in rounds, and the workers' changes are merged after each.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from firth.kernels.runner import run_blocks
from firth.kernels.shared_rows import SharedTable
from firth.runtime.checkpoints import BY_TIME, State, asks_to_stop
from firth.runtime.progress import progress_bar
from firth.static.distributed.rounds import Cadence, Rounds
from firth.static.sgd.block_schedule import EMPTY_BLOCK, WorkBlock, Worker
from firth.static.sgd.loss_history import LossHistory
from firth.static.training.static_run import StaticRun

# The stages of a run. The progress bar shows these names, and checkpoints store them.
WARMING_UP = "Warming up"
TRAINING = "Training"

BLOCKS_AHEAD = 32  # for each worker


@dataclass(frozen=True, kw_only=True)
class SgdLoop:
    """One stage of a run."""

    stage: str
    run: StaticRun
    history: LossHistory
    tables: dict[str, SharedTable]  # the weights, by their names in a checkpoint
    make_worker: Callable[[int], Worker]  # for a thread's number
    cadence: Cadence
    expect: Callable[[int, int], None] | None = None  # is told each block's start and stop well before its turn

    def fit(self) -> dict[str, Any]:
        """Train, and return what the model's history keeps of it."""
        checkpoints = self.run.checkpoints
        if checkpoints.saved:
            if checkpoints.saved["stage"] != self.stage:  # the warm-up was over
                return {}
            self._restore(checkpoints.saved)
            checkpoints.saved = None

        workers = [self.make_worker(thread) for thread in range(self.run.threads)]
        workers[0](EMPTY_BLOCK)  # compiles here, where Ctrl-C is heard and the clock is not running
        with ThreadPoolExecutor(self.run.threads, "firth") as pool:
            merges = self._train(workers, pool)
        return self.history.finish(table.values for table in self.tables.values()) | merges

    def _train(self, workers: list[Worker], pool: ThreadPoolExecutor) -> dict[str, Any]:
        """Returns the record of the merges, if there were any."""
        history = self.history
        checkpoints = self.run.checkpoints
        blocks = history.schedule.blocks(skipped=history.blocks)
        if self.expect:
            blocks = self._announced(blocks, self.expect)

        with progress_bar(self.stage, history.schedule.total_size, self.run.progress) as report:

            def show() -> None:
                report(history.done, history.note())

            rounds = self._rounds(workers, pool) if self.run.merges else None
            with checkpoints.watching(), history.timed():
                while not history.is_finished:
                    if rounds:
                        cause = rounds.advance(blocks)
                    else:
                        run_blocks(workers, self._until_checkpoint(blocks), collect=history.record, report=show)
                        cause = checkpoints.cause
                    show()
                    if asks_to_stop(cause) or (cause == BY_TIME and not history.is_finished):
                        checkpoints.save(self._state, self._share_done(), cause)
        return rounds.record() if rounds else {}

    def _rounds(self, workers: list[Worker], pool: ThreadPoolExecutor) -> Rounds:
        return Rounds(
            self.run,
            workers=workers,
            tables=list(self.tables.values()),
            history=self.history,
            cadence=self.cadence,
            on_threads=partial(_on_threads, pool, self.run.threads),
        )

    def _until_checkpoint(self, blocks: Iterator[WorkBlock]) -> Iterator[WorkBlock]:
        for block in blocks:
            yield block
            if self.run.checkpoints.cause:
                return

    def _announced(self, blocks: Iterator[WorkBlock], expect: Callable[[int, int], None]) -> Iterator[WorkBlock]:
        """The same blocks, held back until `expect` has been told of those that this process will take."""
        run = self.run
        waiting = deque[WorkBlock]()
        for number, block in enumerate(blocks):
            worker = number % run.workers  # as `Rounds` deals them out
            if worker // run.threads == run.cluster.rank:
                expect(block.start, block.stop)
            waiting.append(block)
            if len(waiting) == BLOCKS_AHEAD * run.workers:
                yield waiting.popleft()
        yield from waiting

    def _share_done(self) -> float:
        if self.stage == WARMING_UP:
            return 0.0
        return self.history.done / self.history.schedule.total_size

    def _state(self) -> State:
        return {
            "stage": self.stage,
            "block_size": self.history.schedule.block_size,
            "history": self.history.state(),
            "tables": {name: table.values for name, table in self.tables.items()},
        }

    def _restore(self, state: State) -> None:
        self.history.restore(state["history"])
        for name, table in self.tables.items():
            saved = state["tables"][name]
            width = min(saved.shape[1], table.values.shape[1])  # another processor may have padded the rows otherwise
            table.values[:, :width] = saved[:, :width]


def _on_threads(pool: ThreadPoolExecutor, threads: int, work: Callable[[int], Any]) -> None:
    if threads == 1:
        work(0)
    else:
        list(pool.map(work, range(threads)))
