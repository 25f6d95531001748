"""One label for a text or a pair: a softmax over the summary's scores."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from scipy.special import softmax
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s
from firth.base.errors import brief, warn
from firth.data.labelled import usual_columns
from firth.data.labelled.records import Record, distinct_labels
from firth.data.scores import ConfusionMatrix, Score
from firth.models.task_model import Prediction
from firth.neural.tasks.backbone import Backbone
from firth.neural.tasks.problems.problem import Example, Item, Problem, targets_of
from firth.neural.tasks.units import Units

POSITIVE = {"1", "true", "yes", "entailment", "paraphrase", "duplicate", "equivalent", "positive", "match", "same"}
MOST_LISTED_LABELS = 5  # in a message


@dataclass(frozen=True, kw_only=True)
class LabelProblem(Problem):
    """A problem whose head has an output for each label."""

    labels: list[str]

    @property
    def outputs(self) -> int:
        return len(self.labels)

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


class Classes(LabelProblem):
    """An example's target is its label."""

    layout = usual_columns.CLASSIFY
    pairs = False

    @classmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self:
        return cls(labels=distinct_labels(record.label() for record in records), rules=rules)

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        if not labelled:
            return [Example(record.texts()) for record in records]
        examples = [Example(record.texts(), record.label()) for record in records]
        self.warn_of_unseen(example.target for example in examples)
        return examples

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        segments = [text.values for text in units]
        return [Item([backbone.joined(*segments)], self.label_ids.get(example.target))]

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        return functional.cross_entropy(scores, targets_of(items, scores.device))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Prediction:
        (rows,) = scores
        return prediction(self.labels, rows[0])

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        true = [example.target for example in examples]
        predicted = [result.label for result in results]
        confusion = ConfusionMatrix(zip(true, predicted, strict=True))
        metrics = {"accuracy": confusion.accuracy}
        if len(examples[0].texts) > 1:
            metrics["f1"] = self._pair_f1(confusion)
        metrics["macro-f1"] = confusion.macro_f1
        return confusion.score(name, metrics, len(examples))

    def _pair_f1(self, confusion: ConfusionMatrix) -> float:
        """Where one of two labels means yes, papers give that label's F1."""
        positive = [label for label in self.labels if label.lower() in POSITIVE]
        if len(self.labels) == 2 and len(positive) == 1:
            return confusion.rates(positive)["f1"]
        return confusion.macro_f1


class PairClasses(Classes):
    layout = usual_columns.PAIR
    pairs = True


def prediction(labels: list[str], scores: Float32s) -> Prediction:
    probabilities = dict.fromkeys(labels, 0.0)
    for label, probability in zip(labels, softmax(scores.astype(float)).tolist(), strict=True):
        probabilities[label] += probability  # two options may read the same
    best = max(probabilities, key=probabilities.__getitem__)
    return Prediction(best, probabilities[best], probabilities)
