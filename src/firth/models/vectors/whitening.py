"""Partial whitening: the few axes along which trained vectors vary most are shrunk, so that they do not rule cosines.

The map is linear, and has an inverse. So a mean of n-grams stays their mean, and output rows that take the inverse
give the same scores as before.
"""

from dataclasses import dataclass, replace

import numpy as np

from firth.base.arrays import Float32s, Float64s
from firth.models.vectors.storage import in_blocks


@dataclass(frozen=True)
class Whitening:
    axes: Float32s  # orthonormal rows
    scales: Float32s  # for each axis; all other directions keep their length

    @staticmethod
    def fit(matrix: Float32s, shares: Float64s, power: float) -> "Whitening | None":
        """An axis with `r` times the mean variance is scaled by `r^(-power / 2)`. None if no axis has more than that.

        Weaker axes are not stretched, because in a small corpus they hold only noise. Variance is taken about the
        origin, so the direction that all words share counts as an axis. `shares` weigh the rows.
        """
        words, dim = matrix.shape
        moments = np.zeros((dim, dim))
        for block in in_blocks(words, dim):
            rows = matrix[block] * np.sqrt(shares[block, None])
            moments += rows.T @ rows
        variances, columns = np.linalg.eigh(moments)
        is_strong = variances > variances.mean()
        if not is_strong.any():
            return None
        scales = (variances[is_strong] / variances.mean()) ** (-power / 2)
        return Whitening(np.ascontiguousarray(columns.T[is_strong], np.float32), scales.astype(np.float32))

    @property
    def inverse(self) -> "Whitening":
        return replace(self, scales=np.reciprocal(self.scales))

    def apply(self, matrix: Float32s) -> None:
        """Map each row, in place: a copy of the n-grams' rows would be the peak of a run."""
        for block in in_blocks(*matrix.shape):
            along_axes = matrix[block] @ self.axes.T
            matrix[block] += (along_axes * (self.scales - 1)) @ self.axes

    def rotated(self, rotation: Float32s) -> "Whitening":
        return replace(self, axes=self.axes @ rotation)
