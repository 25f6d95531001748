"""Rows of cells in which the header has yet to be found: CSV, TSV and sheets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from firth.data.records.table import Rows, RowTable, Table, places_of

TITLE_LINES = 5


class HeaderReading(NamedTuple):
    """A row that may be the header, cut at one separator."""

    at: int  # counted from 0
    separator: str
    cells: list[str]

    @property
    def has_several_names(self) -> bool:
        return len([cell for cell in self.cells if cell.strip()]) > 1


class Grid(ABC):
    def __init__(self, name: str, unit: str, readings: list[HeaderReading]) -> None:
        self.name = name
        self.unit = unit
        self.readings = readings

    @abstractmethod
    def rows(self, first: HeaderReading, width: int | None = None, ragged: bool = False) -> Rows:
        """`first` and the rows below it, each with `width` cells at least. By default that is the width of `first`.

        A row of empty cells is a row, and a blank line is none. Only if `ragged` may a row have more cells.
        """

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number:,}"

    def table(self, header: HeaderReading | None) -> Table:
        """The rows below a header. An empty file has none."""
        if header is None:
            return RowTable(self.name, [], self.unit, iter(()))
        return RowTable(self.name, header.cells, self.unit, islice(self.rows(header), 1, None))

    def find_header(self, wanted: Sequence[str]) -> HeaderReading | None:
        """The row with the first of the wanted names. Without one, the likeliest row, whose names an error lists."""

        def has_name(cells: list[str]) -> bool:
            return bool(wanted and places_of(wanted[0], cells))

        named = [reading for reading in self.possible_headers(has_name) if has_name(reading.cells)]
        # A title may read like the column's name, but it fills one cell only.
        return max(named or self.readings, key=self._rank, default=None)

    def possible_headers(self, has_name: Callable[[list[str]], bool]) -> list[HeaderReading]:
        """A name alone on its line heads a table of one column, unless it is the title of a table just below.

        So a text in that column that begins with the name, and holds a separator, is no header.
        """
        first = next((reading for reading in self.readings if has_name(reading.cells)), None)
        if first is None or any(other.has_several_names for other in self.readings if other.at == first.at):
            return self.readings
        near = range(first.at + 1, first.at + 1 + TITLE_LINES)
        above = [reading for reading in self.readings if reading.at <= first.at]
        return above + [reading for reading in self.readings if reading.at in near and self._heads_table(reading)]

    def _heads_table(self, header: HeaderReading) -> bool:
        """Whether most rows below it have as many cells."""
        widths = [len(row.cells) for row in self._rows_below(header)]
        return header.has_several_names and widths.count(len(header.cells)) > len(widths) / 2

    def _rows_below(self, row: HeaderReading) -> Iterator[HeaderReading]:
        """Without the further lines of a quoted cell."""
        for other in self.readings:
            if other.separator == row.separator and other.at > row.at + self._further_lines(row):
                yield other
                row = other

    def _further_lines(self, row: HeaderReading) -> int:
        return "".join(row.cells).count("\n") if self.unit == "line" else 0

    def _rank(self, reading: HeaderReading) -> tuple[bool, int, int]:
        below = [other for other in self.readings if other.at > reading.at and other.separator == reading.separator]
        heads_columns = reading.has_several_names and any(len(other.cells) > 1 for other in below)
        return heads_columns, -reading.at, len(reading.cells)
