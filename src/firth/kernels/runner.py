"""Runs blocks of work on plain threads. Progress, failures and Ctrl-C are all handled between blocks."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

Block = TypeVar("Block")
Result = TypeVar("Result")

REPORT_SECONDS = 0.1


def run_blocks(
    workers: Sequence[Callable[[Block], Result]],
    blocks: Iterable[Block],
    collect: Callable[[Block, Result], None] = lambda block, result: None,
    report: Callable[[], None] = lambda: None,
) -> None:
    """Give each worker a thread, and the next block whenever it is free.

    `collect` gets each block's result, one at a time. `report` is called now and then on the caller's thread.
    """
    remaining = iter(blocks)
    lock = threading.Lock()
    stopped = threading.Event()

    def work(worker: Callable[[Block], Result]) -> None:
        while not stopped.is_set():
            with lock:
                block = next(remaining, None)
            if block is None:
                return
            result = worker(block)
            with lock:
                collect(block, result)

    with ThreadPoolExecutor(len(workers), "firth") as pool:
        try:
            running = {pool.submit(work, worker) for worker in workers}
            while running:
                finished, running = wait(running, REPORT_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()  # raises what the worker raised
                report()
        finally:
            stopped.set()
