"""The requests for one model. They wait in the event loop, and the model works on a thread of its own."""

import asyncio
import contextvars
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from firth.runtime.machine import thread_count
from firth.runtime.threads import default_threads
from firth.server.batches import BatchPart, SharedJob, next_batch, work_on
from firth.server.refusals import too_busy

PAUSE_PER_ANSWER = 0.001  # seconds between two batches, at most
MOST_PAUSE = 0.25  # as a share of the last batch's time
ENOUGH_REQUESTS = 64  # a larger batch is hardly more efficient

Result = TypeVar("Result")


class ModelQueue:
    """One piece of work runs at a time: it uses every core, and models fill caches as they go.

    Only the event loop may call its methods, so it needs no lock.
    """

    def __init__(self, most_waiting: int, batch_characters: int) -> None:
        self._most_waiting = most_waiting
        self._batch_characters = batch_characters
        self._waiting = 0
        self._threads = thread_count(None)  # the limit must be carried to the model's thread
        self._worker = ThreadPoolExecutor(1, "firth-model")
        self._jobs: deque[SharedJob[Any]] = deque()
        self._has_new_job = asyncio.Event()
        self._batching: asyncio.Task[None] | None = None

    async def run(self, work: Callable[[], Result]) -> Result:
        with self._place():
            return await self._in_turn(work)

    async def share(self, job: SharedJob[Any]) -> None:
        """Return when the job has all its results."""
        with self._place():
            self._jobs.append(job)
            self._has_new_job.set()
            if self._batching is None or self._batching.done():
                self._batching = asyncio.create_task(self._run_batches())
            try:
                await job.ended
            except asyncio.CancelledError:
                if job in self._jobs:
                    self._jobs.remove(job)
                raise

    def run_at_start(self, work: Callable[[], None]) -> None:
        """Before there is an event loop."""
        self._submitted(work).result()

    def close(self) -> None:
        if self._batching is not None:
            self._batching.cancel()
        self._worker.shutdown(wait=False, cancel_futures=True)

    @contextmanager
    def _place(self) -> Iterator[None]:
        if self._waiting >= self._most_waiting:
            raise too_busy(f"{self._waiting:,} request(s) wait for this model, which is all that --max-waiting allows")
        self._waiting += 1
        try:
            yield
        finally:
            self._waiting -= 1

    def _in_turn(self, work: Callable[[], Result]) -> asyncio.Future[Result]:
        return asyncio.wrap_future(self._submitted(work))

    def _submitted(self, work: Callable[[], Result]) -> Future[Result]:
        def limited() -> Result:
            with default_threads(self._threads):
                return work()

        context = contextvars.copy_context()  # it holds the request's warnings
        return self._worker.submit(context.run, limited)

    async def _run_batches(self) -> None:
        while self._jobs:
            batch = next_batch(self._jobs, self._batch_characters)
            started = time.perf_counter()
            await self._in_turn(partial(work_on, batch))
            answered = self._hand_back(batch)
            await self._pause(answered, time.perf_counter() - started)

    def _hand_back(self, batch: list[BatchPart]) -> int:
        """Returns how many requests have their results."""
        answered = 0
        for job, _ in batch:
            if job.ended.cancelled():
                continue
            if job.error is not None:
                job.ended.set_exception(job.error)
            elif job.is_complete:
                job.ended.set_result(None)
                answered += 1
            else:
                self._jobs.append(job)  # behind those that have come meanwhile
        return answered

    async def _pause(self, answered: int, batch_seconds: float) -> None:
        """For the clients just answered to ask again. A client that is alone never waits.

        Or else they would form two groups, and the event loop's work for one would stall the model's for the other.
        """
        expected = min(len(self._jobs) + answered, ENOUGH_REQUESTS)
        if expected < 2:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(min(answered * PAUSE_PER_ANSWER, batch_seconds * MOST_PAUSE)):
                while len(self._jobs) < expected:
                    self._has_new_job.clear()
                    await self._has_new_job.wait()
