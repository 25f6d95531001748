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

RowChoice = slice | Int64s | list[int]

NUMBERS_AT_ONCE = 1 << 21
LARGEST_ONE_HOT_ARRAY = 2e9  # bytes
FLOAT32_BYTES = 4
_MOST_NUMBERS_UNCHECKED = 1 << 25  # so many fit anywhere, and asking for the memory limit costs an import
_LARGEST_INT8 = 127
# A smaller norm or peak counts as zero, since dividing by it would leave the range of float32.
_LEAST_NORM = 1e-38
_LEAST_PEAK = 1e-30


def inverse_norms(rows: NDArray[Any]) -> Float32s:
    """0 for a zero vector, whose cosine with anything is then 0."""
    norms = np.sqrt(np.einsum("...i,...i->...", rows, rows, dtype=np.float64))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > _LEAST_NORM).astype(np.float32)


def unit(rows: NDArray[Any]) -> Float32s:
    return np.asarray(rows * inverse_norms(rows)[..., None], np.float32)


def in_blocks(rows: int, dim: int) -> Iterator[slice]:
    """Slices of a matrix's rows, each small enough to copy."""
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

    def require_room(self, rows: int) -> None:
        """Refuse to make so many float32 rows if they cannot fit."""
        numbers = rows * self.dim
        if numbers > _MOST_NUMBERS_UNCHECKED:
            require_memory(FLOAT32_BYTES * numbers, f"{rows:,} rows of dim {self.dim:,}", "Ask for fewer at a time.")

    def matrix(self) -> Float32s:
        if self.precision != "float32":
            self.require_room(len(self))
        return self.rows(slice(None))

    def rows(self, index: RowChoice) -> Float32s:
        values, scales = self._part(index)
        return values.astype(np.float32, copy=False) if scales is None else values * scales[:, None]

    def take(self, index: RowChoice) -> "Dense":
        return Dense(*self._part(index))

    def _part(self, index: RowChoice) -> tuple[NDArray[Any], Float32s | None]:
        if isinstance(index, slice):  # whoever takes a slice is going through all rows
            verify(self.values)
        scales = None if self.scales is None else self.scales[index]
        return self.values[index], scales

    def inverse_norms(self) -> Float32s:
        verify(self.values)
        unscaled = inverse_norms(self.values)
        return unscaled if self.scales is None else unscaled / self.scales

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
        return self._as_int8() if precision == "int8" else self._as_floats(precision)

    def _as_int8(self) -> "Dense":
        """Each row is scaled so that its largest number becomes the largest int8."""
        values = np.empty(self.values.shape, np.int8)
        scales = np.ones(len(self), np.float32)
        for block in in_blocks(len(self), self.dim):
            rows = self.rows(block)
            peaks = abs(rows).max(axis=1)
            np.divide(peaks, _LARGEST_INT8, out=scales[block], where=peaks > _LEAST_PEAK)
            values[block] = np.rint(rows / scales[block, None])
        return Dense(values, scales)

    def _as_floats(self, precision: Precision) -> "Dense":
        values = np.empty(self.values.shape, precision)
        for block in in_blocks(len(self), self.dim):
            rows = self.rows(block)
            peak = abs(rows).max()
            if peak > np.finfo(values.dtype).max:
                cure = f"Set {option('precision')} to int8, which scales each row."
                raise InvalidValueError(f"These vectors hold {peak:g}, which is too large for float16. {cure}")
            values[block] = rows
        return Dense(values)


@dataclass(frozen=True)
class Identity:
    """Rows of the identity matrix, for one-hot vectors. It has the methods of `Dense` that queries need."""

    columns: Int64s  # where each row has its 1
    dim: int
    precision = "identity"

    @staticmethod
    def of_size(words: int) -> "Identity":
        return Identity(np.arange(words), words)

    def __len__(self) -> int:
        return len(self.columns)

    def require_room(self, rows: int) -> None:
        size = FLOAT32_BYTES * rows * self.dim
        if size > LARGEST_ONE_HOT_ARRAY:
            raise InvalidValueError(
                f"{rows:,} one-hot rows of {self.dim:,} numbers would take {in_units(size)}, nearly all zeros, and the "
                f"limit is {in_units(LARGEST_ONE_HOT_ARRAY)}. Use bag_of_words, which is sparse, ask for fewer rows, "
                f"or lower {option('max_words')}."
            )

    def matrix(self) -> Float32s:
        return self.rows(slice(None))

    def rows(self, index: RowChoice) -> Float32s:
        columns = self.columns[index]
        self.require_room(len(columns))
        rows = np.zeros((len(columns), self.dim), np.float32)
        rows[np.arange(len(columns)), columns] = 1
        return rows

    def take(self, index: RowChoice) -> "Identity":
        return Identity(self.columns[index], self.dim)

    def inverse_norms(self) -> Float32s:
        return np.ones(len(self), np.float32)

    def dots(self, queries: Float32s) -> Float32s:
        return queries.take(self.columns, axis=1)

    def sums(self, bags: "csr_array") -> Float32s:
        from scipy.sparse import csr_array

        texts = bags.shape[0]
        self.require_room(texts)
        return csr_array((bags.data, self.columns[bags.indices], bags.indptr), shape=(texts, self.dim)).toarray()


Storage = Dense | Identity


def require_dense(storage: Storage, purpose: str) -> Dense:
    if isinstance(storage, Identity):
        raise InvalidValueError(f"One-hot vectors have learnt nothing {purpose}. Use another method's vectors.")
    return storage
