"""One vector for a text, from the rows of its words."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from firth.arrays import Float32s, Int64s
from firth.vectors.search import unit

SIF_SMOOTHING = 1e-3


@dataclass(frozen=True)
class Pooler:
    """A weighted mean of rows, less its part along one common direction."""

    matrix: Float32s
    weights: Float32s | None = None
    common: Float32s | None = None

    @staticmethod
    def sif(matrix: Float32s, counts: Int64s | None) -> "Pooler":
        """Smooth inverse frequency (Arora, Liang and Ma 2017). Without counts, frequencies follow Zipf's law.

        The paper removes the first principal component of the texts at hand. Here that is the direction of the
        average text, which the vocabulary gives, so that a text's vector does not depend on its batch.
        """
        frequencies = 1 / np.arange(1, len(matrix) + 1) if counts is None else counts.astype(np.float64)
        frequencies /= frequencies.sum()
        weights = SIF_SMOOTHING / (SIF_SMOOTHING + frequencies)
        return Pooler(matrix, weights.astype(np.float32), unit((weights * frequencies).astype(np.float32) @ matrix))

    def pool(self, texts: list[list[int]]) -> Float32s:
        """A text without rows gives zeros."""
        from scipy.sparse import csr_array

        lengths = np.array([len(rows) for rows in texts], np.int64)
        rows = np.fromiter(chain.from_iterable(texts), np.int64, lengths.sum())
        shares = np.repeat(1 / np.maximum(lengths, 1), lengths).astype(np.float32)
        if self.weights is not None:
            shares *= self.weights[rows]
        bags = csr_array((shares, rows, np.append(0, np.cumsum(lengths))), shape=(len(texts), len(self.matrix)))
        means: Float32s = bags @ self.matrix
        if self.common is not None:
            means -= (means * self.common).sum(axis=1, keepdims=True) * self.common
        return means
