"""Labels for a text or a pair, from its summary's scores: a softmax for one, and a sigmoid each for several."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s
from firth.data.labelled import usual_columns
from firth.models.task_model import Labelling, Prediction
from firth.models.tasks.definition import Example
from firth.models.tasks.labels import LabelDefinition, OneLabel, SeveralLabels
from firth.neural.tasks.backbone import Backbone
from firth.neural.tasks.problems.problem import Item, Problem, targets_of
from firth.neural.tasks.units import Units


@dataclass(frozen=True, kw_only=True)
class LabelProblem(LabelDefinition, Problem):
    """A problem whose head has an output for each label."""

    @property
    def outputs(self) -> int:
        return len(self.labels)


class Classes(OneLabel, LabelProblem):
    pairs = False

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        segments = [text.values for text in units]
        return [Item([backbone.joined(*segments)], self.label_ids.get(example.target))]

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        return functional.cross_entropy(scores, targets_of(items, scores.device))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Prediction:
        (rows,) = scores
        return prediction(self.labels, rows[0])


class PairClasses(Classes):
    layout = usual_columns.PAIR
    pairs = True


class ClassSets(SeveralLabels, LabelProblem):
    pairs = False

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        segments = [text.values for text in units]
        ids = [self.label_ids[label] for label in example.target or () if label in self.label_ids]
        return [Item([backbone.joined(*segments)], ids)]

    def first_bias(self, items: list[Item]) -> Tensor:
        """Each label's log odds. From zero, most of a short run would go into learning that labels are rare."""
        counts = np.bincount([label for item in items for label in item.target], minlength=self.outputs)
        return Tensor(np.log((counts + 1) / (len(items) - counts + 1)))

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        """The mean over the labels, which stays small however many there are."""
        targets = np.zeros(scores.shape, np.float32)
        for row, item in enumerate(items):
            targets[row, item.target] = 1
        return functional.binary_cross_entropy_with_logits(scores, scores.new_tensor(targets))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Labelling:
        (rows,) = scores
        return self.predictions(expit(rows.astype(float)))[0]

    def tuned_on(self, examples: list[Example], results: list[Any]) -> tuple[Self, list[Any]]:
        probabilities = np.array([list(result.probabilities.values()) for result in results])
        fitted = self.fitted(probabilities, examples)
        return fitted, fitted.predictions(probabilities)


def prediction(labels: list[str], scores: Float32s) -> Prediction:
    probabilities = dict.fromkeys(labels, 0.0)
    for label, probability in zip(labels, softmax(scores.astype(float)).tolist(), strict=True):
        probabilities[label] += probability  # two options may read the same
    best = max(probabilities, key=probabilities.__getitem__)
    return Prediction(best, probabilities[best], probabilities)
