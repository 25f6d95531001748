"""Which rows are merged after a round, and how their changes travel between processes.

Rows stand in the order of their use. The hot ones are merged after every round, twice as many after every second
round, and so on, so that every row gets about as many updates between two of its merges. The last round of a cycle
merges them all. `merge_rule.py` says how a row moves.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Int64s
from firth.base.errors import InvalidValueError, option
from firth.kernels.rows import aligned_zeros
from firth.kernels.shared_rows import SharedTable
from firth.runtime.cluster import Cluster
from firth.static.distributed.merge_rule import (
    MergedTable,
    RowChanges,
    apply_changes,
    mark_changed,
    merge_copies,
    sum_changes,
)

NUMBERS_AT_ONCE = 1 << 22  # in one message
LONGEST_CYCLE = 32  # rounds
CERTAIN_PERIOD = 4  # rounds. Rows that are merged this often have all changed, so processes need not ask each other

OnThreads = Callable[[Callable[[int], Any]], Any]
"""Calls a function with each thread's number, on that thread."""


class _RowWork(NamedTuple):
    """Work on so many rows, of which each thread does a part."""

    rows: int
    work: Callable[[int, int], None]  # takes a start and a stop


class Merger:
    def __init__(
        self, tables: list[SharedTable], *, hot: int, cluster: Cluster, threads: int, on_threads: OnThreads
    ) -> None:
        _require_one_width(tables[0].matrix.shape[1], cluster)
        self._hot = hot  # words
        self._cluster = cluster
        self._threads = threads
        self._on_threads = on_threads
        self._tables = [MergedTable.of(table) for table in tables]
        self._words = max(table.words for table in tables)
        one_row_each = sum(_numbers_per_row(merged) for merged in self._tables)
        self._message = aligned_zeros(1, NUMBERS_AT_ONCE + one_row_each).reshape(-1)
        self.bytes = 0  # that were handed to all-reduce

        self.cycle = 1  # rounds
        while hot * self.cycle < self._words and self.cycle < LONGEST_CYCLE:
            self.cycle *= 2

    def warm_up(self) -> None:
        """Compile the kernels and wait for the other processes, before any row has changed."""
        self.merge(self.cycle, allowance=0.0)
        self.merge(1, allowance=0.0)
        self.bytes = 0

    def merge(self, round_number: int, allowance: float) -> None:
        """After a round of the cycle, counted from 1."""
        is_last = round_number == self.cycle
        period = math.gcd(round_number, self.cycle)  # the largest power of two that divides it
        words = self._words if is_last else self._hot * period
        due = [min(words * merged.table.rows_per_word, merged.table.rows) for merged in self._tables]
        if self._cluster.size == 1:
            pairs = zip(self._tables, due, strict=True)
            self._share_out([_RowWork(rows, partial(merge_copies, merged, allowance)) for merged, rows in pairs])
        elif not is_last and period <= CERTAIN_PERIOD:
            self._exchange([np.arange(rows) for rows in due], allowance)
        else:
            self._exchange(self._changed_rows(due), allowance)

    def _changed_rows(self, due: list[int]) -> list[Int64s]:
        """For each table, those of its first `due` rows that any process has changed."""
        all_flags = np.empty(sum(due), np.uint8)
        by_table = np.split(all_flags, np.cumsum(due)[:-1])
        pairs = zip(self._tables, by_table, strict=True)
        self._share_out([_RowWork(len(flags), partial(mark_changed, merged, flags)) for merged, flags in pairs])
        self._cluster.largest(all_flags)
        self.bytes += all_flags.nbytes
        return [np.flatnonzero(flags) for flags in by_table]

    def _exchange(self, rows_by_table: list[Int64s], allowance: float) -> None:
        """Each message holds rows of all tables, because its latency costs as much as a megabyte."""
        pairs = zip(self._tables, rows_by_table, strict=True)
        numbers = sum(len(rows) * _numbers_per_row(merged) for merged, rows in pairs)
        messages = max(math.ceil(numbers / NUMBERS_AT_ONCE), 1)
        portions = [np.array_split(rows, messages) for rows in rows_by_table]
        for in_message in zip(*portions, strict=True):
            self._exchange_message(in_message, allowance)

    def _exchange_message(self, rows_by_table: tuple[Int64s, ...], allowance: float) -> None:
        summing = []
        applying = []
        size = 0
        for merged, rows in zip(self._tables, rows_by_table, strict=True):
            width = merged.base.shape[1]
            end = size + len(rows) * _numbers_per_row(merged)
            sums, squares = np.split(self._message[size:end], [len(rows) * width])
            changes = RowChanges(rows, sums.reshape(-1, width), squares)
            summing.append(_RowWork(len(rows), partial(sum_changes, merged, changes)))
            applying.append(_RowWork(len(rows), partial(apply_changes, merged, changes, allowance)))
            size = end

        self._share_out(summing)
        self._cluster.sum(self._message[:size])
        self._share_out(applying)
        self.bytes += self._message[:size].nbytes

    def _share_out(self, jobs: list[_RowWork]) -> None:
        def do_own_part(thread: int) -> None:
            for rows, work in jobs:
                work(rows * thread // self._threads, rows * (thread + 1) // self._threads)

        self._on_threads(do_own_part)


def _numbers_per_row(merged: MergedTable) -> int:
    """In a message: `S`, and `Σ|d|²`."""
    return merged.base.shape[1] + 1


def _require_one_width(width: int, cluster: Cluster) -> None:
    """Rows are sent with their padding, which depends on the processor."""
    widest, minus_narrowest = cluster.largest(np.array([width, -width]))
    if widest != -minus_narrowest:
        raise InvalidValueError(
            f"Only some of the machines have AVX-512. Set {option('dim')} to a multiple of 16, or use one kind."
        )
