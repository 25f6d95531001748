"""Records as JSON Lines, or as CSV that a spreadsheet cannot take for formulas. They are written as they come."""

import csv
import io
import json
import math
import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

Record = dict[str, Any]

_LISTS_OF_RESULTS = ("entities", "evidence")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?", re.ASCII)
_FORMULA_STARTS = tuple("=+-@\t\r")


class Counted:
    """Passes records on, and counts them."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = records
        self.count = 0

    def __iter__(self) -> Iterator[Record]:
        for record in self._records:
            self.count += 1
            yield record


def as_record(result: Any) -> Record:
    """`dataclasses.asdict` copies each probability, which with many labels takes longer than the model does."""
    record = {name: getattr(result, name) for name in result.__dataclass_fields__}
    for name in record.keys() & _LISTS_OF_RESULTS:
        record[name] = list(map(as_record, record[name]))
    return record


def as_record_with_id(identified: tuple[Any, Any]) -> Record:
    given_id, result = identified
    return {"id": _plain_id(given_id), **as_record(result)}


def _plain_id(value: Any) -> Any:
    """An id for which JSON has no type, such as a date, is written as text."""
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def csv_lines(records: Iterable[Record], keys_vary: bool = False) -> Iterator[str]:
    """A mapping gets a column for each key, and a list stays JSON.

    If `keys_vary` from record to record, the header is known only at the end, and until then the rows wait on disk.
    """
    rows = map(_flat, records)
    return _lines_with_all_keys(rows) if keys_vary else _lines_with_first_keys(rows)


def _lines_with_first_keys(rows: Iterator[Record]) -> Iterator[str]:
    first = next(rows, None)
    if first is not None:
        yield from _table(list(first), chain([first], rows))


def _lines_with_all_keys(rows: Iterator[Record]) -> Iterator[str]:
    names: Record = {}
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        for row in rows:
            names |= dict.fromkeys(row)
            waiting.write(json.dumps(row) + "\n")
        waiting.seek(0)
        if names:
            yield from _table(list(names), map(json.loads, waiting))


def _table(names: list[str], rows: Iterable[Record]) -> Iterator[str]:
    yield _line(names)
    for row in rows:
        yield _line(row.get(name, "") for name in names)


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_without_formula, cells))
    return line.getvalue()


def _flat(record: Record) -> Record:
    row: Record = {}
    for name, value in record.items():
        if isinstance(value, dict):
            row |= {f"{name}/{key}": part for key, part in value.items()}
        elif isinstance(value, list):
            row[name] = json.dumps(value, ensure_ascii=False)
        else:
            row[name] = value
    return row


def _without_formula(cell: object) -> object:
    """A spreadsheet shows a cell as text if it begins with a quote."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
