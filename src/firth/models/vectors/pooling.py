"""One vector for a text, from the rows of its words."""

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from firth.base.arrays import Float32s, Int32s, Int64s
from firth.base.options import Weighting
from firth.models.vectors.storage import Storage, in_blocks, unit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SIF_SMOOTHING = 1e-3
_WIDEST_FOR_BLOCKS = 1024  # one-hot rows are never made dense, so their width need not make the blocks small


def count_rows(texts: list[list[int]], columns: int) -> "csr_array":
    """How often each text holds each row."""
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *map(len, texts)])
    rows = np.fromiter(chain.from_iterable(texts), np.int64, starts[-1])
    bags = csr_array((np.ones(len(rows), np.float32), rows, starts), shape=(len(texts), columns))
    bags.sum_duplicates()
    return bags


def bags_of(rows: Int32s, starts: Int64s, columns: int) -> "csr_array":
    """The same for many texts, of which `i` is `rows[starts[i]:starts[i + 1]]`. Negative rows are left out.

    One sort of all rows, with their text's number above them, is quicker than SciPy's sort of each text.
    """
    from scipy.sparse import csr_array

    texts = len(starts) - 1
    row_bits = columns.bit_length()
    key_type: Any = np.int32 if texts.bit_length() + row_bits < 32 else np.int64
    first_keys = np.arange(texts + 1, dtype=key_type) << row_bits
    keys = np.repeat(first_keys[:-1], np.diff(starts)) | rows  # a negative row stays negative
    keys.sort()
    keys = keys[keys.searchsorted(0) :]

    is_edge = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    distinct = keys.take(edges[:-1])
    bag_starts = distinct.searchsorted(first_keys).astype(key_type)
    counts = np.diff(edges).astype(np.float32)
    return csr_array((counts, distinct & ((1 << row_bits) - 1), bag_starts), shape=(texts, columns))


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
            _divide_rows(bags, bags.sum(axis=1))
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
        if self.common is not None:
            along_common = (pooled * self.common).sum(axis=1, keepdims=True)
            pooled -= along_common * self.common
        return pooled


def _divide_rows(bags: "csr_array", divisors: Float32s) -> None:
    bags.data /= np.repeat(divisors, np.diff(bags.indptr))
