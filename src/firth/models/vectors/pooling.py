"""One vector for a text, from the rows of its words."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int32s, Int64s
from firth.base.options import Weighting
from firth.models.vectors.storage import Dense, Storage, in_blocks, unit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SIF_SMOOTHING = 1e-3
ROW_BITS = 32
_WIDEST_FOR_BLOCKS = 1024  # one-hot rows are never made dense, so their width need not make the blocks small


def count_rows(texts: list[list[int]], columns: int) -> "csr_array":
    """How often each text holds each row."""
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *map(len, texts)])
    rows = np.fromiter(chain.from_iterable(texts), np.int64, starts[-1])
    bags = csr_array((np.ones(len(rows), np.float32), rows, starts), shape=(len(texts), columns))
    bags.sum_duplicates()
    return bags


class PooledTexts(NamedTuple):
    rows: Float32s
    unknown: int  # the texts that have words, but no known one


class SortedRows(NamedTuple):
    """The rows of many texts. One sort of all of them is quicker than SciPy's sort of each text."""

    keys: Int64s  # a text's number, and below that `ROW_BITS` for a row
    starts: Int64s  # text `i` has `keys[starts[i]:starts[i + 1]]`

    @staticmethod
    def of(rows: Int32s, starts: Int64s) -> "SortedRows":
        """Negative rows are left out."""
        first_keys = np.arange(len(starts), dtype=np.int64) << ROW_BITS
        keys = np.repeat(first_keys[:-1], np.diff(starts))
        keys |= rows  # a negative row stays negative
        keys.sort()
        return SortedRows(keys, keys.searchsorted(first_keys))

    def bags(self, columns: int) -> "csr_array":
        """As `count_rows`."""
        from scipy.sparse import csr_array

        keys = self.keys[self.starts[0] :]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        counts = np.diff(firsts, append=len(keys)).astype(np.float32)
        rows = keys[firsts] & ((1 << ROW_BITS) - 1)
        starts = firsts.searchsorted(self.starts - self.starts[0])
        return csr_array((counts, rows, starts), shape=(len(starts) - 1, columns))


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
        shares = (weights * frequencies).astype(np.float32)
        average = np.zeros(storage.dim)
        for block in in_blocks(len(storage), min(storage.dim, _WIDEST_FOR_BLOCKS)):
            average += storage.take(block).sums(csr_array(shares[None, block]))[0]
        return Pooler("mean", weights=weights.astype(np.float32), common=unit(average))

    def weigh(self, bags: "csr_array") -> None:
        """Turn counts into each word's share of its text, in place. Columns past the vocabulary weigh 1."""
        from scipy.sparse import csr_array

        if self.rule == "mean":
            _divide_rows(bags, _row_totals(bags))
        if self.rule == "log-entropy":
            np.log1p(bags.data, out=bags.data)
        if self.weights is not None:
            unseen = bags.shape[1] - len(self.weights)
            weights = np.pad(self.weights, (0, unseen), constant_values=1) if unseen else self.weights
            bags.data *= weights[bags.indices]
        if self.rule in ("log-entropy", "tf-idf"):
            squares = csr_array((np.square(bags.data), bags.indices, bags.indptr), shape=bags.shape)
            _divide_rows(bags, np.sqrt(squares.sum(axis=1)))

    def pool(self, bags: "csr_array", storage: Storage, unseen: Float32s) -> Float32s:
        """The bags are used up. Their rows are numbered through the storage and on through `unseen`."""
        size = len(storage)
        self.weigh(bags)
        if len(unseen):
            pooled = storage.sums(bags[:, :size])
            pooled += bags[:, size:] @ unseen
        else:
            pooled = storage.sums(bags)
        return self.without_common(pooled)

    def mean_of_one(self, rows: list[int], storage: Dense) -> Float32s:
        """What `pool` gives for one text under the rule `mean`. SciPy would take twice as long, and must be loaded."""
        counts = Counter(rows)
        distinct = np.array(sorted(counts), np.int64)
        shares = np.array([counts[row] for row in distinct.tolist()], np.float32) / np.float32(len(rows) or 1)
        if self.weights is not None:
            shares *= self.weights[distinct]
        products = storage.rows(distinct) * shares[:, None]
        return self.without_common(products.sum(axis=0, keepdims=True))

    def without_common(self, pooled: Float32s) -> Float32s:
        """It works in place."""
        if self.common is not None:
            along_common = (pooled * self.common).sum(axis=1, keepdims=True)
            pooled -= along_common * self.common
        return pooled


def _row_totals(counts: "csr_array") -> Float32s:
    """For one text, SciPy's own sum takes longer than all the rest of pooling."""
    totals = np.zeros(len(counts.data) + 1)
    counts.data.cumsum(dtype=np.float64, out=totals[1:])
    at_starts = totals[counts.indptr]
    return (at_starts[1:] - at_starts[:-1]).astype(np.float32)


def _divide_rows(bags: "csr_array", divisors: Float32s) -> None:
    bags.data /= divisors.repeat(bags.indptr[1:] - bags.indptr[:-1])
