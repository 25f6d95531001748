"""Chooses the strength of each kind of feature, by the calibrated loss on held-out texts.

From a start it tries the neighbours, with one strength, the n-grams' or all a step up or down, and moves to the best.
Many labels or texts are tuned on a sample of them.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from firth.base.arrays import Float32s
from firth.base.batching import batched
from firth.kernels.simd import LANES
from firth.runtime.progress import ShareDone
from firth.static.svm.dual_steps import Design
from firth.static.svm.folds import Fold, held_out_of
from firth.static.svm.label_set import LabelSet
from firth.static.svm.solver import OneAgainstRest, Solver, Strengths

Levels = tuple[int, ...]
"""Each strength, as a power of `STEP`."""

STEP = 3.0
START: Levels = (0, 0)
START_WITH_VECTORS: Levels = (-1, -1, 1)
LOWEST_LEVEL = -5
HIGHEST_LEVELS = (1, 1, 3)  # n-grams gain from more only where texts are near copies of each other
MOST_MOVES = 6
LEAST_GAIN = 0.002  # of the loss, for a move
LEAST_SUMMED_GAIN = 0.25  # over all held-out texts. Less is chance, which can lead to a model with one answer
LEAST_HELD_OUT = 10  # texts. With fewer, the start stays
TOLERANCE = 0.01

MOST_LABELS = 48
MOST_LABELS_OF_SEVERAL = 16  # which cost more, since every text has a part in each
MOST_PRODUCTS = 6e8  # of a feature and a label's weight, in one epoch of one candidate
LEAST_TEXTS = 2000


@dataclass(frozen=True)
class Tuning:
    solver: Solver
    labels: LabelSet
    folds: list[Fold]

    def best_strengths(self, report: ShareDone) -> Strengths:
        best = START_WITH_VECTORS if self.solver.design.vectors.shape[1] else START
        if len(held_out_of(self.folds)) < LEAST_HELD_OUT:
            return _strengths(best)
        sample = self.with_fewer_labels().with_fewer_texts()
        least_gain = LEAST_SUMMED_GAIN / max(len(held_out_of(sample.folds)), 1)
        losses: dict[Levels, float] = {}
        for move in range(MOST_MOVES):
            untried = [levels for levels in (best, *_neighbours(best)) if levels not in losses]
            losses.update(zip(untried, sample.losses(untried), strict=True))
            report((move + 1) / MOST_MOVES)
            lowest = min(losses, key=losses.__getitem__)
            if losses[best] - losses[lowest] <= max(LEAST_GAIN * losses[best], least_gain):
                break
            best = lowest
        return _strengths(best)

    def losses(self, candidates: list[Levels]) -> list[float]:
        if not candidates:
            return []
        solved = self.labels.solved
        problems = [OneAgainstRest(label, _strengths(levels)) for levels in candidates for label in solved]
        vectors = list(batched(problems, LANES))
        jobs = [partial(self._held_out_scores, vector, fold) for fold in self.folds for vector in vectors]
        scores = np.block(list(batched(self.solver.results(jobs), len(vectors))))
        texts = held_out_of(self.folds)
        by_candidate = np.hsplit(scores, len(candidates))
        return [self.labels.calibrated(own.copy(), self.solver.truth, texts).loss for own in by_candidate]

    def _held_out_scores(self, problems: list[OneAgainstRest], fold: Fold) -> Float32s:
        lanes = self.solver.start(problems)
        self.solver.fit(lanes, fold.train, TOLERANCE)
        return self.solver.scores(lanes, fold.held_out)[:, : len(problems)]

    def with_fewer_labels(self) -> "Tuning":
        """Those with most held-out texts. Of one label to a text, only their own texts are kept."""
        truth = self.solver.truth
        most = MOST_LABELS_OF_SEVERAL if self.labels.multi_label else MOST_LABELS
        if len(self.labels.labels) <= most:
            return self
        counts = truth[held_out_of(self.folds)].sum(axis=0)
        shuffled = np.random.default_rng(self.solver.seed).permutation(len(counts))
        kept = np.sort(shuffled[np.argsort(-counts[shuffled], kind="stable")[:most]])
        labels = self.labels._replace(labels=kept)
        if labels.multi_label:
            return Tuning(self.solver, labels, self.folds)
        has_label = truth[:, kept].sum(axis=1) > 0
        return Tuning(self.solver, labels, [fold.among(has_label) for fold in self.folds])

    def with_fewer_texts(self) -> "Tuning":
        products = _features_of_a_text(self.solver.design) * max(len(self.labels.solved), LANES // 2)
        most = max(math.floor(MOST_PRODUCTS / products / len(self.folds)), LEAST_TEXTS)
        random = np.random.default_rng(self.solver.seed)
        folds = [Fold(random.permutation(fold.train)[:most], fold.held_out) for fold in self.folds]
        return Tuning(self.solver, self.labels, folds)


def _strengths(levels: Levels) -> Strengths:
    """Without a level, the vectors have no strength."""
    words, characters, *of_vectors = (STEP**level for level in levels)
    return Strengths(words, characters, vectors=of_vectors[0] if of_vectors else 0.0)


def _neighbours(levels: Levels) -> list[Levels]:
    of_ngrams = (1, 1, 0)[: len(levels)]
    directions = np.vstack([np.eye(len(levels), dtype=int), of_ngrams, np.ones(len(levels), int)])
    moved = np.clip(levels + np.vstack([directions, -directions]), LOWEST_LEVEL, HIGHEST_LEVELS[: len(levels)])
    return [other for other in dict.fromkeys(map(tuple, moved.tolist())) if other != levels]


def _features_of_a_text(design: Design) -> float:
    """On average."""
    uses = np.bincount(design.tokens.columns, minlength=len(design.subwords.starts) - 1)
    subwords = int(uses @ np.diff(design.subwords.starts))
    ngrams = len(design.words.values) + len(design.characters.values) + subwords
    return ngrams / len(design.squares) + design.vectors.shape[1] + 1
