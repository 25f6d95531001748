"""The one loop of word2vec, fastText and GloVe. Progress, checkpoints and merges all happen between its blocks.

Usually threads share the weights and take blocks as they come free. In a deterministic run, and across processes,
blocks are dealt out in rounds, and the workers' changes are merged after each.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from firth.kernels.rows import SharedTable
from firth.kernels.runner import run_blocks
from firth.runtime.checkpoints import BY_TIME, State
from firth.runtime.progress import progress_bar
from firth.static.distributed.rounds import Cadence, Rounds, Worker
from firth.static.sgd.block_schedule import EMPTY_BLOCK, History, WorkBlock
from firth.static.training.static_run import StaticRun

WARMING_UP, TRAINING = "Warming up", "Training"
BLOCKS_AHEAD = 32  # for each worker


def fit(
    stage: str,
    history: History,
    tables: list[SharedTable],
    worker: Callable[[int], Worker],
    cadence: Cadence,
    run: StaticRun,
    expect: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Returns the run's record. `expect` hears of each block's start and stop some time before its worker does."""
    checkpoints, schedule = run.checkpoints, history.schedule
    if saved := checkpoints.saved:
        if saved["stage"] != stage:  # the warm-up was over
            return {}
        history.restore(saved["history"])
        for table, values in zip(tables, saved["tables"], strict=True):
            width = min(values.shape[1], table.values.shape[1])  # another processor may have padded the rows otherwise
            table.values[:, :width] = values[:, :width]
        checkpoints.saved = saved = None
    workers = [worker(thread) for thread in range(run.threads)]
    workers[0](EMPTY_BLOCK)  # compiles here, where Ctrl-C is heard and the clock is not running
    blocks, total = schedule.blocks(history.blocks), schedule.size * schedule.epochs
    if expect:
        blocks = _announced(blocks, expect, run)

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


def _announced(blocks: Iterator[WorkBlock], expect: Callable[[int, int], None], run: StaticRun) -> Iterator[WorkBlock]:
    """Only this process's own blocks, as `Rounds` deals them out."""
    waiting = deque[WorkBlock]()
    for number, block in enumerate(blocks):
        if number % run.workers // run.threads == run.cluster.rank:
            expect(block.start, block.stop)
        waiting.append(block)
        if len(waiting) == BLOCKS_AHEAD * run.workers:
            yield waiting.popleft()
    yield from waiting


def _until_due(blocks: Iterator[WorkBlock], run: StaticRun) -> Iterator[WorkBlock]:
    for block in blocks:
        yield block
        if run.checkpoints.cause:
            return
