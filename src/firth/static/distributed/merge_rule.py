"""How the workers' changes to a row become one change.

With `S` the sum of the workers' changes `d` to a row, the row moves by `S · min(1, (Σ|d|² + allowance) / |S|²)`.
Large changes that agree are averaged, because each worker has corrected the same error. Those that differ are added
up, and so are small ones, which one worker would have made in turn.

A row is whole SIMD vectors, or a single number such as a bias. Each function works on the rows from `start` to `stop`.
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Bytes, Float32s, Int64s
from firth.kernels.addresses import address
from firth.kernels.compiler import inline, kernel
from firth.kernels.reductions import total
from firth.kernels.rows import aligned_zeros, padded
from firth.kernels.shared_rows import SharedTable
from firth.kernels.simd import LANES, Address, load, store, zeros


class MergedTable(NamedTuple):
    table: SharedTable
    base: Float32s  # the rows as they were after their last merge

    @staticmethod
    def of(table: SharedTable) -> "MergedTable":
        """Every copy begins as the first one."""
        base = _rows_like(table, table.rows)
        base[:] = table.values
        for copy in range(1, table.copies):
            start = copy * table.stride
            table.matrix[start : start + table.rows] = base
        return MergedTable(table, base)


class RowChanges(NamedTuple):
    """What processes add up among themselves."""

    rows: Int64s
    sums: Float32s  # `S` for each of those rows
    squares: Float32s  # and `Σ|d|²`


def merge_copies(merged: MergedTable, allowance: float, start: int, stop: int) -> None:
    """The whole merge, where one process has all copies."""
    _merge_copies(merged, allowance, start, stop, _rows_like(merged.table, 1))  # a kernel cannot allocate


def mark_changed(merged: MergedTable, changed: Bytes, start: int, stop: int) -> None:
    _mark_changed(merged, changed, start, stop, _rows_like(merged.table, 1))


@kernel
def sum_changes(merged: MergedTable, changes: RowChanges, start: int, stop: int) -> None:
    """The first half of a merge across processes."""
    for i in range(start, stop):
        changes.squares[i] = _sum_row(merged, changes.rows[i], address(changes.sums, i))


@kernel
def apply_changes(merged: MergedTable, changes: RowChanges, allowance: float, start: int, stop: int) -> None:
    """The second half, once the changes of all processes have been added up."""
    for i in range(start, stop):
        _move_row(merged, changes.rows[i], address(changes.sums, i), changes.squares[i], allowance)


@kernel
def _merge_copies(merged: MergedTable, allowance: float, start: int, stop: int, sums: Float32s) -> None:
    for row in range(start, stop):
        squares = _sum_row(merged, row, address(sums, 0))
        if squares != 0:
            _move_row(merged, row, address(sums, 0), squares, allowance)


@kernel
def _mark_changed(merged: MergedTable, changed: Bytes, start: int, stop: int, sums: Float32s) -> None:
    for row in range(start, stop):
        changed[row] = _sum_row(merged, row, address(sums, 0)) != 0


@inline
def _sum_row(merged: MergedTable, row: int, sums: Address) -> float:
    """Write `S`, and return `Σ|d|²`."""
    table = merged.table
    width = merged.base.shape[1]
    vectors_end = width - LANES + 1  # a single number has no vectors to loop over
    before = address(merged.base, row)
    squares = zeros(before)
    single_squares = np.float32(0)
    for copy in range(table.copies):
        now = address(table.matrix, copy * table.stride + row)
        if width == 1:
            single = now[0] - before[0]
            sums[0] = (sums[0] if copy > 0 else np.float32(0)) + single
            single_squares += single * single
        for d in range(0, vectors_end, LANES):
            change = load(now, d) - load(before, d)
            store(sums, d, load(sums, d) + change if copy > 0 else change)
            squares += change * change
    return total(squares) + single_squares


@inline
def _move_row(merged: MergedTable, row: int, sums: Address, squares: float, allowance: float) -> None:
    """Move the row by the rule, in `base` and in every copy."""
    table = merged.table
    width = merged.base.shape[1]
    vectors_end = width - LANES + 1  # a single number has no vectors to loop over
    before = address(merged.base, row)
    lanes = zeros(before)
    for d in range(0, vectors_end, LANES):
        lanes += load(sums, d) * load(sums, d)
    squared_sum = sums[0] * sums[0] if width == 1 else total(lanes)
    share = np.float32(min((squares + allowance) / squared_sum, 1.0) if squared_sum else 1.0)

    if width == 1:
        before[0] += sums[0] * share
    for d in range(0, vectors_end, LANES):
        store(before, d, load(before, d) + load(sums, d) * share)

    for copy in range(table.copies):
        now = address(table.matrix, copy * table.stride + row)
        now[0] = before[0]  # all that a single number needs
        for d in range(0, vectors_end, LANES):
            store(now, d, load(before, d))


def _rows_like(table: SharedTable, rows: int) -> Float32s:
    width = table.matrix.shape[1]
    if width == padded(width):
        return aligned_zeros(rows, width)
    return np.zeros((rows, width), np.float32)
