"""Benchmarks as lists of items, on all of which every model is tried."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, pairwise
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from firth.base.arrays import Flags, Int64s
from firth.base.options import Layer
from firth.comparison import bootstrap, probe
from firth.comparison.bootstrap import Outcome
from firth.comparison.ridge import FeatureRows
from firth.data.labelled import entities
from firth.data.labelled.records import as_list
from firth.data.text.vocabulary import Text
from firth.evaluation.in_context import answer_in_context
from firth.evaluation.in_context_files import InContextSplits
from firth.evaluation.words import WordItems, WordScoring, pairs_in, try_words
from firth.methods.tasks import Classify
from firth.models.encoder import Encoder
from firth.models.task_model import Labelling, TaskModel, encoder_of

POINTS_OF_A_GUESS = 0.5  # between yes and no


class ProbeExample(NamedTuple):
    texts: tuple[Text, ...]  # one or two
    target: Any  # a label, a tuple of labels, a rating, or a tag for each word


@dataclass(frozen=True, kw_only=True)
class TrialResult:
    score: float | None  # None if no item is covered
    resampled: list[float]
    covered: int
    total: int


@dataclass(frozen=True, kw_only=True)
class Trial:
    name: str
    task: str
    metric: str
    items: Sequence[Any]  # all that the scores depend on
    size: int  # of the items that are resampled
    seed: int
    run: Callable[[Encoder, Layer | None], Outcome]
    bm25: Callable[[], Outcome] | None = None  # of a benchmark of retrieval

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(ascii((self.task, self.seed, self.items)).encode()).hexdigest()

    def result(self, model: Encoder | TaskModel, layer: Layer | None) -> TrialResult:
        """A classifier is scored by its own predictions if it knows the labels, and else a task model's encoder is."""
        if isinstance(model, TaskModel) and self.task == Classify.name and _knows_labels(model, self.items):
            outcome = _own_predictions(self.items, model)
        elif isinstance(model, TaskModel) and not model.encoders:
            return TrialResult(score=None, resampled=[], covered=0, total=self.size)
        else:
            outcome = self.run(encoder_of(model), layer)
        return self._result_of(outcome)

    def result_of_bm25(self) -> TrialResult:
        if self.bm25 is None:
            return TrialResult(score=None, resampled=[], covered=0, total=self.size)
        return self._result_of(self.bm25())

    def _result_of(self, outcome: Outcome) -> TrialResult:
        covered = int(outcome.covered.sum())
        total = len(outcome.covered)
        if not covered:
            return TrialResult(score=None, resampled=[], covered=0, total=total)
        score, *resampled = bootstrap.scores(outcome, self._resamples)
        return TrialResult(score=score, resampled=resampled, covered=covered, total=total)

    @cached_property
    def _resamples(self) -> list[bootstrap.Counts]:
        return bootstrap.draw_resamples(self.size, self.seed)


def of_words(name: str, items: WordItems, seed: int) -> Trial:
    pairs = pairs_in(items)
    ratings = np.array([pair.rating for pair in pairs]) if pairs else None

    def run(model: Encoder, layer: Layer | None) -> Outcome:
        values, covered = try_words(items, model, WordScoring(layer=layer))
        return Outcome(values, covered, ratings=ratings)

    metric = "spearman" if pairs else "accuracy"
    return Trial(name=name, task="words", metric=metric, items=items, size=len(items), seed=seed, run=run)


def in_context(name: str, splits: InContextSplits, seed: int) -> Trial:
    def run(model: Encoder, layer: Layer | None) -> Outcome:
        dev = answer_in_context(splits, model, layer).dev
        return Outcome(np.where(dev.covered, dev.right, POINTS_OF_A_GUESS), dev.covered)

    size = len(splits.dev.labels)
    return Trial(name=name, task="words", metric="accuracy", items=splits, size=size, seed=seed, run=run)


def of_examples(name: str, task: str, examples: list[ProbeExample], seed: int) -> Trial:
    if task == "similarity":
        metric = "spearman"
        run = partial(_rate, examples)
    elif task == "tag":
        has_entities = entities.are_entity_tags(set(all_tags(examples)))
        metric = "f1" if has_entities else "accuracy"
        run = partial(_tag, examples, _folds(examples, seed), has_entities)
    elif _have_label_sets(examples):
        metric = "micro-f1"
        run = partial(_give_labels, examples, _folds(examples, seed))
    else:
        metric = "accuracy"
        run = partial(_classify, examples, _folds(examples, seed))
    return Trial(name=name, task=task, metric=metric, items=examples, size=len(examples), seed=seed, run=run)


def all_tags(examples: list[ProbeExample]) -> list[str]:
    return [tag for example in examples for tag in example.target]


def _folds(examples: list[ProbeExample], seed: int) -> Int64s:
    """Examples with the same first text share a fold, or a probe would be scored on what it has seen."""
    first_texts = [str(example.texts[0]) for example in examples]
    group_of_text = {text: group for group, text in enumerate(dict.fromkeys(first_texts))}
    fold_of_group = np.random.default_rng(seed).permutation(len(group_of_text)) % probe.FOLDS
    return fold_of_group[[group_of_text[text] for text in first_texts]]


def _embedded(examples: list[ProbeExample], model: Encoder, layer: Layer | None) -> tuple[list[FeatureRows], Flags]:
    """The rows of the first texts, and of the second ones if there are any; and whether an example has all of its."""
    columns = zip(*(example.texts for example in examples), strict=True)
    sides = [probe.of_texts(model, texts, layer) for texts in columns]
    covered = np.all([probe.has_values(side) for side in sides], axis=0)
    return sides, np.asarray(covered)


def _rate(examples: list[ProbeExample], model: Encoder, layer: Layer | None) -> Outcome:
    (first, second), covered = _embedded(examples, model, layer)
    cosines = (probe.unit_rows(first) * probe.unit_rows(second)).sum(axis=1)
    return Outcome(cosines, covered, ratings=np.array([example.target for example in examples]))


def _classify(examples: list[ProbeExample], folds: Int64s, model: Encoder, layer: Layer | None) -> Outcome:
    sides, covered = _embedded(examples, model, layer)
    features = probe.of_pairs(*sides) if len(sides) == 2 else sides[0]
    _, labels = np.unique([example.target for example in examples], return_inverse=True)
    return Outcome(probe.predictions(features, labels, folds) == labels, covered)


def _give_labels(examples: list[ProbeExample], folds: Int64s, model: Encoder, layer: Layer | None) -> Outcome:
    (features,), covered = _embedded(examples, model, layer)
    names = sorted(set(all_tags(examples)))
    true = np.array([np.isin(names, example.target) for example in examples])
    predicted = probe.label_sets(features, true, folds)
    return _micro_f1(examples, [list(compress(names, row)) for row in predicted], covered)


def _micro_f1(examples: list[ProbeExample], predicted: list[list[str]], covered: Flags) -> Outcome:
    pairs = [(set(example.target), set(labels)) for example, labels in zip(examples, predicted, strict=True)]
    won = [2 * len(true & given) for true, given in pairs]
    possible = [len(true) + len(given) for true, given in pairs]
    return Outcome(np.array(won), covered, possible=np.array(possible))


def _have_label_sets(examples: Sequence[ProbeExample]) -> bool:
    return isinstance(examples[0].target, tuple)


def _knows_labels(model: TaskModel, examples: Sequence[ProbeExample]) -> bool:
    """Most of them, since a rare label may be missing from the data that it learnt from."""
    if not is_classifier(model):
        return False
    known = set(model.info()["labels"])
    labels = [label for example in examples for label in as_list(example.target)]
    return len([label for label in labels if label in known]) > len(labels) / 2


def is_classifier(model: Encoder | TaskModel) -> TypeGuard[TaskModel]:
    return isinstance(model, TaskModel) and model.info()["task"] == Classify.name


def _own_predictions(examples: Any, model: TaskModel) -> Outcome:
    results = model.predict([example.texts[0] for example in examples])
    predicted = [result.labels if isinstance(result, Labelling) else [result.label] for result in results]
    covered = np.ones(len(examples), bool)
    if _have_label_sets(examples):
        return _micro_f1(examples, predicted, covered)
    are_right = [labels == [example.target] for example, labels in zip(examples, predicted, strict=True)]
    return Outcome(np.array(are_right), covered)


def _tag(
    examples: list[ProbeExample], folds: Int64s, has_entities: bool, model: Encoder, layer: Layer | None
) -> Outcome:
    """A sentence is one item. F1 is the share of its true and predicted entities that match."""
    sentences = [list(map(str, example.texts[0])) for example in examples]
    features, known = probe.of_words(model, sentences, layer)
    lengths = [len(example.target) for example in examples]
    true_tags = all_tags(examples)
    # One word's vector tells an entity's kind, but not where the entity begins.
    learned_tags = [re.sub("^B", "I", tag) for tag in true_tags] if has_entities else true_tags
    names, labels = np.unique(learned_tags, return_inverse=True)
    predicted_tags = names[probe.predictions(features, labels, np.repeat(folds, lengths))].tolist()

    scored_units: Any = entities.chunks_of if has_entities else enumerate
    won = []
    possible = []
    for start, end in pairwise(np.cumsum([0, *lengths])):
        predicted = set(scored_units(predicted_tags[start:end]))
        true = set(scored_units(true_tags[start:end]))
        won.append(2 * len(predicted & true))
        possible.append(len(predicted) + len(true))
    return Outcome(np.array(won), known, possible=np.array(possible))
