"""The weights of all labels, and the scores that held-out texts got before they were learnt too."""

from functools import partial
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.kernels.simd import LANES
from firth.runtime.progress import ShareDone
from firth.static.svm.folds import Fold, held_out_of
from firth.static.svm.solver import OneAgainstRest, Solver

TOLERANCE = 0.001


class Fitted(NamedTuple):
    weights: Float32s  # of the n-grams, the vectors and the bias
    held_out_scores: Float32s


def fitted(
    solver: Solver, problems: list[OneAgainstRest], folds: list[Fold], texts: Int64s, report: ShareDone
) -> Fitted:
    """The weights go on from those of the last fold, which lacks only some of the texts."""
    result = Fitted(
        weights=np.empty((solver.weight_count, len(problems)), np.float32),
        held_out_scores=np.empty((len(held_out_of(folds)), len(problems)), np.float32),
    )

    def fit(columns: slice, fold: Fold, scores: Float32s, is_last: bool) -> None:
        own = problems[columns]
        lanes = solver.start(own)
        solver.fit(lanes, fold.train, TOLERANCE)
        scores[:, columns] = solver.scores(lanes, fold.held_out)[:, : len(own)]
        if is_last:
            if len(fold.train) < len(texts):
                solver.fit(lanes, texts, TOLERANCE)
            result.weights[:, columns] = lanes.weights[:, : len(own)]

    folds = folds or [Fold(texts, held_out=texts[:0])]
    ends = np.cumsum([len(fold.held_out) for fold in folds])
    jobs = [
        partial(fit, slice(first, first + LANES), fold, scores, is_last=fold is folds[-1])
        for fold, scores in zip(folds, np.split(result.held_out_scores, ends[:-1]), strict=True)
        for first in range(0, len(problems), LANES)
    ]
    jobs.reverse()  # the longest first
    for done, _ in enumerate(solver.results(jobs), start=1):
        report(done / len(jobs))
    return result
