"""How rows are held: as numbers of some precision, or as the identity matrix, which takes no memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError, option
from firth.base.options import Precision
from firth.formats.saving.checksums import verify
from firth.runtime.machine import in_units, require_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Index = slice | Int64s | list[int]

NUMBERS_AT_ONCE = 1 << 21
LARGEST_ONE_HOT_ARRAY = 2e9  # bytes


def inverse_norms(rows: NDArray[Any]) -> Float32s:
    """0 for a zero vector, whose cosine with anything is then 0."""
    norms = np.sqrt(np.einsum("...i,...i->...", rows, rows, dtype=np.float64))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 1e-38).astype(np.float32)


def unit(rows: NDArray[Any]) -> Float32s:
    return np.asarray(rows * inverse_norms(rows)[..., None], np.float32)


def in_blocks(rows: int, dim: int) -> Iterator[slice]:
    step = max(NUMBERS_AT_ONCE // dim, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


@dataclass(frozen=True)
class Dense:
    values: NDArray[Any]  # float32, float16 or int8
    scales: Float32s | None = None  # of each int8 row

    def __len__(self) -> int:
        return len(self.values)

    @property
    def dim(self) -> int:
        return int(self.values.shape[1])

    @property
    def precision(self) -> str:
        return str(self.values.dtype.name)

    def allow(self, rows: int) -> None:
        """Refuse to make so many float32 rows if they cannot fit."""
        if rows * self.dim > 16 * NUMBERS_AT_ONCE:
            require_memory(4 * rows * self.dim, f"{rows:,} rows of dim {self.dim:,}", "Ask for fewer at a time.")

    def matrix(self) -> Float32s:
        if self.precision != "float32":
            self.allow(len(self))
        return self.rows(slice(None))

    def rows(self, index: Index) -> Float32s:
        values, scales = self._part(index)
        return values.astype(np.float32, copy=False) if scales is None else values * scales[:, None]

    def take(self, index: Index) -> "Dense":
        return Dense(*self._part(index))

    def _part(self, index: Index) -> tuple[NDArray[Any], Float32s | None]:
        if isinstance(index, slice):  # slices are taken to go through all rows
            verify(self.values)
        return self.values[index], None if self.scales is None else self.scales[index]

    def inverse_norms(self) -> Float32s:
        verify(self.values)
        scales = inverse_norms(self.values)
        return scales if self.scales is None else scales / self.scales

    def dots(self, queries: Float32s) -> Float32s:
        verify(self.values)
        if self.precision == "float32":
            return queries @ self.values.T
        dots = np.empty((len(queries), len(self)), np.float32)
        for block in in_blocks(len(self), self.dim):
            dots[:, block] = queries @ self.rows(block).T
        return dots

    def sums(self, bags: "csr_array") -> Float32s:
        """`bags @ matrix`, from only the rows that the bags hold."""
        if self.precision == "float32":
            return bags @ self.values
        used = np.unique(bags.indices)
        return bags[:, used] @ self.rows(used)

    def in_precision(self, precision: Precision) -> "Dense":
        if precision == self.precision:
            return self
        values, scales = np.empty(self.values.shape, precision), np.ones(len(self), np.float32)
        for block in in_blocks(len(self), self.dim):
            rows = self.rows(block)
            peaks = abs(rows).max(axis=1)
            if precision == "int8":
                np.divide(peaks, 127, out=scales[block], where=peaks > 1e-30)
                rows = np.rint(rows / scales[block, None])
            elif peaks.max() > np.finfo(precision).max:
                cure = f"Set {option('precision')} to int8, which scales each row."
                raise InvalidValueError(f"These vectors hold {peaks.max():g}, which is too large for float16. {cure}")
            values[block] = rows
        return Dense(values, scales if precision == "int8" else None)


@dataclass(frozen=True)
class Identity:
    columns: Int64s  # where each row has its 1
    dim: int
    precision = "identity"

    @staticmethod
    def of_size(words: int) -> "Identity":
        return Identity(np.arange(words), words)

    def __len__(self) -> int:
        return len(self.columns)

    def allow(self, rows: int) -> None:
        if (size := 4 * rows * self.dim) > LARGEST_ONE_HOT_ARRAY:
            raise InvalidValueError(
                f"{rows:,} one-hot rows of {self.dim:,} numbers would take {in_units(size)}, nearly all zeros, and the "
                f"limit is {in_units(LARGEST_ONE_HOT_ARRAY)}. Use bag_of_words, which is sparse, ask for fewer rows, "
                f"or lower {option('max_words')}."
            )

    def matrix(self) -> Float32s:
        return self.rows(slice(None))

    def rows(self, index: Index) -> Float32s:
        self.allow(len(columns := self.columns[index]))
        rows = np.zeros((len(columns), self.dim), np.float32)
        rows[np.arange(len(columns)), columns] = 1
        return rows

    def take(self, index: Index) -> "Identity":
        return Identity(self.columns[index], self.dim)

    def inverse_norms(self) -> Float32s:
        return np.ones(len(self), np.float32)

    def dots(self, queries: Float32s) -> Float32s:
        return queries.take(self.columns, axis=1)

    def sums(self, bags: "csr_array") -> Float32s:
        self.allow(bags.shape[0])
        return type(bags)((bags.data, self.columns[bags.indices], bags.indptr), (bags.shape[0], self.dim)).toarray()


Storage = Dense | Identity


def require_dense(storage: Storage, purpose: str) -> Dense:
    if isinstance(storage, Identity):
        raise InvalidValueError(f"One-hot vectors have learnt nothing {purpose}. Use another method's vectors.")
    return storage
