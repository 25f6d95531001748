"""A number for a pair, by least squares. A model that reads one way sums both orders (Radford et al. 2018)."""

from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError
from firth.data.labelled import usual_columns
from firth.data.labelled.records import Record
from firth.data.scores import Score
from firth.models.task_model import Rating, Ratings
from firth.models.tasks.ratings import correlations, different_numbers
from firth.neural.tasks.backbone import Backbone
from firth.neural.tasks.problems.problem import Example, Item, Problem, targets_of
from firth.neural.tasks.units import Units


@dataclass(frozen=True, kw_only=True)
class RatingProblem(Problem):
    """An example's target is its number. The head learns standard scores, so that one rate suits every scale."""

    layout = usual_columns.SIMILARITY

    mean: float
    deviation: float
    one_order: bool = False  # a published GPT reads a pair only in the order given
    labels: list[str] | None = None  # the names of a published head's outputs, if it has several

    @classmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self:
        numbers = different_numbers(records)
        return cls(mean=float(numbers.mean()), deviation=float(numbers.std()), rules=rules)

    @property
    def outputs(self) -> int:
        return len(self.labels) if self.labels else 1

    def sums_both_orders(self, backbone: Backbone) -> bool:
        return backbone.is_causal and not self.one_order

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        if labelled and self.outputs > 1:
            raise InvalidValueError(f"This model gives {self.outputs} numbers, and firth scores only one. Use predict.")
        return [Example(record.texts(), record.number() if labelled else 0.0) for record in records]

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        segments = [text.values for text in units]
        sequences = [backbone.joined(*segments)]
        if self.sums_both_orders(backbone):
            sequences.append(backbone.joined(*reversed(segments)))
        standard_score = (example.target - self.mean) / self.deviation
        return [Item(sequences, standard_score)]

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        sums = scores.view(len(items), -1).sum(1)
        return functional.mse_loss(sums, targets_of(items, scores.device))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Rating | Ratings:
        (rows,) = scores
        if self.labels:
            return Ratings(dict(zip(self.labels, rows[0].tolist(), strict=True)))
        return Rating(self.mean + self.deviation * float(rows.sum()))

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        return correlations(name, examples, results)
