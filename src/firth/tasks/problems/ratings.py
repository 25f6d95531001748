"""A number for a pair, by least squares. A model that reads one way sums both orders (Radford et al. 2018)."""

from typing import Any

import numpy as np
from scipy.stats import pearsonr, spearmanr
from torch import Tensor
from torch.nn import functional

from firth.arrays import Float32s
from firth.errors import InvalidValueError
from firth.evaluation.score import Score
from firth.task_model import Rating
from firth.tasks.backbone import Backbone, Units
from firth.tasks.data import layouts
from firth.tasks.data.records import SECOND, TEXT, Record
from firth.tasks.problems import base
from firth.tasks.problems.base import Example, Facts, Item, Problem
from firth.tasks.scores import scored


class Ratings(Problem):
    layout = layouts.SIMILARITY

    @classmethod
    def facts_of(cls, records: list[Record]) -> Facts:
        """The head learns standard scores, so that one rate suits every scale."""
        numbers = np.array(list(map(Record.number, records)))
        if numbers.min() == numbers.max():
            raise InvalidValueError(f"Every example has the score {numbers[0]:g}. Training needs different ones.")
        return {"mean": float(numbers.mean()), "deviation": float(numbers.std())}

    @property
    def outputs(self) -> int:
        return 1

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        return [Example((r.text(TEXT), r.text(SECOND)), r.number() if labelled else 0.0) for r in records]

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        texts = [text.values for text in units]
        passes = [backbone.joined(*order) for order in (texts, texts[::-1])[: 1 + backbone.is_causal]]
        return [Item(passes, (example.target - self.facts["mean"]) / self.facts["deviation"])]

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        return functional.mse_loss(scores.view(len(items), -1).sum(1), base.targets_of(items, scores))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Rating:
        return Rating(self.facts["mean"] + self.facts["deviation"] * float(scores[0].sum()))

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        sides = [example.target for example in examples], [result.score for result in results]
        varies = all(len(set(side)) > 1 for side in sides)
        measures = {"pearson": pearsonr, "spearman": spearmanr}
        return scored(name, {k: float(of(*sides)[0]) if varies else None for k, of in measures.items()}, len(examples))
