"""Weight matrices that many threads update at once, without locks.

The first rows are the hottest: if all threads wrote to them, their cache lines would never rest. So each thread
works on its own copy of them, stored behind the shared rows, and merges its changes after each block.
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.kernels.addresses import address
from firth.kernels.bits import one_if
from firth.kernels.compiler import inline, kernel
from firth.kernels.reductions import total
from firth.kernels.rows import CompiledWidth, aligned_zeros, compiled_width
from firth.kernels.simd import LANES, add_to, load, store, zeros

ROWS_AT_ONCE = 1024


class ThreadRows(NamedTuple):
    """One thread's view of a matrix."""

    matrix: Float32s
    hot: int  # the number of hot rows
    own: int  # where this thread's copy of the hot rows begins; their values at the last merge follow it
    compiled_width: CompiledWidth

    @property
    def padding_row(self) -> int:
        """A row to fill a tile with. Zeros are added to it, so it is one of the thread's own if there are any."""
        return self.own if self.hot else 0

    def for_local_rows(self, values: Float32s) -> Float32s:
        """A value for each shared row, laid out so that `local_row` finds it."""
        local = np.zeros(self.own + self.hot, np.float32)
        local[: len(values)] = values
        local[self.own :] = values[: self.hot]
        return local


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
    """`values` are the weights without their padding. With a copy for each thread, nothing is shared or hot."""

    def __init__(self, rows: int, dim: int, *, hot: int, threads: int, copies: int = 1) -> None:
        self._hot = min(hot, rows) if threads > copies else 0
        self._matrix = aligned_zeros(copies * rows + 2 * self._hot * threads, dim)
        self.values = self._matrix[:rows, :dim]
        self.table = SharedTable(self._matrix, rows=rows, copies=copies, stride=rows)

    def for_thread(self, thread: int) -> ThreadRows:
        copy = thread % self.table.copies
        matrix = self._matrix[copy * self.table.stride :]
        own = len(self.values) + 2 * self._hot * thread
        return ThreadRows(matrix, hot=self._hot, own=own, compiled_width=compiled_width(matrix))

    def finish(self, scale: float) -> Float32s:
        """The scaled values without their padding, in the same memory: a copy would be the peak of the run."""
        packed = self._matrix.reshape(-1)[: self.values.size].reshape(self.values.shape)
        for start in range(0, len(packed), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            packed[block] = self.values[block] * scale
        if self.table.copies > 1:
            return packed.copy()  # or the result would keep the other copies alive
        return packed


@inline
def local_row(rows: ThreadRows, row: int) -> int:
    """The row of the matrix in which this thread finds `row`."""
    return row + rows.own * one_if(row < rows.hot)


@kernel
def merge_hot_rows(rows: ThreadRows) -> None:
    """Add this thread's changes to the shared rows, and take a fresh copy of them.

    Threads that correct the same error would overshoot together. So a change is shortened by as much as the
    others have already moved the row in its direction.
    """
    width = rows.matrix.shape[1]
    for row in range(rows.hot):
        shared = address(rows.matrix, row)
        own = address(rows.matrix, rows.own + row)
        before = address(rows.matrix, rows.own + rows.hot + row)

        overlap = zeros(shared)
        squares = zeros(shared)
        for d in range(0, width, LANES):
            change = load(own, d) - load(before, d)
            overlap += change * (load(shared, d) - load(before, d))
            squares += change * change
        if total(squares) != 0:
            share = 1 - total(overlap) / total(squares)
            if share < 0:
                share = 0
            if share > 1:
                share = 1
            for d in range(0, width, LANES):
                add_to(shared, d, (load(own, d) - load(before, d)) * share)

        for d in range(0, width, LANES):
            value = load(shared, d)
            store(own, d, value)
            store(before, d, value)
