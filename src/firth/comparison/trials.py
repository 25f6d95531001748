"""Benchmarks as lists of items, on all of which every model is tried."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from firth.base.arrays import Int64s
from firth.base.options import RESTRICT, Layer
from firth.comparison import probe, resampling
from firth.comparison.resampling import Outcome
from firth.comparison.ridge import Features
from firth.data.labelled import entities
from firth.data.text.vocabulary import Text
from firth.evaluation.in_context import PairsInContext, judge
from firth.evaluation.similarity import RatedPair
from firth.evaluation.words import Items, try_words
from firth.models.encoder import Encoder

Labelled = Sequence[tuple[tuple[Text, ...], Any]]
"""The texts of each example, and its label, rating or tags."""


@dataclass(frozen=True)
class Trial:
    name: str
    task: str
    metric: str
    items: Sequence[Any]
    size: int
    seed: int
    run: Callable[[Encoder, Layer | None], Outcome]

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(ascii((self.task, self.seed, self.items)).encode()).hexdigest()

    def result(self, model: Encoder, layer: Layer | None) -> dict[str, Any]:
        outcome = self.run(model, layer)
        covered = int(outcome.covered.sum())
        score, *resampled = resampling.scores(outcome, self._draws) if covered else [None]
        return {"score": score, "covered": covered, "total": len(outcome.covered), "resampled": resampled}

    @cached_property
    def _draws(self) -> Any:
        return resampling.draws(self.size, self.seed)


def of_words(name: str, items: Items, seed: int) -> Trial:
    ratings = np.array([item.rating for item in items if isinstance(item, RatedPair)])

    def run(model: Encoder, layer: Layer | None) -> Outcome:
        values, covered = try_words(items, model, RESTRICT, "3cosadd", True, layer)
        return Outcome(values, covered, ratings=ratings if len(ratings) else None)

    return Trial(name, "words", "spearman" if len(ratings) else "accuracy", items, len(items), seed, run)


def in_context(name: str, splits: list[PairsInContext], seed: int) -> Trial:
    def run(model: Encoder, layer: Layer | None) -> Outcome:
        right, covered = judge(splits, model, layer)[1][-1]
        return Outcome(np.where(covered, right, 0.5), covered)  # a guess is right half of the time

    return Trial(name, "words", "accuracy", splits, len(splits[-1].labels), seed, run)


def of_examples(name: str, task: str, examples: Labelled, seed: int) -> Trial:
    if task == "similarity":
        metric, run = "spearman", partial(_rate, examples)
    elif task == "tag":
        is_entities = entities.are_entity_tags({tag for _, tags in examples for tag in tags})
        metric, run = "f1" if is_entities else "accuracy", partial(_tag, examples, _folds(examples, seed), is_entities)
    else:
        metric, run = "accuracy", partial(_classify, examples, _folds(examples, seed))
    return Trial(name, task, metric, examples, len(examples), seed, run)


def _folds(examples: Labelled, seed: int) -> Int64s:
    """Examples with the same first text share a fold, or a probe would be scored on what it has seen."""
    numbers: dict[str, int] = {}
    groups = [numbers.setdefault(str(texts[0]), len(numbers)) for texts, _ in examples]
    return np.random.default_rng(seed).permutation(len(numbers))[groups] % probe.FOLDS


def _sides(examples: Labelled, model: Encoder, layer: Layer | None) -> tuple[list[Features], Any]:
    sides = [probe.of_texts(model, texts, layer) for texts in zip(*(texts for texts, _ in examples), strict=True)]
    return sides, np.all(list(map(probe.has_values, sides)), axis=0)


def _rate(examples: Labelled, model: Encoder, layer: Layer | None) -> Outcome:
    (first, second), covered = _sides(examples, model, layer)
    cosines = (probe.unit_rows(first) * probe.unit_rows(second)).sum(axis=1)
    return Outcome(cosines, covered, ratings=np.array([rating for _, rating in examples]))


def _classify(examples: Labelled, folds: Int64s, model: Encoder, layer: Layer | None) -> Outcome:
    sides, covered = _sides(examples, model, layer)
    labels = np.unique([label for _, label in examples], return_inverse=True)[1]
    features = probe.of_pairs(*sides) if len(sides) == 2 else sides[0]
    return Outcome(probe.predictions(features, labels, folds) == labels, covered)


def _tag(examples: Labelled, folds: Int64s, is_entities: bool, model: Encoder, layer: Layer | None) -> Outcome:
    """A sentence is one item. F1 is the share of its true and predicted entities that match."""
    features, known = probe.of_words(model, [list(map(str, words)) for (words,), _ in examples], layer)
    lengths, true = [len(tags) for _, tags in examples], [tag for _, tags in examples for tag in tags]
    # One word's vector tells an entity's kind, but not where the entity begins.
    kinds = [re.sub("^B", "I", tag) for tag in true] if is_entities else true
    names, labels = np.unique(kinds, return_inverse=True)
    predicted = names[probe.predictions(features, labels, np.repeat(folds, lengths))].tolist()
    points = []
    for start, end in pairwise(np.cumsum([0, *lengths])):
        units: Any = entities.chunks_of if is_entities else enumerate
        ours, theirs = set(units(predicted[start:end])), set(units(true[start:end]))
        points.append((2 * len(ours & theirs), len(ours) + len(theirs)))
    won, possible = np.array(points).T
    return Outcome(won, known, possible)
