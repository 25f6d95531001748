"""Work on several threads, and a limit on them that the libraries keep too."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import TypeVar

from firth.runtime.machine import THREAD_LIMIT, thread_count

Result = TypeVar("Result")

JOBS_PER_THREAD = 2  # that may wait: enough to keep all busy, and few enough to need little memory
_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


@contextmanager
def default_threads(threads: int | None) -> Iterator[None]:
    """Within it, firth's own work takes so many threads in place of every core. None changes nothing."""
    if threads is None:
        yield
        return
    earlier = THREAD_LIMIT.set(thread_count(threads))
    try:
        yield
    finally:
        THREAD_LIMIT.reset(earlier)


@contextmanager
def limited_threads(threads: int | None) -> Iterator[None]:
    """As `default_threads`, for BLAS and PyTorch too, if they are loaded. The caller gets its own numbers back."""
    with default_threads(threads), ExitStack() as stack:
        if threads is not None:
            from threadpoolctl import threadpool_limits

            count = thread_count(threads)
            stack.enter_context(threadpool_limits(count, "blas"))
            torch = sys.modules.get("torch")
            if torch is not None:
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(count)
        yield


@contextmanager
def command_threads(threads: int | None) -> Iterator[None]:
    """As `limited_threads`, and for the libraries that a command has yet to start, which then keep that number."""
    if threads is None:
        yield
        return
    earlier = {name: os.environ.get(name) for name in _VARIABLES}
    os.environ.update(dict.fromkeys(_VARIABLES, str(thread_count(threads))))
    try:
        with limited_threads(threads):
            yield
    finally:
        for name, value in earlier.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def pools_take_work() -> bool:
    """Python's pools refuse it once the main thread has ended, though other threads and `atexit` hooks still run."""
    return threading.main_thread().is_alive()


def raise_unless_shutdown(error: RuntimeError) -> None:
    """For a pool's refusal. If the main thread has ended in the middle of the work, the caller does the rest itself."""
    if "shutdown" not in str(error):
        raise error


def results_in_order(jobs: Iterable[Callable[[], Result]], threads: int) -> Iterator[Result]:
    """Run the jobs on other threads while the next ones are made. A single job starts no thread."""
    remaining = iter(jobs)
    first_jobs = list(islice(remaining, 2))
    if threads == 1 or len(first_jobs) < 2:
        yield from (job() for job in chain(first_jobs, remaining))
        return

    from concurrent.futures import Future, ThreadPoolExecutor  # a quick command should not wait for it

    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, "firth")
    try:
        for job in chain(first_jobs, remaining):
            try:
                waiting.append(pool.submit(job))
            except RuntimeError as error:
                raise_unless_shutdown(error)
                waiting.append(Future())
                waiting[-1].set_result(job())
            while waiting and (waiting[0].done() or len(waiting) > JOBS_PER_THREAD * threads):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
