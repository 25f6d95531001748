"""Vectors as points in a plane."""

import numpy as np

from firth.base.arrays import Float32s
from firth.models.vectors.storage import unit

PERPLEXITY, LEAST_FOR_TSNE = 20, 12


def principal_plane(rows: Float32s) -> Float32s:
    """PCA of the directions, within -1 to 1."""
    centred = unit(rows)
    centred -= centred.mean(axis=0)
    if len(rows) < rows.shape[1]:
        variances, axes = np.linalg.eigh(centred @ centred.T)
        points = axes[:, ::-1][:, :2] * np.sqrt(variances[::-1][:2].clip(0))
    else:
        points = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :2]
    return _fitted(np.pad(points, ((0, 0), (0, 2 - points.shape[1]))))


def neighbor_plane(rows: Float32s) -> Float32s:
    """t-SNE (van der Maaten and Hinton 2008). It starts from the principal plane, to keep its bearings."""
    from openTSNE import TSNE

    start = principal_plane(rows)
    if len(rows) < LEAST_FOR_TSNE:
        return start
    directions, jitter = unit(rows), np.random.default_rng(0).normal(0, 1e-6, start.shape)
    layout = TSNE(
        perplexity=min(PERPLEXITY, (len(rows) - 1) // 3),
        initialization=1e-4 * start + jitter,
        metric="precomputed",
        n_iter=350,
        early_exaggeration_iter=150,
        random_state=0,
    )
    return _fitted(np.asarray(layout.fit(np.sqrt((2 - 2 * directions @ directions.T).clip(0), dtype=float))))


def _fitted(points: Float32s) -> Float32s:
    points = points - (points.max(axis=0) + points.min(axis=0)) / 2
    return (points / max(abs(points).max(), 1e-4)).astype(np.float32)
