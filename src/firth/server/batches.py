"""Small requests share a batch, and a large one is spread over many. Each keeps its own errors and warnings."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from firth.base.errors import collected_warnings

LEAST_CHARACTERS = 32  # that a text counts for

Result = TypeVar("Result")


class SharedJob(ABC, Generic[Result]):
    """A request that wants a result for each text. Jobs of one class and with equal `settings` do the same `work`."""

    def __init__(self, texts: list[str], settings: tuple[object, ...]) -> None:
        self.texts = texts
        self.settings = (type(self), *settings)
        self.results: list[Result] = []
        self.warnings: list[str] = []
        self.error: Exception | None = None
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._suspects: list[str] = []

    @abstractmethod
    def work(self, texts: list[str]) -> Iterable[Result]: ...

    @abstractmethod
    def may_have_warned(self, result: Result) -> bool:
        """Whether a warning of the batch may be about the text that gave this result."""

    @property
    def is_complete(self) -> bool:
        return len(self.results) == len(self.texts)

    def take(self, texts: list[str], results: list[Result], has_warned: bool) -> None:
        """Its part of a batch."""
        self.results += results
        if has_warned:
            with_results = zip(texts, results, strict=True)
            self._suspects += [text for text, result in with_results if self.may_have_warned(result)]
        if self.is_complete:
            with collected_warnings() as self.warnings:
                self.raise_warnings()

    def raise_warnings(self) -> None:
        """Those of a batch count and quote other clients' texts. So the texts in doubt are done again, alone."""
        if self._suspects:
            self.work(self._suspects)


class BatchPart(NamedTuple):
    job: SharedJob[Any]
    texts: list[str]


def next_batch(jobs: deque[SharedJob[Any]], room: int) -> list[BatchPart]:
    """Takes the first job out, and those like it, until their texts fill so many characters."""
    settings = jobs[0].settings
    batch = []
    for job in [job for job in jobs if job.settings == settings]:
        texts = []
        for text in islice(job.texts, len(job.results), None):
            texts.append(text)
            room -= max(len(text), LEAST_CHARACTERS)
            if room <= 0:
                break
        jobs.remove(job)
        batch.append(BatchPart(job, texts))
        if room <= 0:
            break
    return batch


def work_on(batch: list[BatchPart]) -> None:
    """It raises nothing: an error goes to the job that causes it."""
    try:
        with collected_warnings() as warnings:
            results = iter(batch[0].job.work([text for part in batch for text in part.texts]))
    except Exception as error:
        if len(batch) == 1:
            batch[0].job.error = error
        else:
            for part in batch:
                work_on([part])
        return
    for job, texts in batch:
        try:
            job.take(texts, list(islice(results, len(texts))), has_warned=bool(warnings))
        except Exception as error:
            job.error = error
