"""The texts in one column of a CSV, TSV or JSON Lines file."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from firth.base.errors import InvalidValueError, brief, option
from firth.base.files import content_suffix, fault, read_lines

JSON_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
SEPARATORS = "\t,;|"
HEADER_WITHIN = 50  # lines; a title may stand above the header
LONGEST_CELL = 2**31 - 1


class HeaderReading(NamedTuple):
    at: int
    separator: str
    cells: list[str]


def is_table(path: Path) -> bool:
    return content_suffix(path) in TABLE_SUFFIXES


def read_column(path: Path, column: str | None, encoding: str | None) -> Iterator[str | list[str | int]]:
    """One text for each row that is not wholly empty. Without a column, the error lists those there are."""
    lines = read_lines(path, encoding)
    head = list(islice(lines, HEADER_WITHIN))
    first = next((line.lstrip() for line in head if line.strip()), "")
    if content_suffix(path) in JSON_SUFFIXES or first.startswith(("{", "[{")):
        yield from _json_texts(path, chain(head, lines), column)
    elif first:
        at, separator, header = _find_header(path, head, column)
        place = _place(path, at + 1, header, column or "") or 0
        for _, cells in table_rows(path, chain(head[at + 1 :], lines), at + 2, separator, len(header)):
            yield cells[place] if place < len(cells) else ""


def _key(name: str) -> str:
    return name.strip().casefold()


def _missing(path: Path, column: str | None, names: Iterable[str]) -> InvalidValueError:
    cause = "it is a table" if column is None else f"there is no column {brief(column)}"
    listed = ", ".join(brief(name.strip()) for name in islice(filter(str.strip, names), 40))
    cure = f"Set {option('column')} to one of: {listed}."
    return fault(path, None, f"{cause}. {cure}" + (" To read it as plain text, name it .txt." * (column is None)))


def _place(path: Path, line: int, names: list[str], column: str) -> int | None:
    """The exact name wins over one in another letter case."""
    places = [i for i, name in enumerate(names) if name == column]
    places = places or [i for i, name in enumerate(names) if _key(name) == _key(column)]
    if len(places) > 1:
        raise fault(path, line, f"{len(places)} columns are called {brief(column)}. Rename all but one.")
    return places[0] if places else None


def header_readings(head: list[str]) -> list[HeaderReading]:
    """Each of the first lines, under each separator."""
    csv.field_size_limit(LONGEST_CELL)
    return [
        HeaderReading(at, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for at, line in enumerate(head)
        for separator in SEPARATORS
        if line.strip() and not line.lower().startswith("sep=")
    ]


def _find_header(path: Path, head: list[str], column: str | None) -> HeaderReading:
    readings = header_readings(head)
    named = [reading for reading in readings if column and _key(column) in map(_key, reading[2])]
    if not named:
        headers = [names for _, _, names in readings if sum(map(bool, names)) > 1]
        raise _missing(path, column, headers[0] if headers else head[:1])
    # A title may read like the column's name, but it fills one cell only.
    return max(named, key=lambda reading: (min(sum(map(bool, reading[2])), 2), -reading[0], len(reading[2])))


def table_rows(
    path: Path, lines: Iterator[str], line: int, separator: str, width: int, ragged: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not wholly empty, with the number of its line. Only if `ragged` may it have extra cells."""
    rows = _tab_rows(lines, width) if separator == "\t" else _quoted_rows(lines, separator)
    try:
        for cells, length in rows:
            if width == 1:
                cells = [separator.join(cells)]
            if not ragged and any(map(str.strip, cells[width:])):
                cause = f"{len(cells)} cells stand under a header of {width}"
                raise fault(path, line, f"{cause}. Put quotes around a text that holds {separator!r}.")
            if any(map(str.strip, cells)):
                yield line, cells
            line += length
    except csv.Error as error:
        raise fault(path, line, f"a quote is not closed or not doubled ({error}). Mend that row.") from None


def _quoted_rows(lines: Iterator[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of lines that it takes."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, strict=True, skipinitialspace=True)
    before = 0
    for cells in reader:
        yield cells, reader.line_num - before
        before = reader.line_num


def _tab_rows(lines: Iterator[str], width: int) -> Iterator[tuple[list[str], int]]:
    """Spreadsheets quote the cells of a TSV, and most programs do not. Quotes count where they make a sound row."""
    ahead: list[str] = []  # lines that were tried as the rest of a cell, last first

    def next_line() -> str | None:
        return ahead.pop() if ahead else next(lines, None)

    def row_lines(taken: list[str]) -> Iterator[str]:
        yield f"{taken[0]}\n"
        for more in iter(next_line, None):
            taken.append(more)
            if min(taken[0].count("\t"), more.count("\t")) >= width - 1 > 0:  # two whole rows, not one
                return
            yield f"{more}\n"

    for line in iter(next_line, None):
        taken, cells = [line], line.split("\t")
        try:
            quoted = next(csv.reader(row_lines(taken), delimiter="\t", strict=True)) if '"' in line else None
        except csv.Error:
            quoted = None
        if quoted is not None and len(quoted) >= min(width, len(cells)):
            yield quoted, len(taken)
        else:
            ahead += reversed(taken[1:])
            yield cells, 1


def _json_texts(path: Path, lines: Iterable[str], column: str | None) -> Iterator[str | list[str | int]]:
    names: dict[str, None] = {}
    found = False
    for line, text in enumerate(lines, start=1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise fault(path, line, "this is not a JSON object. JSON Lines has one whole object on each line.")
        if column is None:
            raise _missing(path, column, record)
        place = _place(path, line, list(record), column)
        found |= place is not None
        names |= {} if found else dict.fromkeys(record)
        value = None if place is None else list(record.values())[place]
        if isinstance(value, list) and all(type(token) in (str, int) for token in value):
            yield value
        elif isinstance(value, list | dict):
            raise fault(path, line, f"{brief(column)} holds {brief(value)}, not a text or a list of tokens.")
        else:
            yield "" if value is None else str(value)
    if names and not found:
        raise _missing(path, column, names)
