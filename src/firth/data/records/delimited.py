"""CSV and TSV, with any of the usual separators."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from firth.data.records.grid import Grid, HeaderReading
from firth.data.records.input_file import InputFile
from firth.data.records.table import Rows

SEPARATORS = "\t,;|"
HEADER_WITHIN = 50  # lines; a title may stand above the header
LONGEST_CELL = 2**31 - 1
LINE_ENDS = "\r\n"
CLOSING_FENCE = ["```"]  # of a table that was copied from Markdown. The opening one passes for a title

SplitRows = Iterator[tuple[list[str], int]]
"""Each row's cells, and the number of lines that it takes. A blank line has no cells."""


def header_readings(head: list[str]) -> list[HeaderReading]:
    """Each of the first lines, under each separator."""
    csv.field_size_limit(LONGEST_CELL)
    lines = [f"{line.rstrip(LINE_ENDS)}\n" for line in head]
    return [
        HeaderReading(at, separator, _first_cells(lines, at, separator))
        for at, line in enumerate(lines)
        if line.strip() and not line.lstrip('"').lower().startswith("sep=")
        for separator in SEPARATORS
    ]


def _first_cells(lines: list[str], at: int, separator: str) -> list[str]:
    if separator != "\t":
        with suppress(csv.Error):  # a name may take several lines
            return next(csv.reader(islice(lines, at, None), delimiter=separator, skipinitialspace=True, strict=True))
    return next(csv.reader([lines[at][:-1]], delimiter=separator, skipinitialspace=True))


class DelimitedGrid(Grid):
    def __init__(self, file: InputFile) -> None:
        super().__init__(file.name, "line", header_readings(file.head(HEADER_WITHIN)[: 2 * HEADER_WITHIN]))
        self._file = file

    def rows(self, first: HeaderReading, width: int | None = None, ragged: bool = False) -> Rows:
        width = width or len(first.cells)
        separator = first.separator
        line = first.at + 1
        try:
            for cells, length in self._split(first, width):
                if cells and (cells != CLOSING_FENCE or width == 1):
                    yield line, cells if len(cells) == width else self._fitted(line, cells, separator, width, ragged)
                line += length
        except csv.Error as error:
            raise self._file.fault(line, f"a quote is not closed or not doubled ({error}). Mend that row.") from None

    def _split(self, first: HeaderReading, width: int) -> SplitRows:
        lines = islice(self._file.lines(keep_ends=True), first.at, None)
        if first.separator == "\t":
            return _tab_rows(lines, width, is_line_a_row=width == 1 and self._file.format == "tsv")
        head = list(islice(lines, HEADER_WITHIN))
        return _quoted_rows(chain(head, lines), first.separator, _is_padded(head, first.separator))

    def _fitted(self, line: int, cells: list[str], separator: str, width: int, ragged: bool) -> list[str]:
        if len(cells) < width or ragged:
            return cells + [""] * (width - len(cells))
        if width == 1:
            return [separator.join(cells)]
        if any(map(str.strip, cells[width:])):
            cause = f"{len(cells)} cells stand under a header of {width}"
            raise self._file.fault(line, f"{cause}. Put quotes around a text that holds {separator!r}.")
        return cells[:width]


def _is_padded(head: list[str], separator: str) -> bool:
    """Whether the space in `a, b` belongs to the separator: if the first row and most cells have it, or quotes do."""
    as_written = list(csv.reader(head, delimiter=separator))
    trimmed = list(csv.reader(head, delimiter=separator, skipinitialspace=True))
    spaces = [[cell.startswith(" ") for cell in cells[1:] if cell] for cells in as_written]
    everywhere = list(chain(*spaces))
    if everywhere and all(spaces[0]) and sum(everywhere) > len(everywhere) / 2:
        return True
    return list(map(str.strip, chain(*as_written))) != list(map(str.strip, chain(*trimmed)))


def _quoted_rows(lines: Iterator[str], separator: str, is_padded: bool) -> SplitRows:
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=is_padded)
    before = 0
    for cells in reader:
        is_blank = len(cells) == 1 and not cells[0].strip(" \t")
        yield [] if is_blank else cells, reader.line_num - before
        before = reader.line_num


def _tab_rows(lines: Iterator[str], width: int, is_line_a_row: bool) -> SplitRows:
    """Spreadsheets quote the cells of a TSV, and most programs do not. Quotes count where they make a sound row."""
    ahead: list[str] = []  # lines that were tried as the rest of a cell, last first

    def next_line() -> str | None:
        return ahead.pop() if ahead else next(lines, None)

    def is_whole_row(line: str) -> bool:
        return is_line_a_row or (width > 1 and line.count("\t") >= width - 1)

    def row_lines(taken: list[str]) -> Iterator[str]:
        yield taken[0]
        for more in iter(next_line, None):
            taken.append(more)
            if is_whole_row(taken[0]) and is_whole_row(more):
                return
            yield more

    for line in iter(next_line, None):
        taken = [line]
        text = line.rstrip(LINE_ENDS)
        cells = text.split("\t") if text.strip(" ") else []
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
