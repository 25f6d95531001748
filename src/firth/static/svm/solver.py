"""Solves many problems of one label against the rest, a vector of them to a thread.

No problem is shared among threads, so their number changes no result.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from operator import call
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csc_array

from firth.base.arrays import Float32s, Int64s
from firth.kernels.rows import aligned_zeros
from firth.kernels.simd import LANES
from firth.runtime.machine import memory_limit
from firth.runtime.threads import pools_take_work
from firth.static.svm.dual_steps import Design, Lanes, score_texts, take_steps

Result = TypeVar("Result")

MOST_EPOCHS = 40
STEPS_AT_ONCE = 1 << 15  # after which Ctrl-C is noticed
MEMORY_SHARE = 0.25  # of the machine's, for the problems that are being solved


class Strengths(NamedTuple):
    """The inverse of each kind of feature's penalty. An SVM's `C` is half of it."""

    words: float
    characters: float
    vectors: float


class OneAgainstRest(NamedTuple):
    label: int
    strengths: Strengths


@dataclass(frozen=True)
class Solver:
    design: Design
    truth: csc_array  # texts by labels
    seed: int
    threads: int
    emphasis: float = 1.0  # how much more a text counts for its own label than against another
    _is_stopped: threading.Event = field(default_factory=threading.Event)

    @property
    def weight_count(self) -> int:
        return self.design.features + self.design.vectors.shape[1] + 1

    def start(self, problems: Sequence[OneAgainstRest]) -> Lanes:
        """For at most `LANES` problems. A spare lane has no strength, and starts at its optimum."""
        texts = len(self.design.squares)
        lanes = Lanes(
            strengths=aligned_zeros(len(Strengths._fields) + 1, LANES),
            masks=np.zeros(texts, np.int32),
            signs=_signs_of_masks(),
            duals=aligned_zeros(texts, LANES),
            weights=aligned_zeros(self.weight_count, LANES),
            slack=1 / self.emphasis,
        )
        for lane, (label, strengths) in enumerate(problems):
            own_texts = self.truth.indices[self.truth.indptr[label] : self.truth.indptr[label + 1]]
            lanes.masks[own_texts] |= 1 << lane
            lanes.weights[-1, lane] = 2 * len(own_texts) / texts - 1  # the best bias by itself, to which it is drawn
            of_bias = max(strengths) / 2  # a greater one would slow the descent
            lanes.strengths[:, lane] = [*strengths, of_bias]
        lanes.duals[:, len(problems) :] = 1
        return lanes

    def fit(self, lanes: Lanes, texts: Int64s, tolerance: float) -> None:
        """Until an epoch adds less than that share to each objective. Another call may add texts."""
        random = np.random.default_rng(self.seed)
        objectives = lanes.duals.sum(axis=0) / 2  # about as it is at the optimum for the earlier texts
        for _ in range(MOST_EPOCHS):
            gains = np.zeros(LANES, np.float32)
            order = random.permutation(texts)
            for first in range(0, len(order), STEPS_AT_ONCE):
                if self._is_stopped.is_set():
                    return
                take_steps(self.design, lanes, order[first : first + STEPS_AT_ONCE], gains)
            objectives += gains
            if np.all(gains <= tolerance * objectives):
                return

    def scores(self, lanes: Lanes, texts: Int64s) -> Float32s:
        scores = aligned_zeros(len(texts), LANES)
        score_texts(self.design, lanes.weights, texts, scores)
        return scores

    def compile(self) -> None:
        """On the caller's thread, where Ctrl-C can stop it."""
        lanes = self.start([])
        no_texts = np.zeros(0, np.int64)
        self.scores(lanes, no_texts)
        take_steps(self.design, lanes, no_texts, np.zeros(LANES, np.float32))

    def results(self, jobs: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        """In the order of the jobs, each of which starts one vector of problems."""
        job_bytes = 4 * LANES * (len(self.design.squares) + self.weight_count)
        threads = min(self.threads, max(int(MEMORY_SHARE * memory_limit() / job_bytes), 1))
        if threads == 1 or not pools_take_work():
            yield from map(call, jobs)
            return
        with ThreadPoolExecutor(threads, "firth") as pool:
            try:
                yield from pool.map(call, jobs)
            except BaseException:
                self._is_stopped.set()  # or the pool would wait for whole fits
                raise


@cache
def _signs_of_masks() -> Float32s:
    signs = aligned_zeros(1 << LANES, LANES)
    signs[:] = 2 * ((np.arange(len(signs))[:, None] >> np.arange(LANES)) & 1) - 1
    return signs
