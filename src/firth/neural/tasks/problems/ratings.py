"""A number for a pair, by least squares. A model that reads one way sums both orders (Radford et al. 2018).

A published model reads one text or two, in `one_order`. If it has several outputs, `labels` names them.
"""

from typing import Any

import numpy as np
from scipy.stats import pearsonr, spearmanr
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError
from firth.data.labelled import usual_columns
from firth.data.labelled.records import Record
from firth.data.scores import Score, scored
from firth.models import task_model
from firth.models.task_model import Rating
from firth.neural.tasks.backbone import Backbone, Units
from firth.neural.tasks.problems import problem
from firth.neural.tasks.problems.problem import Example, Facts, Item, Problem


class RatingProblem(Problem):
    layout = usual_columns.SIMILARITY

    @classmethod
    def facts_of(cls, records: list[Record], rules: int) -> Facts:
        """The head learns standard scores, so that one rate suits every scale."""
        numbers = np.array(list(map(Record.number, records)))
        if numbers.min() == numbers.max():
            raise InvalidValueError(f"Every example has the score {numbers[0]:g}. Training needs different ones.")
        return {"mean": float(numbers.mean()), "deviation": float(numbers.std())}

    @property
    def outputs(self) -> int:
        return len(self.facts["labels"]) if "labels" in self.facts else 1

    def sums_both_orders(self, backbone: Backbone) -> bool:
        return backbone.is_causal and not self.facts.get("one_order")

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        if labelled and self.outputs > 1:
            raise InvalidValueError(f"This model gives {self.outputs} numbers, and firth scores only one. Use predict.")
        return [Example(record.texts(), record.number() if labelled else 0.0) for record in records]

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        texts = [text.values for text in units]
        orders = [texts, texts[::-1]] if self.sums_both_orders(backbone) else [texts]
        passes = [backbone.joined(*order) for order in orders]
        return [Item(passes, (example.target - self.facts["mean"]) / self.facts["deviation"])]

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        return functional.mse_loss(scores.view(len(items), -1).sum(1), problem.targets_of(items, scores))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Rating | task_model.Ratings:
        if self.outputs > 1:
            return task_model.Ratings(dict(zip(self.facts["labels"], scores[0][0].tolist(), strict=True)))
        return Rating(self.facts["mean"] + self.facts["deviation"] * float(scores[0].sum()))

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        sides = [example.target for example in examples], [result.score for result in results]
        varies = all(len(set(side)) > 1 for side in sides)
        measures = {"pearson": pearsonr, "spearman": spearmanr}
        return scored(name, {k: float(of(*sides)[0]) if varies else None for k, of in measures.items()}, len(examples))
