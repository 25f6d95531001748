"""One vector for a text, from the rows of its words."""

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Literal

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.base.options import Weighting
from firth.models.vectors.storage import Storage, in_blocks, unit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SIF_SMOOTHING = 1e-3


def count_rows(texts: list[list[int]], columns: int) -> "csr_array":
    """How often each text holds each row."""
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *map(len, texts)])
    rows = np.fromiter(chain.from_iterable(texts), np.int64, starts[-1])
    bags = csr_array((np.ones(len(rows), np.float32), rows, starts), shape=(len(texts), columns))
    bags.sum_duplicates()
    return bags


@dataclass(frozen=True)
class Pooler:
    """A weighted sum of rows, less its part along one common direction."""

    rule: Literal["mean", "sum"] | Weighting = "mean"
    weights: Float32s | None = None  # of each word
    common: Float32s | None = None

    @staticmethod
    def sif(storage: Storage, counts: Int64s | None) -> "Pooler":
        """Smooth inverse frequency (Arora, Liang and Ma 2017). Without counts, frequencies follow Zipf's law.

        The paper removes the first principal component of the texts at hand. Here that is the direction of the
        average text, which the vocabulary gives, so that a text's vector does not depend on its batch.
        """
        from scipy.sparse import csr_array

        frequencies = 1 / np.arange(1, len(storage) + 1) if counts is None else counts.astype(np.float64)
        frequencies /= frequencies.sum()
        weights = SIF_SMOOTHING / (SIF_SMOOTHING + frequencies)
        shares, average = (weights * frequencies).astype(np.float32), np.zeros(storage.dim)
        for block in in_blocks(len(storage), min(storage.dim, 1024)):
            average += storage.take(block).sums(csr_array(shares[None, block]))[0]
        return Pooler("mean", weights.astype(np.float32), unit(average))

    def weigh(self, bags: "csr_array") -> None:
        """Turn counts into each word's share of its text, in place. Columns past the vocabulary weigh 1."""
        if self.rule == "mean":
            bags.data /= np.repeat(bags.sum(axis=1), np.diff(bags.indptr))
        if self.rule == "log-entropy":
            np.log1p(bags.data, out=bags.data)
        if self.weights is not None:
            extra = bags.shape[1] - len(self.weights)
            bags.data *= (np.pad(self.weights, (0, extra), constant_values=1) if extra else self.weights)[bags.indices]
        if self.rule in ("log-entropy", "tf-idf"):
            squares = type(bags)((np.square(bags.data), bags.indices, bags.indptr), bags.shape)
            bags.data /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(bags.indptr))

    def pool(self, texts: list[list[int]], storage: Storage, unseen: Float32s) -> Float32s:
        """Rows are numbered through the storage and on through `unseen`. A text without rows gives zeros."""
        size = len(storage)
        self.weigh(bags := count_rows(texts, size + len(unseen)))
        pooled = storage.sums(bags[:, :size]) + bags[:, size:] @ unseen if len(unseen) else storage.sums(bags)
        if self.common is not None:
            pooled -= (pooled * self.common).sum(axis=1, keepdims=True) * self.common
        return pooled
