"""Tasks that give a text one label, or any number of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Flags, Int64s
from firth.base.errors import brief, option, warn
from firth.data.labelled import usual_columns
from firth.data.labelled.records import LABEL, Record, distinct_labels
from firth.data.scores import ConfusionMatrix, LabelCounts, Score
from firth.models.task_model import Labelling, Prediction
from firth.models.tasks.definition import Example, TaskDefinition
from firth.models.tasks.thresholds import USUAL_THRESHOLD, best_thresholds, chosen_labels

POSITIVE = {"1", "true", "yes", "entailment", "paraphrase", "duplicate", "equivalent", "positive", "match", "same"}
MOST_LISTED_LABELS = 5  # in a message

Probabilities = NDArray[np.floating]
"""Texts by labels. Results refer to their rows, so the matrix must not be used again."""


@dataclass(frozen=True, kw_only=True)
class LabelDefinition(TaskDefinition):
    """A task in which each label gets a probability."""

    labels: list[str]

    @property
    def known_labels(self) -> list[str]:
        return self.labels

    @cached_property
    def label_ids(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels)}

    def warn_of_unseen(self, labels: Iterable[str]) -> None:
        unseen = sorted(set(labels) - set(self.labels))
        if unseen:
            listed = ", ".join(map(brief, unseen[:MOST_LISTED_LABELS]))
            warn(f"{len(unseen):,} label(s) are not in train, and count as wrong: {listed}.")


class OneLabel(LabelDefinition):
    """An example's target is its label."""

    layout = usual_columns.CLASSIFY

    @classmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self:
        return cls(labels=distinct_labels(record.values[LABEL] for record in records), rules=rules)

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        if not labelled:
            return [Example(record.texts()) for record in records]
        examples = [Example(record.texts(), record.values[LABEL]) for record in records]
        self.warn_of_unseen(example.target for example in examples)
        return examples

    def targets(self, examples: list[Example]) -> Int64s:
        """The number of each example's label; -1 for one that the model lacks."""
        return np.array([self.label_ids.get(example.target, -1) for example in examples], np.int64)

    def predictions(self, probabilities: Probabilities) -> list[Prediction]:
        best = zip(probabilities.argmax(axis=1).tolist(), probabilities.max(axis=1).tolist(), strict=True)
        return [
            Prediction.of_row((self.labels, probabilities, row), label=self.labels[number], probability=probability)
            for row, (number, probability) in enumerate(best)
        ]

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        true = [example.target for example in examples]
        predicted = [result.label for result in results]
        confusion = ConfusionMatrix(zip(true, predicted, strict=True))
        metrics = {"accuracy": confusion.accuracy}
        if len(examples[0].texts) > 1:
            metrics["f1"] = self._pair_f1(confusion)
        metrics["macro-f1"] = confusion.macro_f1
        return confusion.score(name, metrics, len(examples))

    def guessing_score(self, examples: list[Example]) -> float:
        return share_of_commonest(example.target for example in examples)

    def _pair_f1(self, confusion: ConfusionMatrix) -> float:
        """Where one of two labels means yes, papers give that label's F1."""
        positive = [label for label in self.labels if label.lower() in POSITIVE]
        if len(self.labels) == 2 and len(positive) == 1:
            return confusion.rates(positive)["f1"]
        return confusion.macro_f1


@dataclass(frozen=True, kw_only=True)
class SeveralLabels(LabelDefinition):
    """An example's target is a sorted tuple of labels, which may be empty."""

    layout = usual_columns.MULTI_LABEL

    thresholds: list[float] | None = None  # from which each label is given; by default a half
    always_one: bool = False  # every training text had a label, so the likeliest is given even below its threshold

    @classmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self:
        label_sets = [record.values[LABEL] for record in records]
        labels = distinct_labels(chain.from_iterable(label_sets))
        if all(len(own) == 1 for own in label_sets):
            warn(
                f"Every example has just one label, such as {brief(labels[0])}. Leave out {option('multi_label')}, or "
                f"check the {option('label_column')} and the {option('label_separator')}."
            )
        return cls(labels=labels, always_one=all(label_sets), rules=rules)

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        if not labelled:
            return [Example(record.texts()) for record in records]
        examples = [Example(record.texts(), record.values[LABEL]) for record in records]
        self.warn_of_unseen(chain.from_iterable(example.target for example in examples))
        return examples

    def targets(self, examples: list[Example]) -> Flags:
        """Examples by labels. A label that the model lacks has no column."""
        targets = np.zeros((len(examples), len(self.labels)), bool)
        for row, example in enumerate(examples):
            for label in example.target:
                if label in self.label_ids:
                    targets[row, self.label_ids[label]] = True
        return targets

    def fitted(self, probabilities: Probabilities, examples: list[Example]) -> Self:
        """With the thresholds that suit these probabilities, which must be of examples that the model did not learn."""
        thresholds = best_thresholds(probabilities, self.targets(examples), self.always_one)
        return replace(self, thresholds=thresholds.tolist())

    def predictions(self, probabilities: Probabilities) -> list[Labelling]:
        thresholds = np.array(self.thresholds or USUAL_THRESHOLD)
        rows, numbers = chosen_labels(probabilities, thresholds, self.always_one).nonzero()
        likeliest_first = np.argsort(-probabilities[rows, numbers], kind="stable")
        labels: list[list[str]] = [[] for _ in range(len(probabilities))]
        for row, number in zip(rows[likeliest_first].tolist(), numbers[likeliest_first].tolist(), strict=True):
            labels[row].append(self.labels[number])
        return [Labelling.of_row((self.labels, probabilities, row), labels=own) for row, own in enumerate(labels)]

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        pairs = [(set(example.target), set(result.labels)) for example, result in zip(examples, results, strict=True)]
        counts = LabelCounts.of_sets(pairs)
        micro = counts.rates(counts.labels)
        metrics = {
            "micro-f1": micro["f1"],
            "macro-f1": counts.macro_f1,
            "precision": micro["precision"],
            "recall": micro["recall"],
            "exact-match": len([true for true, predicted in pairs if true == predicted]) / len(pairs),
        }
        return counts.score(name, metrics, len(examples))

    def guessing_score(self, examples: list[Example]) -> float:
        """Of always giving the commonest label, or the few commonest, whichever does best."""
        counts = Counter(chain.from_iterable(example.target for example in examples))
        hits = np.cumsum(sorted(counts.values(), reverse=True))
        given = len(examples) * np.arange(1, len(hits) + 1)
        return float(np.max(2 * hits / (given + counts.total()), initial=0))


def label_definition(multi_label: bool) -> type[OneLabel] | type[SeveralLabels]:
    return SeveralLabels if multi_label else OneLabel


def share_of_commonest(labels: Iterable[Any]) -> float:
    counts = Counter(labels)
    return max(counts.values(), default=0) / max(counts.total(), 1)
