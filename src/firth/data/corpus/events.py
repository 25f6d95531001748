"""A log with a row for each event, as a sequence of ids for each user or session.

Ids are numbered as they pass, so an event takes 24 bytes whatever its cells hold.
"""

from array import array
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import compress, pairwise
from typing import Any
from uuid import UUID

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.base.errors import InvalidValueError, brief, option, warn
from firth.data.corpus.event_times import EventTimes
from firth.data.corpus.indexed import numbering
from firth.data.corpus.inputs import Input, described, named_columns
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.records import RowBatch, Table
from firth.runtime.progress import progress_bar

SEQUENCES_AT_ONCE = 4096
LARGEST_EXACT_FLOAT = 2**53
# As databases, R, pandas and Excel write a missing value. An item may be called so, but not all anonymous users.
MISSING = frozenset(["", r"\N", "NULL", "null", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None"])


def sequences_of(sources: Sequence[Input], options: ReadingOptions) -> Iterator[list[str]]:
    """In the order in which their groups first appear."""
    log = _EventLog(has_times=options.order_by is not None)
    with progress_bar("Grouping", None, options.progress) as report:
        for source in sources:
            table, batches = named_columns(source, options)
            for batch in batches:
                log.add(table, batch)
                report(log.events, f"{log.events / 1e6:.1f}M events")
    return log.finish(described(sources))


class _EventLog:
    def __init__(self, has_times: bool) -> None:
        self._item_number = numbering()
        self._group_number = numbering()
        self._items = array("i")
        self._groups = array("i")
        self._times = EventTimes() if has_times else None
        self._left_out = 0
        self._first_left_out = ""

    @property
    def events(self) -> int:
        return len(self._items)

    def add(self, table: Table, batch: RowBatch) -> None:
        numbers = batch.numbers
        items = _ids(table, numbers, batch.columns[0], "column")
        groups = _ids(table, numbers, batch.columns[1], "group_by")
        times = batch.columns[2] if self._times else []

        has_cell = [list(map(bool, items)), [group not in MISSING for group in groups]]
        if self._times:
            has_cell.append(list(map(_is_given, times)))
        if not all(map(all, has_cell)):
            is_event = list(map(all, zip(*has_cell, strict=True)))
            is_partial = [any(row) and not all(row) for row in zip(*has_cell, strict=True)]
            self._note_left_out(table, list(compress(numbers, is_partial)))
            numbers = list(compress(numbers, is_event))
            items = list(compress(items, is_event))
            groups = list(compress(groups, is_event))
            times = list(compress(times, is_event))

        self._items.extend(map(self._item_number.__getitem__, items))
        self._groups.extend(map(self._group_number.__getitem__, groups))
        if self._times:
            self._times.add(times, lambda place, message: table.fault(numbers[place], message))

    def finish(self, source: str) -> Iterator[list[str]]:
        self._check_company(source)
        self._group_number.clear()  # it may take more memory than the events
        groups = np.frombuffer(self._groups, np.int32)
        keys: list[Any] = [groups]
        if self._times:
            wholes, fractions = self._times.finish()
            keys = [fractions, wholes, groups] if fractions.any() else [wholes, groups]
        order = np.lexsort(keys)  # stable, so ties keep the order of the files
        starts = np.cumsum(np.append(0, np.bincount(groups)))
        return _spelled(np.frombuffer(self._items, np.int32)[order], starts, list(self._item_number))

    def _note_left_out(self, table: Table, numbers: list[int]) -> None:
        if numbers and not self._left_out:
            self._first_left_out = table.place(numbers[0])
        self._left_out += len(numbers)

    def _check_company(self, source: str) -> None:
        parts = "an id, a group or a time" if self._times else "an id or a group"
        if not self.events:
            cause = f"Every row of {source} lacks {parts}" if self._left_out else f"There are no events in {source}"
            raise InvalidValueError(f"{cause}. Check the file, and the names of its columns.")
        if len(self._group_number) == self.events:
            raise InvalidValueError(
                f"No two events of {source} have the same {option('group_by')}, so an id has no company to be learnt "
                "from. Name the column of the user, the session or the basket."
            )
        if self._left_out:
            warn(f"Left out {self._left_out:,} row(s) that lack {parts}. The first is at {self._first_left_out}.")


def _spelled(items: Int32s, starts: Int64s, spellings: list[str]) -> Iterator[list[str]]:
    by_number = np.array(spellings, object)
    for first in range(0, len(starts) - 1, SEQUENCES_AT_ONCE):
        for start, end in pairwise(starts[first : first + SEQUENCES_AT_ONCE + 1].tolist()):
            yield by_number[items[start:end]].tolist()


def _is_given(time: object) -> bool:
    if isinstance(time, str):
        return time.strip() not in MISSING
    return time is not None and time == time  # NaN differs from itself


def _ids(table: Table, numbers: Sequence[int], cells: list[Any], keyword: str) -> list[str]:
    """A missing id is empty. The number 7 and the text `7` are one id, as they are when a table is saved as CSV."""
    if set(map(type, cells)) <= {str, int}:
        return list(map(str.strip, map(str, cells)))
    ids = list(map(_id, cells))
    if None in ids:
        place = ids.index(None)
        message = f"{option(keyword)} holds {brief(cells[place])}, which is not an id. {_cure_for(cells[place])}"
        raise table.fault(numbers[place], message)
    return ids  # type: ignore[return-value]


def _id(cell: object) -> str | None:
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):  # pandas makes floats of whole numbers if one is missing
        return str(int(cell)) if cell.is_integer() and abs(cell) < LARGEST_EXACT_FLOAT else None
    if isinstance(cell, Decimal):
        return str(int(cell)) if cell == cell.to_integral_value() else str(cell)
    if isinstance(cell, str | int | date | UUID):
        return str(cell).strip()
    return None


def _cure_for(cell: object) -> str:
    if isinstance(cell, float):
        return "As a float it may have lost digits. Store the ids as text or as integers."
    if isinstance(cell, list | tuple):
        return f"If each row holds a whole sequence, leave out {option('group_by')}."
    return "Store the ids as text or as integers."
