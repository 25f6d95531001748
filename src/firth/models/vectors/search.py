"""Exact nearest neighbours by cosine, straight from the matrix, of which no normalised copy is made."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Float32s, Int64s
from firth.base.options import AnalogyRule
from firth.models.vectors.storage import Storage, unit

SCORES_AT_ONCE = 1 << 24
COSMUL_EPSILON = 1e-6


class Neighbor(NamedTuple):
    """A word that a query has found. It unpacks as `word, score`."""

    word: str
    """As the model spells it."""
    score: float
    """A cosine or an analogy's score; where a model predicts the word, a probability."""


def analogy_scores(a: Float32s, b: Float32s, c: Float32s, rule: AnalogyRule) -> Float32s:
    """From every word's cosines with a, b and c, how well it completes a : b :: c : ? (Levy and Goldberg 2014)."""
    if rule == "3cosadd":
        scores = b - a
        scores += c
        return scores
    # Each cosine is moved into 0 to 1, as (1 + cosine) / 2. This is b * c / (a + epsilon) with the halves cancelled.
    return (1 + b) * (1 + c) / (2 * (1 + a) + 4 * COSMUL_EPSILON)


class Space:
    """Rows that queries are compared with. Their norms are worked out once."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.queries_at_once = max(SCORES_AT_ONCE // max(len(storage), storage.dim), 1)

    @cached_property
    def _inverse_norms(self) -> Float32s:
        return self.storage.inverse_norms()

    def cosines(self, queries: Float32s) -> Float32s:
        cosines = self.storage.dots(unit(queries))
        cosines *= self._inverse_norms
        return cosines


def best_rows(scores: NDArray[Any], k: int, excluded: Collection[int] = ()) -> Int64s:
    """The rows of the `k` highest scores. Of equal ones, the earlier row comes first."""
    wanted = k + len(excluded)
    lowest = np.partition(scores, -wanted)[-wanted] if wanted < len(scores) else -np.inf
    rows = np.flatnonzero(scores >= lowest)
    best_first = rows[np.argsort(-scores[rows], kind="stable")[:wanted]]
    allowed = [row for row in best_first.tolist() if row not in excluded]
    return np.array(allowed[:k], np.int64)
