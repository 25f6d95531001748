"""CSV and TSV of task data, with or without a header."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from firth.base.files import fault, name_of
from firth.data.labelled.columns import SAMPLE, Columns, Places, name_key
from firth.data.labelled.records import as_number
from firth.data.tables import HEADER_WITHIN, SEPARATORS, HeaderReading, header_readings, table_rows

Rows = Iterator[tuple[int, list[str]]]
"""Each row's line and its cells."""


def read(path: Path, lines: Iterator[str], columns: Columns) -> tuple[Places, Rows]:
    head = list(islice(lines, HEADER_WITHIN))
    readings = header_readings(head)
    header = _find_header(readings, columns.known_names)
    if header:
        places = columns.by_name(name_of(path), header.cells)
        body = chain(head[header.at + 1 :], lines)
        return places, table_rows(path, body, header.at + 2, header.separator, len(header.cells))

    rows = _rows_without_header(path, chain(head, lines), readings)
    sample = list(islice(rows, SAMPLE))
    places = columns.by_content(name_of(path), [cells for _, cells in sample])
    return places, chain(sample, rows)


def _rows_without_header(path: Path, lines: Iterator[str], readings: list[HeaderReading]) -> Rows:
    """The table begins at the first line with several cells, under the separator that gives most such lines."""

    def split_by(separator: str) -> list[HeaderReading]:
        return [reading for reading in readings if reading.separator == separator and _filled(reading) > 1]

    full = max(map(split_by, SEPARATORS), key=len)
    line_count = len(readings) / len(SEPARATORS)
    if len(full) < line_count / 2:
        raise fault(path, None, "this is not a table with a header or with tabs, commas or semicolons between cells.")
    at, separator, _ = full[0]
    width = min(len(reading.cells) for reading in full)
    rows = table_rows(path, islice(lines, at, None), at + 1, separator, width, ragged=separator == "\t")
    return ((line, cells + [""] * (width - len(cells))) for line, cells in rows)


def _find_header(readings: list[HeaderReading], known: set[str]) -> HeaderReading | None:
    """The row with most known names. A single known name among other cells needs more proof."""

    def rank(reading: HeaderReading) -> tuple[int, bool, int, int, HeaderReading]:
        names = _count_names(reading, readings, known)
        return names, _filled(reading) > 1, -reading.at, len(reading.cells), reading

    best = max(readings, key=rank, default=None)
    if best is None:
        return None
    names = _count_names(best, readings, known)
    if names == 0:
        return None
    if names > 1 or _filled(best) == 1:
        return best
    above = [reading for reading in readings if reading.at < best.at and reading.separator == best.separator]
    rows_above = [reading for reading in above if _filled(reading) == _filled(best)]
    has_number = any(as_number(cell) is not None for cell in best.cells)
    return best if len(rows_above) < 2 and not has_number else None


def _count_names(reading: HeaderReading, readings: list[HeaderReading], known: set[str]) -> int:
    """A label such as `question` is no name, because it recurs in its column."""
    others = [other.cells for other in readings if other.separator == reading.separator and other.at != reading.at]
    rows = [cells for cells in others if len(cells) == len(reading.cells)]
    count = 0
    for column, cell in enumerate(reading.cells):
        if name_key(cell) in known and all(row[column] != cell for row in rows):
            count += 1
    return count


def _filled(reading: HeaderReading) -> int:
    return len([cell for cell in reading.cells if cell.strip()])
