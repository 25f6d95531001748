"""Word similarity: how well cosines rank pairs of words as people did."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.data.scores import Score
from firth.evaluation.word_matching import Matcher
from firth.models.vectors.lookup import Lookup
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import in_blocks, unit


class RatedPair(NamedTuple):
    first: str
    second: str
    rating: float


def pair_cosines(
    pairs: list[RatedPair], model: StaticModel, matcher: Matcher, subwords: bool
) -> tuple[Float32s, Flags]:
    """Each pair's cosine, and whether both of its words have vectors."""
    lookup, cosines, covered = Lookup(model), np.zeros(len(pairs), np.float32), np.zeros(len(pairs), bool)

    def vectors(words: list[str]) -> tuple[Float32s, Flags]:
        rows = [matcher.row(word) for word in words]
        matrix, known = lookup.vectors(
            [word if row is None else matcher.words[row] for word, row in zip(words, rows, strict=True)]
        )
        return unit(matrix), known if subwords and model.speller else np.array([row is not None for row in rows])

    for block in in_blocks(len(pairs), model.storage.dim):
        first, has_first = vectors([pair.first for pair in pairs[block]])
        second, has_second = vectors([pair.second for pair in pairs[block]])
        cosines[block], covered[block] = (first * second).sum(axis=1), has_first & has_second
    return cosines, covered


def score_pairs(name: str, pairs: list[RatedPair], cosines: Float32s, covered: Flags) -> Score:
    from scipy import stats

    cosines, ratings = cosines[covered], [pair.rating for pair in compress(pairs, covered)]
    varied = len(set(ratings)) > 1 and len(set(cosines.tolist())) > 1
    spearman = float(stats.spearmanr(ratings, cosines).statistic) if varied else None
    pearson = float(np.corrcoef(np.array(ratings), cosines)[0, 1]) if varied else None
    size = len(ratings), len(pairs)
    return Score(name, "spearman", spearman, *size, details=(Score(name, "pearson", pearson, *size),))
