"""Workers that each train a copy of the weights, and merge what they changed.

With `S` the sum of the workers' changes `d` to a row, the row moves by `S · min(1, (Σ|d|² + allowance) / |S|²)`.
Large changes that agree are averaged, because each worker has corrected the same error. Those that differ are added
up, and so are small ones, which one worker would have made in turn.

Rows stand in the order of their use. The hot ones are merged after every round, twice as many after every second
round, and so on, so that every row gets about as many updates between two of its merges.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Bytes, Float32s, Int64s
from firth.base.errors import InvalidValueError, option
from firth.kernels.compiler import inline, kernel
from firth.kernels.rows import SharedTable, aligned_zeros, padded
from firth.kernels.simd import LANES, Address, address, load, store, total, zeros
from firth.runtime.cluster import Cluster

NUMBERS_AT_ONCE = 1 << 22  # in one exchange
MOST_ROUNDS = 32  # between two merges of every row
CERTAIN_ROUNDS = 4  # rows that are merged this often have all changed, so the processes need not ask each other

OnThreads = Callable[[Callable[[int], Any]], Any]
"""Calls a function with each thread's number, on that thread."""


class Merged(NamedTuple):
    table: SharedTable
    base: Float32s  # the rows as they were after their last merge


class Changes(NamedTuple):
    rows: Int64s
    sums: Float32s
    squares: Float32s


class Merger:
    def __init__(
        self, tables: list[SharedTable], hot: int, cluster: Cluster, threads: int, on_threads: OnThreads
    ) -> None:
        _require_one_width(tables[0].matrix.shape[1], cluster)
        self._hot, self._cluster, self._threads, self._on_threads = hot, cluster, threads, on_threads
        self._parts = [Merged(table, _rows_like(table, table.rows)) for table in tables]
        for table, base in self._parts:
            base[:] = table.values
            for copy in range(1, table.copies):
                table.matrix[copy * table.stride :][: table.rows] = base
        self._words = words = max(table.words for table in tables)
        self.rounds = min(1 << ((words - 1) // hot).bit_length(), MOST_ROUNDS)
        self._buffer = aligned_zeros(1, NUMBERS_AT_ONCE + sum(table.matrix.shape[1] + 1 for table in tables))[0]
        self.bytes = 0  # that were handed to all-reduce

    def merge(self, round: int, allowance: float) -> None:
        """After a round, counted from 1. Round `rounds` merges every row."""
        words = self._words if round == self.rounds else self._hot * (round & -round)
        due = [min(words * part.table.rows_per_word, part.table.rows) for part in self._parts]
        if self._cluster.size > 1:
            is_certain = round < self.rounds and round & -round <= CERTAIN_ROUNDS
            return self._exchange(list(map(np.arange, due)) if is_certain else self._changed(due), allowance)
        return self._share(_with_spare_row(_merge_rows), due, [allowance] * len(due))

    def _changed(self, due: list[int]) -> list[Int64s]:
        """By any process."""
        flags = np.empty(sum(due), np.uint8)
        self._share(_with_spare_row(_mark_changed), due, each := np.split(flags, np.cumsum(due)[:-1]))
        self.bytes += self._cluster.largest(flags).nbytes
        return list(map(np.flatnonzero, each))

    def _exchange(self, rows: list[Int64s], allowance: float) -> None:
        """Each message holds rows of all tables: its latency costs as much as a megabyte."""
        numbers = sum(len(own) * (part.base.shape[1] + 1) for part, own in zip(self._parts, rows, strict=True))
        count = -(-numbers // NUMBERS_AT_ONCE)
        for some in zip(*(np.array_split(own, count or 1) for own in rows), strict=True):
            self._exchange_once(some, allowance)
        self.bytes += 4 * numbers

    def _exchange_once(self, rows: tuple[Int64s, ...], allowance: float) -> None:
        changes, size = [], 0
        for part, own in zip(self._parts, rows, strict=True):
            width, start, size = part.base.shape[1], size, size + len(own) * (part.base.shape[1] + 1)
            sums, squares = np.split(self._buffer[start:size], [len(own) * width])
            changes.append(Changes(own, sums.reshape(-1, width), squares))
        sizes = list(map(len, rows))
        self._share(_sum_rows, sizes, changes)
        self._cluster.sum(self._buffer[:size])
        self._share(partial(_move_rows, allowance=allowance), sizes, changes)

    def _share(self, work: Callable[[Merged, int, int, Any], None], sizes: list[int], given: list[Any]) -> None:
        """Each thread works on its part of each table's rows, with what is given for that table."""

        def own_rows(thread: int) -> None:
            for part, size, own in zip(self._parts, sizes, given, strict=True):
                work(part, size * thread // self._threads, size * (thread + 1) // self._threads, own)

        self._on_threads(own_rows)


def _require_one_width(width: int, cluster: Cluster) -> None:
    """Rows are sent with their padding, which depends on the processor."""
    if cluster.largest(np.array([width, -width])).sum():
        raise InvalidValueError(
            f"Only some of the machines have AVX-512. Set {option('dim')} to a multiple of 16, or use one kind."
        )


def _with_spare_row(work: Callable[..., None]) -> Callable[[Merged, int, int, Any], None]:
    """Kernels cannot allocate the row in which they sum."""
    return lambda part, start, stop, given: work(part, start, stop, given, _rows_like(part.table, 1))


def _rows_like(table: SharedTable, rows: int) -> Float32s:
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
def _move_row(part: Merged, row: int, sums: Address, squares: float, allowance: float) -> None:
    before, width, table = address(part.base, row), part.base.shape[1], part.table
    lengths = zeros(before)
    for d in range(0, width - LANES + 1, LANES):
        lengths += load(sums, d) * load(sums, d)
    length = sums[0] * sums[0] if width == 1 else total(lengths)
    share = np.float32(min((squares + allowance) / length, 1.0) if length else 1.0)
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
            _move_row(part, row, address(sums, 0), squares, allowance)


@kernel
def _mark_changed(part: Merged, start: int, stop: int, changed: Bytes, sums: Float32s) -> None:
    for row in range(start, stop):
        changed[row] = _sum_row(part, row, address(sums, 0)) != 0


@kernel
def _sum_rows(part: Merged, start: int, stop: int, changes: Changes) -> None:
    for i in range(start, stop):
        changes.squares[i] = _sum_row(part, changes.rows[i], address(changes.sums, i))


@kernel
def _move_rows(part: Merged, start: int, stop: int, changes: Changes, allowance: float) -> None:
    for i in range(start, stop):
        _move_row(part, changes.rows[i], address(changes.sums, i), changes.squares[i], allowance)
