"""Word similarity: how well cosines rank pairs of words as people did."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.data.scores import Score
from firth.evaluation.word_matching import CaselessMatcher
from firth.models.vectors.lookup import Lookup
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import in_blocks, unit


class RatedPair(NamedTuple):
    first: str
    second: str
    rating: float


def pair_cosines(
    pairs: list[RatedPair], model: StaticModel, matcher: CaselessMatcher, subwords: bool
) -> tuple[Float32s, Flags]:
    """Each pair's cosine, and whether both of its words have vectors."""
    lookup = Lookup(model)

    def unit_vectors(words: list[str]) -> tuple[Float32s, Flags]:
        rows = [matcher.row(word) for word in words]
        spellings = [word if row is None else matcher.words[row] for word, row in zip(words, rows, strict=True)]
        matrix, known = lookup.vectors(spellings)
        if not (subwords and model.speller):
            known = np.array([row is not None for row in rows])
        return unit(matrix), known

    cosines = np.zeros(len(pairs), np.float32)
    covered = np.zeros(len(pairs), bool)
    for block in in_blocks(len(pairs), model.storage.dim):
        first, has_first = unit_vectors([pair.first for pair in pairs[block]])
        second, has_second = unit_vectors([pair.second for pair in pairs[block]])
        cosines[block] = (first * second).sum(axis=1)
        covered[block] = has_first & has_second
    return cosines, covered


def score_pairs(name: str, pairs: list[RatedPair], cosines: Float32s, covered: Flags) -> Score:
    from scipy import stats

    cosines = cosines[covered]
    ratings = [pair.rating for pair in compress(pairs, covered)]
    spearman = None
    pearson = None
    if len(set(ratings)) > 1 and len(set(cosines.tolist())) > 1:  # a constant has no correlation
        spearman = float(stats.spearmanr(ratings, cosines).statistic)
        pearson = float(np.corrcoef(np.array(ratings), cosines)[0, 1])
    detail = Score(name, "pearson", pearson, covered=len(ratings), total=len(pairs))
    return Score(name, "spearman", spearman, covered=len(ratings), total=len(pairs), details=(detail,))
