"""Workers that each train a copy of the weights, and merge what they changed.

With `S` the sum of the workers' changes `d` to a row, the row moves by `S · min(1, (Σ|d|² + allowance) / |S|²)`.
Large changes that agree are averaged, because each worker has corrected the same error. Those that differ are added
up, and so are small ones, which one worker would have made in turn.

Rows stand in the order of their use. The hot ones are merged after every round, twice as many after every second
round, and so on, so that every row gets about as many updates between two of its merges.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from firth.arrays import Bytes, Float32s, Int64s
from firth.cluster import Cluster
from firth.kernels.compiler import inline, kernel
from firth.kernels.rows import Table, aligned_zeros, padded
from firth.kernels.simd import LANES, Address, address, load, store, total, zeros

NUMBERS_AT_ONCE = 1 << 22  # in one exchange
MOST_ROUNDS = 64  # between two merges of every row

OnThreads = Callable[[Callable[[int], Any]], Any]
"""Calls a function with each thread's number, on that thread."""


class Merged(NamedTuple):
    table: Table
    base: Float32s  # the rows as they were after their last merge


class Merger:
    def __init__(self, tables: list[Table], hot: int, cluster: Cluster, threads: int, on_threads: OnThreads) -> None:
        self._hot, self._cluster, self._threads, self._on_threads = hot, cluster, threads, on_threads
        self._parts = [Merged(table, _rows_like(table, table.rows)) for table in tables]
        for table, base in self._parts:
            base[:] = table.values
            for copy in range(1, table.copies):
                table.matrix[copy * table.stride :][: table.rows] = base
        words = max(table.rows // table.rows_per_word for table in tables)
        self.rounds = min(1 << ((words - 1) // hot).bit_length(), MOST_ROUNDS)
        self._buffer = aligned_zeros(1, NUMBERS_AT_ONCE + max(table.matrix.shape[1] for table in tables))[0]
        self.bytes = 0  # that were handed to all-reduce

    def merge(self, round: int, allowance: float) -> None:
        """After a round, counted from 1. Round `rounds` merges every row."""
        for part in self._parts:
            due = part.table.rows if round == self.rounds else self._hot * part.table.rows_per_word * (round & -round)
            (self._exchange if self._cluster.size > 1 else self._merge_copies)(
                part, min(due, part.table.rows), allowance
            )

    def _merge_copies(self, part: Merged, rows: int, allowance: float) -> None:
        self._share(rows, lambda start, stop: _merge_rows(part, start, stop, allowance, _rows_like(part.table, 1)))

    def _exchange(self, part: Merged, due: int, allowance: float) -> None:
        changed, width = np.empty(due, np.uint8), part.base.shape[1]
        self._share(due, lambda start, stop: _mark_changed(part, start, stop, changed, _rows_like(part.table, 1)))
        rows, step = np.flatnonzero(self._cluster.largest(changed)), max(NUMBERS_AT_ONCE // (width + 1), 1)
        self.bytes += changed.nbytes + 4 * len(rows) * (width + 1)
        for start in range(0, len(rows), step):
            self._exchange_rows(part, rows[start : start + step], width, allowance)

    def _exchange_rows(self, part: Merged, rows: Int64s, width: int, allowance: float) -> None:
        message = self._buffer[: len(rows) * (width + 1)]
        sums, squares = message[: -len(rows)].reshape(-1, width), message[-len(rows) :]
        self._share(len(rows), lambda start, stop: _sum_rows(part, rows, start, stop, sums, squares))
        self._cluster.sum(message)
        squares += allowance
        self._share(len(rows), lambda start, stop: _move_rows(part, rows, start, stop, sums, squares))

    def _share(self, size: int, work: Callable[[int, int], None]) -> None:
        self._on_threads(lambda thread: work(size * thread // self._threads, size * (thread + 1) // self._threads))


def _rows_like(table: Table, rows: int) -> Float32s:
    width = table.matrix.shape[1]
    return aligned_zeros(rows, width) if width == padded(width) else np.zeros((rows, width), np.float32)


@inline
def _sum_row(part: Merged, row: int, sums: Address) -> float:
    """Write `S`, and return `Σ|d|²`. A row is whole vectors, or a single number."""
    before, width, table = address(part.base, row), part.base.shape[1], part.table
    squares, single = zeros(before), np.float32(0)
    for copy in range(table.copies):
        now = address(table.matrix, copy * table.stride + row)
        if width == 1:
            sums[0] = (sums[0] if copy else np.float32(0)) + (now[0] - before[0])
            single += (now[0] - before[0]) * (now[0] - before[0])
        for d in range(0, width - LANES + 1, LANES):
            change = load(now, d) - load(before, d)
            store(sums, d, load(sums, d) + change if copy else change)
            squares += change * change
    return total(squares) + single


@inline
def _move_row(part: Merged, row: int, sums: Address, squares: float) -> None:
    before, width, table = address(part.base, row), part.base.shape[1], part.table
    lengths = zeros(before)
    for d in range(0, width - LANES + 1, LANES):
        lengths += load(sums, d) * load(sums, d)
    length = sums[0] * sums[0] if width == 1 else total(lengths)
    share = squares / length if squares < length else np.float32(1)
    if width == 1:
        before[0] += sums[0] * share
    for d in range(0, width - LANES + 1, LANES):
        store(before, d, load(before, d) + load(sums, d) * share)
    for copy in range(table.copies):
        now = address(table.matrix, copy * table.stride + row)
        now[0] = before[0]
        for d in range(0, width - LANES + 1, LANES):
            store(now, d, load(before, d))


@kernel
def _merge_rows(part: Merged, start: int, stop: int, allowance: float, sums: Float32s) -> None:
    for row in range(start, stop):
        squares = _sum_row(part, row, address(sums, 0))
        if squares != 0:
            _move_row(part, row, address(sums, 0), squares + np.float32(allowance))


@kernel
def _mark_changed(part: Merged, start: int, stop: int, changed: Bytes, sums: Float32s) -> None:
    for row in range(start, stop):
        changed[row] = _sum_row(part, row, address(sums, 0)) != 0


@kernel
def _sum_rows(part: Merged, rows: Int64s, start: int, stop: int, sums: Float32s, squares: Float32s) -> None:
    for i in range(start, stop):
        squares[i] = _sum_row(part, rows[i], address(sums, i))


@kernel
def _move_rows(part: Merged, rows: Int64s, start: int, stop: int, sums: Float32s, squares: Float32s) -> None:
    for i in range(start, stop):
        _move_row(part, rows[i], address(sums, i), squares[i])
