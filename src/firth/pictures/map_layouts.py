"""Vectors as points in a plane, within -1 to 1."""

import numpy as np

from firth.base.arrays import Float32s
from firth.models.vectors.storage import unit

PERPLEXITY = 20
LEAST_FOR_TSNE = 12  # points
START_SCALE = 1e-4  # t-SNE starts from points that lie close together
START_JITTER = 1e-6  # parts equal vectors


def principal_plane(rows: Float32s) -> Float32s:
    """PCA of the directions, from the smaller of their two Gram matrices."""
    centred = unit(rows)
    centred -= centred.mean(axis=0)
    count, dim = rows.shape
    if count < dim:
        variances, axes = _two_largest_eigenpairs(centred @ centred.T)
        points = axes * np.sqrt(variances.clip(0))
    else:
        _, axes = _two_largest_eigenpairs(centred.T @ centred)
        points = centred @ axes
    missing_axes = 2 - points.shape[1]  # of one point, or of vectors of dim 1
    return _fitted(np.pad(points, ((0, 0), (0, missing_axes))))


def neighbor_plane(rows: Float32s) -> Float32s:
    """t-SNE (van der Maaten and Hinton 2008). It starts from the principal plane, to keep its bearings."""
    from openTSNE import TSNE

    start = principal_plane(rows)
    if len(rows) < LEAST_FOR_TSNE:
        return start
    jitter = np.random.default_rng(0).normal(0, START_JITTER, start.shape)
    layout = TSNE(
        perplexity=min(PERPLEXITY, (len(rows) - 1) // 3),  # it looks at three times as many neighbours
        initialization=START_SCALE * start + jitter,
        metric="precomputed",
        n_iter=350,
        early_exaggeration_iter=150,
        random_state=0,
    )
    directions = unit(rows)
    squared_distances = (2 - 2 * directions @ directions.T).clip(0)
    return _fitted(np.asarray(layout.fit(np.sqrt(squared_distances, dtype=float))))


def _two_largest_eigenpairs(gram: Float32s) -> tuple[Float32s, Float32s]:
    values, vectors = np.linalg.eigh(gram)  # in rising order
    return values[::-1][:2], vectors[:, ::-1][:, :2]


def _fitted(points: Float32s) -> Float32s:
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    points = points - middle
    reach = max(abs(points).max(), 1e-4)
    return (points / reach).astype(np.float32)
