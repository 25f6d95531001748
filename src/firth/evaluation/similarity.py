"""Word similarity: how well cosines rank pairs of words as people did."""

from typing import NamedTuple

import numpy as np

from firth.arrays import Float32s
from firth.evaluation.score import Matcher, Score
from firth.vectors.search import unit


class Pair(NamedTuple):
    first: str
    second: str
    rating: float


def score_pairs(name: str, pairs: list[Pair], matrix: Float32s, matcher: Matcher) -> Score:
    from scipy import stats

    matched = [(matcher.row(first), matcher.row(second), rating) for first, second, rating in pairs]
    covered = [pair for pair in matched if None not in pair]
    first, second, ratings = ([pair[i] for pair in covered] for i in range(3))
    cosines = (unit(matrix[np.array(first, int)]) * unit(matrix[np.array(second, int)])).sum(axis=1)
    varied = len(set(ratings)) > 1 and len(set(cosines.tolist())) > 1
    spearman = float(stats.spearmanr(ratings, cosines).statistic) if varied else None
    pearson = float(np.corrcoef(np.array(ratings), cosines)[0, 1]) if varied else None
    size = len(covered), len(pairs)
    return Score(name, "spearman", spearman, *size, details=(Score(name, "pearson", pearson, *size),))
