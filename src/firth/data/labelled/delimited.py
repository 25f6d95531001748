"""CSV and TSV of task data, with or without a header."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from firth.base.files import fault, name_of
from firth.data.labelled.columns import SAMPLE, Columns, Places, key
from firth.data.labelled.records import as_number
from firth.data.tables import HEADER_WITHIN, SEPARATORS, HeaderReading, header_readings, table_rows

Rows = Iterator[tuple[int, list[str]]]


def read(path: Path, lines: Iterator[str], columns: Columns) -> tuple[Places, Rows]:
    head = list(islice(lines, HEADER_WITHIN))
    readings = header_readings(head)
    if header := _header(readings, columns.known_names):
        at, separator, names = header
        places = columns.by_name(name_of(path), names)
        return places, table_rows(path, chain(head[at + 1 :], lines), at + 2, separator, len(names))
    separator = max(SEPARATORS, key=lambda s: sum(_filled(r) > 1 for r in readings if r.separator == s))
    full = [reading for reading in readings if reading.separator == separator and _filled(reading) > 1]
    if len(full) < len(readings) / len(SEPARATORS) / 2:
        raise fault(path, None, "this is not a table with a header or with tabs, commas or semicolons between cells.")
    at, width = full[0].at, min(len(reading.cells) for reading in full)
    found = table_rows(path, chain(head[at:], lines), at + 1, separator, width, ragged=separator == "\t")
    rows = ((line, cells + [""] * (width - len(cells))) for line, cells in found)
    sample = list(islice(rows, SAMPLE))
    return columns.by_content(name_of(path), [cells for _, cells in sample]), chain(sample, rows)


def _header(readings: list[HeaderReading], known: set[str]) -> HeaderReading | None:
    """The row with most known names. A label such as `question` is none, because it recurs below."""

    def names(reading: HeaderReading) -> int:
        others = [r.cells for r in readings if r.separator == reading.separator and r.at != reading.at]
        cells = [(i, cell) for i, cell in enumerate(reading.cells) if key(cell) in known]
        return sum(
            not any(row[i : i + 1] == [cell] and len(row) == len(reading.cells) for row in others) for i, cell in cells
        )

    ranked = [((count, min(_filled(r), 2), -r.at, len(r.cells)), r) for r in readings if (count := names(r))]
    if not ranked:
        return None
    (count, *_), best = max(ranked)
    rows_above = sum(r.at < best.at and r.separator == best.separator and _filled(r) == _filled(best) for r in readings)
    has_number = any(as_number(cell) is not None for cell in best.cells)
    return best if count > 1 or _filled(best) == 1 or (rows_above < 2 and not has_number) else None


def _filled(reading: HeaderReading) -> int:
    return sum(bool(cell.strip()) for cell in reading.cells)
