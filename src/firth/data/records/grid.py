"""Rows of cells in which the header has yet to be found: CSV, TSV and sheets."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from firth.data.records.table import Rows, RowTable, Table, places_of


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
        named = [reading for reading in self.readings if wanted and places_of(wanted[0], reading.cells)]
        # A title may read like the column's name, but it fills one cell only.
        return max(named or self.readings, key=self._rank, default=None)

    def _rank(self, reading: HeaderReading) -> tuple[bool, int, int]:
        below = [other for other in self.readings if other.at > reading.at and other.separator == reading.separator]
        heads_columns = reading.has_several_names and any(len(other.cells) > 1 for other in below)
        return heads_columns, -reading.at, len(reading.cells)
