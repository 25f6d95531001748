"""Two spaces compared: orthogonal Procrustes (Schönemann 1966), and drift (Hamilton, Leskovec and Jurafsky 2016)."""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError, option, warn
from firth.data.text.vocabulary import Vocabulary
from firth.models.vectors.search import Neighbor
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import in_blocks, require_dense, unit


class Drift(NamedTuple):
    """How one word's use differs between two corpora, as `Vectors.drift` finds it."""

    word: str
    """The word, which both have."""
    distance: float
    """1 less the cosine of the word's two vectors, once the spaces are aligned."""
    first: list[Neighbor]
    """The word's neighbours in the vectors whose `drift` was called."""
    second: list[Neighbor]
    """Its neighbours in the other vectors."""


def aligned(model: StaticModel, other: StaticModel, anchors: list[str] | None) -> StaticModel:
    source = require_dense(model.storage, "to align")
    target = require_dense(other.storage, "to align")
    if source.dim != target.dim:
        cure = f"Shrink the larger to {option('dim')} {min(source.dim, target.dim)} first."
        raise InvalidValueError(f"Vectors of dim {source.dim} cannot be rotated onto dim {target.dim}. {cure}")
    rows, other_rows = _shared_rows(model.vocabulary, other.vocabulary, anchors)
    if len(rows) < source.dim:
        warn(f"Only {len(rows):,} shared word(s) fix a rotation of dim {source.dim}, so part of it is arbitrary.")
    covariance = np.zeros((source.dim, target.dim))
    for block in in_blocks(len(rows), source.dim):
        source_rows = unit(source.rows(rows[block]))
        target_rows = unit(target.rows(other_rows[block]))
        covariance += source_rows.T.astype(np.float64) @ target_rows
    return model.mapped(_rotation(covariance))


def most_drifted(model: StaticModel, other: StaticModel, restrict: int) -> list[tuple[str, float]]:
    """The words that are frequent on both sides, by falling distance. Rare words would differ by chance alone."""
    rows, other_rows = _shared_rows(model.vocabulary, other.vocabulary, among=None)
    worse_rank = np.maximum(model.vocabulary.ranks()[rows], other.vocabulary.ranks()[other_rows])
    frequent = np.argsort(worse_rank, kind="stable")[:restrict]
    rows = rows[frequent]
    first = _directions(model, rows)
    second = _directions(other, other_rows[frequent])
    rotated = unit(first @ _rotation(first.T @ second))
    cosines = (rotated * second).sum(axis=1)
    distances = (1 - cosines).clip(0, 2)
    order = np.argsort(-distances, kind="stable")
    return [(model.vocabulary.words[rows[place]], float(distances[place])) for place in order]


def _directions(model: StaticModel, rows: Int64s) -> Float32s:
    """Unit vectors without their mean, since what all words have in common says nothing of any one."""
    directions = unit(require_dense(model.storage, "that could drift").rows(rows))
    return unit(directions - directions.mean(axis=0))


def _rotation(covariance: np.ndarray) -> Float32s:
    left, _, right = np.linalg.svd(covariance, full_matrices=False)
    return (left @ right).astype(np.float32)


def _shared_rows(first: Vocabulary, second: Vocabulary, among: list[str] | None) -> tuple[Int64s, Int64s]:
    candidates = first.words if among is None else among
    words = [word for word in candidates if word in first.rows and word in second.rows]
    if not words:
        where = "" if among is None else " among those given"
        raise InvalidValueError(
            f"The two models have no word in common{where}. "
            f"Check that both have the same language, {option('tokenizer')} and letter case."
        )
    return np.array([first.rows[word] for word in words]), np.array([second.rows[word] for word in words])
