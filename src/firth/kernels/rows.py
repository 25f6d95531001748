"""Weight matrices that many threads update at once, without locks.

The first rows are the hottest: if all threads wrote to them, their cache lines would never rest. So each thread
works on its own copy of them, stored behind the shared rows, and merges its changes after each block.
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.kernels.compiler import inline, kernel
from firth.kernels.simd import CACHE_LINE, LANES, Address, add_to, address, load, prefetch, store, total, zeros

USUAL_WIDTHS = range(48, 513)
ROWS_AT_ONCE = 1024


def padded(dim: int) -> int:
    return -(-dim // LANES) * LANES


def aligned_zeros(rows: int, dim: int) -> Float32s:
    """A matrix whose rows are whole, aligned vectors. Training leaves the padding at zero."""
    size = rows * padded(dim)
    memory = np.zeros(size + CACHE_LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % CACHE_LINE
    return memory[start : start + size].reshape(rows, padded(dim))


def compiled_width(matrix: Float32s) -> tuple[tuple[()], ...]:
    """An item for each vector of a row: the compiler knows a tuple's length, and unrolled loops are 15% faster.

    That takes a compile for each width, so the unusual ones get an empty tuple and share one kernel.
    """
    return ((),) * (matrix.shape[1] // LANES if matrix.shape[1] in USUAL_WIDTHS else 0)


@inline
def width_of(matrix: Float32s, vectors: tuple[tuple[()], ...]) -> int:
    return len(vectors) * LANES if len(vectors) else matrix.shape[1]


@inline
def prefetch_row(row: Address, width: int) -> None:
    for d in range(0, width, CACHE_LINE):
        prefetch(row, d)


@inline
def clear_row(row: Address, width: int) -> None:
    for d in range(0, width, LANES):
        store(row, d, zeros(row))


@inline
def add_row(row: Address, other: Address, share: float, width: int) -> None:
    for d in range(0, width, LANES):
        add_to(row, d, load(other, d) * share)


class ThreadRows(NamedTuple):
    """One thread's view of a matrix."""

    matrix: Float32s
    hot: int
    own: int  # where this thread's copy of the hot rows begins; their values at the last merge follow it
    vectors: tuple[tuple[()], ...]  # see `compiled_width`


class SharedTable(NamedTuple):
    """Rows to checkpoint and to merge: the first `rows` of the matrix. Further copies begin every `stride` rows."""

    matrix: Float32s
    rows: int
    copies: int
    stride: int
    rows_per_word: int = 1

    @property
    def words(self) -> int:
        return self.rows // self.rows_per_word

    @property
    def values(self) -> Float32s:
        return self.matrix[: self.rows]


class SharedRows:
    def __init__(self, rows: int, dim: int, hot: int, threads: int, copies: int = 1) -> None:
        """With a copy for each thread, nothing is shared."""
        self._hot = min(hot, rows) if threads > copies else 0
        self._matrix = aligned_zeros(copies * rows + 2 * self._hot * threads, dim)
        self.values, self.table = self._matrix[:rows, :dim], SharedTable(self._matrix, rows, copies, rows)

    def for_thread(self, thread: int) -> ThreadRows:
        matrix = self._matrix[thread % self.table.copies * self.table.stride :]
        return ThreadRows(matrix, self._hot, len(self.values) + 2 * self._hot * thread, compiled_width(matrix))

    def finish(self, scale: float) -> Float32s:
        """The scaled values without their padding, in the same memory: a copy would be the peak of the run."""
        packed = self._matrix.reshape(-1)[: self.values.size].reshape(self.values.shape)
        for start in range(0, len(packed), ROWS_AT_ONCE):
            packed[start : start + ROWS_AT_ONCE] = self.values[start : start + ROWS_AT_ONCE] * scale
        return packed if self.table.copies == 1 else packed.copy()


@inline
def local(rows: ThreadRows, row: int) -> int:
    """The row of the matrix in which this thread finds `row`."""
    return row + rows.own * (row < rows.hot)


@kernel
def merge_hot_rows(rows: ThreadRows) -> None:
    """Add this thread's changes to the shared rows, and take a fresh copy of them.

    Threads that correct the same error would overshoot together. So a change is shortened by as much as the
    others have already moved the row in its direction.
    """
    width = rows.matrix.shape[1]
    for row in range(rows.hot):
        shared, own = address(rows.matrix, row), address(rows.matrix, rows.own + row)
        before = address(rows.matrix, rows.own + rows.hot + row)
        overlap = length = zeros(shared)
        for d in range(0, width, LANES):
            change = load(own, d) - load(before, d)
            overlap += change * (load(shared, d) - load(before, d))
            length += change * change
        if total(length) != 0:
            share = min(max(1 - total(overlap) / total(length), 0.0), 1.0)
            for d in range(0, width, LANES):
                add_to(shared, d, (load(own, d) - load(before, d)) * share)
        for d in range(0, width, LANES):
            value = load(shared, d)
            store(own, d, value)
            store(before, d, value)
