"""The loop of steps. It scores the table now and then, and ends with the best one."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from itertools import chain, count, islice
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from firth.base.arrays import Float32s
from firth.runtime.checkpoints import State
from firth.runtime.machine import require_memory
from firth.runtime.progress import progress_bar
from firth.runtime.run import Run
from firth.static.contrastive.loss import BagBatch, loss_and_gradients
from firth.static.contrastive.rows import TrainableRows
from firth.static.contrastive.table import LearningTable

PATIENCE = 2  # scores in a row that are no better
BYTES_PER_SCORE = 16  # in the arrays of one step's softmax


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What is learnt, and for how long."""

    batches: Callable[[int], Iterator[BagBatch]]  # of an epoch, and the same whenever they are asked for
    steps_in_epoch: int
    epochs: int
    score: Callable[[LearningTable], float] | None  # on held-out texts; higher is better
    steps_between_scores: int
    least_gain: float = 0.0  # for which training goes on
    learning_rate: float
    temperature: float

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_in_epoch


@dataclass
class Course:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0
    scores: list[float] = field(default_factory=list)  # the first is that of the untrained table
    best_step: int = 0
    scores_since_gain: int = 0


def require_room_for_batch(size: int, cure: str) -> None:
    require_memory(BYTES_PER_SCORE * size**2, f"A batch of {size:,} texts", cure)


def fit(trained: TrainableRows, lesson: Lesson, run: Run) -> tuple[Float32s, dict[str, Any]]:
    """The best rows, and what the model's history keeps of the run. All of a checkpoint's facts must be known."""
    run.checkpoints.begin()
    # BLAS's own threads would spin between its products, while the kernels need the cores.
    with ThreadPoolExecutor(run.threads, "firth") as pool, threadpool_limits(1, "blas"):
        return _Fitting(LearningTable(trained.first_rows(), pool, run.threads), trained.dim, lesson, run).fit()


class _Fitting:
    def __init__(self, table: LearningTable, dim: int, lesson: Lesson, run: Run) -> None:
        self._table = table
        self._dim = dim
        self._lesson = lesson
        self._run = run
        self._course = Course()
        self._best = table.rows.copy() if lesson.score else table.rows

    def fit(self) -> tuple[Float32s, dict[str, Any]]:
        checkpoints = self._run.checkpoints
        if checkpoints.saved:
            self._restore(checkpoints.saved)
            checkpoints.saved = None
        elif self._lesson.score:
            self._course.scores.append(self._lesson.score(self._table))
        with checkpoints.watching():
            self._take_steps()
        course = self._course
        return self._best, {
            "seconds": round(course.seconds, 4),
            "steps": course.steps,
            "best_step": course.best_step if course.scores else course.steps,
            "dev_scores": course.scores,
            "stopped": self._reason_to_stop(),
        }

    def _take_steps(self) -> None:
        lesson = self._lesson
        course = self._course
        checkpoints = self._run.checkpoints
        batches = self._remaining_batches()
        with progress_bar("Training", lesson.steps, self._run.progress) as report:
            while not self._reason_to_stop():
                started = time.perf_counter()
                loss = self._step(next(batches))
                course.steps += 1
                course.seconds += time.perf_counter() - started
                if course.steps % lesson.steps_between_scores == 0 or self._reason_to_stop():
                    self._take_score()
                report(course.steps, f"loss {loss:.3f}")
                cause = checkpoints.cause
                if cause:
                    checkpoints.save(self._state, course.steps / lesson.steps, cause)

    def _remaining_batches(self) -> Iterator[BagBatch]:
        first_epoch, taken = divmod(self._course.steps, self._lesson.steps_in_epoch)
        batches = chain.from_iterable(map(self._lesson.batches, count(first_epoch)))
        yield from islice(batches, taken, None)

    def _step(self, batch: BagBatch) -> float:
        texts = self._table.sums(batch.bags)
        loss, gradients = loss_and_gradients(texts, batch, self._lesson.temperature, self._table.pool)
        self._table.descend(batch.bags, gradients, self._lesson.learning_rate)
        return loss

    def _take_score(self) -> None:
        if self._lesson.score is None:
            return
        course = self._course
        started = time.perf_counter()
        score = self._lesson.score(self._table)
        gain = score - max(course.scores)
        course.scores.append(score)
        course.scores_since_gain = 0 if gain > self._lesson.least_gain else course.scores_since_gain + 1
        if gain > 0:
            course.best_step = course.steps
            np.copyto(self._best, self._table.rows)
        course.seconds += time.perf_counter() - started

    def _reason_to_stop(self) -> str | None:
        if self._course.steps >= self._lesson.steps:
            return "epochs"
        if self._course.scores_since_gain >= PATIENCE:
            return "early"
        if self._run.minutes is not None and self._course.seconds >= 60 * self._run.minutes:
            return "minutes"
        return None

    def _state(self) -> State:
        """Without the rows' padding, which differs between processors."""
        return {
            "course": asdict(self._course),
            "rows": np.ascontiguousarray(self._table.rows[:, : self._dim]),
            "best": np.ascontiguousarray(self._best[:, : self._dim]),
            "squares": self._table.squares,
        }

    def _restore(self, state: State) -> None:
        self._course = Course(**state["course"])
        self._best[:, : self._dim] = state["best"]
        self._table.rows[:, : self._dim] = state["rows"]
        self._table.squares[:] = state["squares"]
