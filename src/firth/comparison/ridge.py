"""Ridge regression with biases, for one set of features and any number of targets.

    (XᵀX + PENALTY · I) W = Xᵀ Y

X and Y are centred, but only within the products, so that sparse features stay sparse.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from firth.base.arrays import Float32s

PENALTY = 1.0
TOLERANCE = 1e-5  # of conjugate gradients, as a share of the first residual

FeatureRows = Any
"""A row for each item: dense, or sparse for one-hot."""


class Ridge:
    def __init__(self, features: FeatureRows) -> None:
        self._features = features
        self._centre = features.mean(axis=0)
        solver = _IterativeSolver if sparse.issparse(features) else _DirectSolver
        self._solver = solver(features, self._centre)

    def fit(self, targets: Float32s) -> tuple[Float32s, Float32s]:
        """Weights and a bias for each column of the targets."""
        target_means = targets.mean(axis=0)
        weights = self._solver.solve(self._features.T @ (targets - target_means))
        biases = target_means - self._centre @ weights
        return weights, biases


class _DirectSolver:
    def __init__(self, features: FeatureRows, centre: Float32s) -> None:
        count, width = features.shape
        gram = (features.T @ features).astype(float) - count * np.outer(centre, centre)
        self._inverse = np.linalg.inv(gram + PENALTY * np.eye(width))  # the penalty keeps it well conditioned

    def solve(self, moments: Float32s) -> Float32s:
        return (self._inverse @ moments).astype(np.float32)


class _IterativeSolver:
    """Conjugate gradients. Words differ widely in frequency, and dividing by the diagonal saves most of the steps."""

    def __init__(self, features: FeatureRows, centre: Float32s) -> None:
        self._features = features
        self._centre = centre
        squares = (features * features).sum(axis=0) - features.shape[0] * centre**2
        self._diagonal = squares.clip(min=0)[:, None] + PENALTY

    def solve(self, moments: Float32s) -> Float32s:
        system = _on_columns(self._product, moments.shape)
        preconditioner = _on_columns(lambda residuals: residuals / self._diagonal, moments.shape)
        weights, _ = cg(system, moments.ravel(), rtol=TOLERANCE, M=preconditioner)
        return weights.reshape(moments.shape)

    def _product(self, weights: Float32s) -> Float32s:
        scores = self._features @ weights
        scores -= self._centre @ weights
        result = self._features.T @ scores
        result += PENALTY * weights
        return result


def _on_columns(function: Callable[[Float32s], Float32s], shape: tuple[int, ...]) -> LinearOperator:
    """SciPy solves for one vector, so all columns are laid into one."""
    size = math.prod(shape)
    return LinearOperator((size, size), lambda flat: function(flat.reshape(shape)).ravel(), dtype=np.float32)
