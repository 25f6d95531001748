"""The texts in one column of a CSV, TSV or JSON Lines file."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from firth.base.errors import InvalidValueError, brief, option
from firth.base.files import content_suffix, fault, read_lines
from firth.data.records import HeaderReading as HeaderReading

JSON_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
SEPARATORS = "\t,;|"
HEADER_WITHIN = 50  # lines; a title may stand above the header
LONGEST_CELL = 2**31 - 1
MOST_LISTED = 40  # columns in a message


def is_table(path: Path) -> bool:
    return content_suffix(path) in TABLE_SUFFIXES


def refuse_tables(files: list[Path], encoding: str | None) -> None:
    """For files that are to be read as plain text. The error lists a table's columns."""
    for table in filter(is_table, files):
        next(read_column(table, None, encoding), None)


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
        body = chain(head[at + 1 :], lines)
        for _, cells in table_rows(path, body, line=at + 2, separator=separator, width=len(header)):
            yield cells[place] if place < len(cells) else ""


def _key(name: str) -> str:
    return name.strip().casefold()


def _missing(path: Path, column: str | None, names: Iterable[str]) -> InvalidValueError:
    cause = "it is a table" if column is None else f"there is no column {brief(column)}"
    listed = ", ".join(brief(name.strip()) for name in islice(filter(str.strip, names), MOST_LISTED))
    cure = f"Set {option('column')} to one of: {listed}."
    if column is None:
        cure += " To read it as plain text, name it .txt."
    return fault(path, None, f"{cause}. {cure}")


def _place(path: Path, line: int, names: list[str], column: str) -> int | None:
    """The exact name wins over one in another letter case."""
    places = [i for i, name in enumerate(names) if name == column]
    if not places:
        places = [i for i, name in enumerate(names) if _key(name) == _key(column)]
    if len(places) > 1:
        raise fault(path, line, f"{len(places)} columns are called {brief(column)}. Rename all but one.")
    return places[0] if places else None


def header_readings(head: list[str]) -> list[HeaderReading]:
    """Each of the first lines, under each separator."""
    csv.field_size_limit(LONGEST_CELL)
    readings = []
    for at, line in enumerate(head):
        if not line.strip() or line.lower().startswith("sep="):
            continue
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            readings.append(HeaderReading(at, separator, cells))
    return readings


def _find_header(path: Path, head: list[str], column: str | None) -> HeaderReading:
    readings = header_readings(head)
    named = [reading for reading in readings if column and _key(column) in map(_key, reading.cells)]
    if not named:
        headers = [reading.cells for reading in readings if _has_several_names(reading)]
        raise _missing(path, column, headers[0] if headers else head[:1])
    # A title may read like the column's name, but it fills one cell only.
    return max(named, key=lambda reading: (_has_several_names(reading), -reading.at, len(reading.cells)))


def _has_several_names(reading: HeaderReading) -> bool:
    return len([cell for cell in reading.cells if cell]) > 1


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

    def is_whole_row(line: str) -> bool:
        return width > 1 and line.count("\t") >= width - 1

    def row_lines(taken: list[str]) -> Iterator[str]:
        yield f"{taken[0]}\n"
        for more in iter(next_line, None):
            taken.append(more)
            if is_whole_row(taken[0]) and is_whole_row(more):
                return
            yield f"{more}\n"

    for line in iter(next_line, None):
        taken = [line]
        cells = line.split("\t")
        quoted = _quoted_tab_row(row_lines(taken)) if '"' in line else None
        if quoted is not None and len(quoted) >= min(width, len(cells)):
            yield quoted, len(taken)
        else:
            ahead += reversed(taken[1:])
            yield cells, 1


def _quoted_tab_row(lines: Iterator[str]) -> list[str] | None:
    try:
        return next(csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return None


def _json_texts(path: Path, lines: Iterable[str], column: str | None) -> Iterator[str | list[str | int]]:
    other_names: dict[str, None] = {}
    has_column = False
    for line, record in _json_records(path, lines):
        if column is None:
            raise _missing(path, column, record)
        names = list(record)
        place = _place(path, line, names, column)
        if place is not None:
            has_column = True
        elif not has_column:
            other_names |= dict.fromkeys(names)
        value = None if place is None else record[names[place]]
        if isinstance(value, list) and all(type(token) in (str, int) for token in value):
            yield value
        elif isinstance(value, list | dict):
            raise fault(path, line, f"{brief(column)} holds {brief(value)}, not a text or a list of tokens.")
        else:
            yield "" if value is None else str(value)
    if other_names and not has_column:
        raise _missing(path, column, other_names)


def _json_records(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, dict[str, object]]]:
    for line, text in enumerate(lines, start=1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise fault(path, line, "this is not a JSON object. JSON Lines has one whole object on each line.")
        yield line, record
