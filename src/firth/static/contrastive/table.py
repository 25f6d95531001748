"""The table that learns: sums of its rows, and AdaGrad's step on the rows that a batch has used.

Each row of a result is made by one thread, so the number of threads changes no bit.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Float32s, Int32s, Int64s
from firth.kernels.addresses import address
from firth.kernels.compiler import inline, kernel
from firth.kernels.reductions import total
from firth.kernels.rows import add_row, aligned_zeros, clear_row, prefetch_row
from firth.kernels.simd import LANES, Address, fma, load, zeros

LEAST_ENTRIES = 2048  # that are worth a thread
AHEAD = 2  # entries, whose rows are prefetched


class _Entries(NamedTuple):
    """The arrays of a CSR matrix, in the one set of types that the kernels are compiled for."""

    starts: Int64s
    columns: Int32s
    values: Float32s

    @staticmethod
    def of(matrix: csr_array) -> "_Entries":
        return _Entries(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))


class LearningTable:
    """AdaGrad keeps one sum of squares for a whole row, so it takes next to no memory beside the table."""

    def __init__(self, rows: Float32s, pool: Executor, threads: int) -> None:
        """`rows` come from `aligned_zeros`, and are changed in place."""
        self.rows = rows
        self.squares = np.zeros(len(rows), np.float32)
        self.pool = pool
        self._threads = threads

    def sums(self, bags: csr_array) -> Float32s:
        """`bags @ rows`"""
        entries = _Entries.of(bags)
        sums = aligned_zeros(bags.shape[0], self.rows.shape[1])
        self._in_parts(partial(_sum_rows, entries, self.rows, sums), entries.starts)
        return sums

    def descend(self, bags: csr_array, gradients: Float32s, rate: float) -> None:
        """One step, from the gradient of each of `sums(bags)`. A row's first step has the length `rate`."""
        used, places = np.unique(bags.indices, return_inverse=True)
        among_used = csr_array((bags.data, places, bags.indptr), shape=(bags.shape[0], len(used)))
        entries = _Entries.of(among_used.T.tocsr())
        used = used.astype(np.int64)

        def step(part: tuple[int, int]) -> None:
            spare = aligned_zeros(1, self.rows.shape[1])
            _step_rows(entries, gradients, used, float(rate), self.rows, self.squares, spare, part)

        self._in_parts(step, entries.starts)

    def _in_parts(self, work: Callable[[tuple[int, int]], None], starts: Int64s) -> None:
        """Each thread gets a range of rows, with about as many entries as the others."""
        parts = min(self._threads, int(starts[-1]) // LEAST_ENTRIES)
        rows = len(starts) - 1
        if parts <= 1:
            work((0, rows))
            return
        work((0, 0))  # compiles on this thread, where Ctrl-C is heard
        firsts = starts.searchsorted(np.linspace(0, starts[-1], parts, endpoint=False))
        list(self.pool.map(work, pairwise([*firsts.tolist(), rows])))


@kernel
def _sum_rows(bags: _Entries, table: Float32s, sums: Float32s, part: tuple[int, int]) -> None:
    width = table.shape[1]
    last = len(bags.columns) - 1
    for text in range(part[0], part[1]):
        for i in range(bags.starts[text], bags.starts[text + 1]):
            prefetch_row(address(table, bags.columns[min(i + AHEAD, last)]), width)
            add_row(address(sums, text), address(table, bags.columns[i]), bags.values[i], width)


@kernel
def _step_rows(
    texts_of_rows: _Entries,
    gradients: Float32s,
    used: Int64s,
    rate: float,
    table: Float32s,
    squares: Float32s,
    spare: Float32s,
    part: tuple[int, int],
) -> None:
    width = table.shape[1]
    gradient = address(spare, 0)
    for place in range(part[0], part[1]):
        row = used[place]
        prefetch_row(address(table, used[min(place + 1, len(used) - 1)]), width)
        clear_row(gradient, width)
        for i in range(texts_of_rows.starts[place], texts_of_rows.starts[place + 1]):
            add_row(gradient, address(gradients, texts_of_rows.columns[i]), texts_of_rows.values[i], width)
        squares[row] += _squared_length(gradient, width)
        if squares[row] > 0:
            add_row(address(table, row), gradient, -rate / np.sqrt(squares[row]), width)


@inline
def _squared_length(row: Address, width: int) -> float:
    sums = zeros(row)
    for d in range(0, width, LANES):
        values = load(row, d)
        sums = fma(values, values, sums)
    return total(sums)
