"""`Similarity`: a number for two texts, from a head or from the cosine of their vectors."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from firth.base.arrays import Float32s, Float64s
from firth.base.errors import InvalidValueError
from firth.data.labelled import usual_columns
from firth.data.labelled.records import Record
from firth.data.scores import Score, scored
from firth.models.encoder import Encoder
from firth.models.task_model import Rating
from firth.models.tasks.cosine_definition import CosineDefinition, caseless_key
from firth.models.tasks.definition import Example

MOST_FITTED = 2000  # examples that the line from cosines to scores is fitted on
MOST_ORIENTING = 300  # examples that tell whether the numbers are distances
SURE_ERRORS = 3  # standard errors by which their correlation with the cosines must then be below 0


@dataclass(frozen=True, kw_only=True)
class CosineRatings(CosineDefinition):
    """An example's target is its number. A result is `slope * cosine + intercept`."""

    layout = usual_columns.SIMILARITY

    slope: float  # below 0 if the numbers are distances
    intercept: float

    @classmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self:
        different_numbers(records)
        return cls(slope=1.0, intercept=0.0, rules=rules)

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        return [Example(record.texts(), record.number() if labelled else 0.0) for record in records]

    def group(self, example: Example) -> Hashable:
        """A pair has the same cosine in both orders."""
        return frozenset(caseless_key(example))

    def ratings(self, cosines: Float32s) -> list[Rating]:
        return [Rating(self.slope * cosine + self.intercept) for cosine in cosines.tolist()]

    def oriented(self, start: Encoder, examples: list[Example]) -> Self:
        """Distances, taken for likeness, would teach the encoder the opposite of what it knows."""
        cosines, numbers = self._sample(start, examples, MOST_ORIENTING)
        if np.ptp(cosines) == 0 or np.ptp(numbers) == 0:
            return self
        correlation = np.corrcoef(cosines, numbers)[0, 1]
        are_distances = correlation * math.sqrt(len(numbers)) < -SURE_ERRORS
        return replace(self, slope=-1.0) if are_distances else self

    def fitted(self, encoder: Encoder, examples: list[Example]) -> Self:
        """By least squares."""
        cosines, numbers = self._sample(encoder, examples, MOST_FITTED)
        slope = np.cov(cosines, numbers, bias=True)[0, 1] / cosines.var() if np.ptp(cosines) > 0 else 0.0
        return replace(self, slope=float(slope), intercept=float(numbers.mean() - slope * cosines.mean()))

    def score_of(self, name: str, encoder: Encoder, examples: list[Example], train: Sequence[Example] = ()) -> Score:
        return self.score(name, examples, self.ratings(self.cosines(encoder, examples).values))

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        return correlations(name, examples, results)

    def _sample(self, encoder: Encoder, examples: list[Example], most: int) -> tuple[Float64s, Float64s]:
        """Some cosines and their numbers. A file may be sorted by those, so they are drawn at random."""
        sample = [examples[number] for number in np.random.default_rng(0).permutation(len(examples))[:most]]
        cosines = self.cosines(encoder, sample).values.astype(np.float64)
        return cosines, np.array([example.target for example in sample])


def different_numbers(records: list[Record]) -> Float64s:
    numbers = np.array([record.number() for record in records])
    if numbers.min() == numbers.max():
        raise InvalidValueError(f"Every example has the score {numbers[0]:g}. Training needs different ones.")
    return numbers


def correlations(name: str, examples: list[Example], results: list[Rating]) -> Score:
    """Numbers that are all the same have no correlation."""
    from scipy.stats import pearsonr, spearmanr  # a prediction should not wait for it

    true = [example.target for example in examples]
    predicted = [result.score for result in results]
    metrics: dict[str, float | None] = {"pearson": None, "spearman": None}
    if len(set(true)) > 1 and len(set(predicted)) > 1:
        metrics["pearson"] = float(pearsonr(true, predicted)[0])
        metrics["spearman"] = float(spearmanr(true, predicted)[0])
    return scored(name, metrics, len(examples))
