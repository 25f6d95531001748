"""One label for a text or a pair: a softmax over the summary's scores."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from scipy.special import softmax
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s
from firth.base.errors import brief, warn
from firth.data.labelled import usual_columns
from firth.data.labelled.records import Record, distinct_labels
from firth.data.scores import Score, Tally
from firth.models.task_model import Prediction
from firth.neural.tasks.backbone import Backbone, Units
from firth.neural.tasks.problems import problem
from firth.neural.tasks.problems.problem import Example, Facts, Item, Problem

POSITIVE = {"1", "true", "yes", "entailment", "paraphrase", "duplicate", "equivalent", "positive", "match", "same"}


class Labelled(Problem):
    """A problem whose head has an output for each label."""

    @property
    def labels(self) -> list[str]:
        return self.facts["labels"]

    @property
    def outputs(self) -> int:
        return len(self.labels)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels)}

    def warn_of_unseen(self, labels: Iterable[str]) -> None:
        if unseen := sorted(set(labels) - self.numbers.keys()):
            warn(f"{len(unseen):,} label(s) are not in train, and count as wrong: {', '.join(map(brief, unseen[:5]))}.")


class Classes(Labelled):
    layout, pairs = usual_columns.CLASSIFY, False

    @classmethod
    def facts_of(cls, records: list[Record], rules: int) -> Facts:
        return {"labels": distinct_labels(record.label() for record in records)}

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        examples = [Example(record.texts(), record.label() if labelled else None) for record in records]
        self.warn_of_unseen(example.target for example in examples if labelled)
        return examples

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        return [Item([backbone.joined(*(text.values for text in units))], self.numbers.get(example.target))]

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        return functional.cross_entropy(scores, problem.targets_of(items, scores))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Prediction:
        return prediction(self.labels, scores[0][0])

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        tally = Tally((example.target, result.label) for example, result in zip(examples, results, strict=True))
        metrics = {"accuracy": tally.accuracy}
        if len(examples[0].texts) > 1:
            positive = [label for label in self.labels if label.lower() in POSITIVE]
            metrics["f1"] = tally.rates(positive)["f1"] if (len(positive), self.outputs) == (1, 2) else tally.macro_f1
        return tally.score(name, metrics | {"macro-f1": tally.macro_f1}, len(examples))


class PairClasses(Classes):
    layout, pairs = usual_columns.PAIR, True


def prediction(labels: list[str], scores: Float32s) -> Prediction:
    shares, probabilities = softmax(scores.astype(float)).tolist(), dict.fromkeys(labels, 0.0)
    for label, share in zip(labels, shares, strict=True):
        probabilities[label] += share  # two options may read the same
    return Prediction(best := max(probabilities, key=probabilities.__getitem__), probabilities[best], probabilities)
