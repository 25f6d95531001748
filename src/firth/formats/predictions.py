"""Records as JSON Lines, or as CSV that a spreadsheet cannot take for formulas."""

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import Any

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?", re.ASCII)


def json_lines(records: list[dict[str, Any]]) -> Iterator[str]:
    return (json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def csv_lines(records: list[dict[str, Any]]) -> Iterator[str]:
    """A mapping gets a column for each key, and a list stays JSON."""
    rows = list(map(_flat, records))
    names = list(dict.fromkeys(name for row in rows for name in row))
    for cells in [names] * bool(rows) + [[row.get(name, "") for name in names] for row in rows]:
        csv.writer(line := io.StringIO()).writerow(map(_inert, cells))
        yield line.getvalue()


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            row |= {f"{name}/{key}": part for key, part in value.items()}
        else:
            row[name] = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
    return row


def _inert(cell: object) -> object:
    is_formula = (
        isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r")) and not _NUMBER.fullmatch(cell)
    )
    return f"'{cell}" if is_formula else cell
