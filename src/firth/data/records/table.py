"""Records under named columns, whatever holds them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import length_hint
from typing import Any, NamedTuple

from firth.base.errors import InvalidValueError, brief, option
from firth.base.files import listed

BATCH_ROWS = 8192
BATCH_CHARACTERS = 1 << 20

Rows = Iterator[tuple[int, list[Any]]]
"""Each row's number, for `place`, and its cells."""

CellText = str | list[str | int]
"""A text, or a list of tokens."""


class RowBatch(NamedTuple):
    numbers: Sequence[int]  # of the rows, for `place`
    columns: list[list[Any]]


def column_key(name: str) -> str:
    return name.strip().casefold()


def places_of(column: str, names: Sequence[str]) -> list[int]:
    """The exact name wins over one in another letter case."""
    exact = [place for place, name in enumerate(names) if name == column]
    return exact or [place for place, name in enumerate(names) if column_key(name) == column_key(column)]


class Table(ABC):
    def __init__(self, name: str, names: list[str], unit: str) -> None:
        self.name = name
        self.names = names
        self.unit = unit  # what the rows' numbers count
        self.class_names: dict[str, list[str]] = {}
        self.text_column: str | None = None  # where the format itself says which holds the text
        self.may_be_text = False  # whether `input_format` could have it read as plain text

    @abstractmethod
    def batches_at(self, places: list[int]) -> Iterator[RowBatch]:
        """The columns at these places in `names`."""

    def batches(self, columns: Sequence[str], keywords: Sequence[str] = ()) -> Iterator[RowBatch]:
        """These columns alone. `keywords` are the options that named them, for messages; by default `column`."""
        keywords = keywords or ["column"] * len(columns)
        return self.batches_at(list(map(self.index_of, columns, keywords)))

    def rows(self) -> Rows:
        for numbers, columns in self.batches_at(list(range(len(self.names)))):
            yield from zip(numbers, map(list, zip(*columns, strict=True)), strict=False)

    def index_of(self, column: str, keyword: str = "column") -> int:
        places = places_of(column, self.names)
        if not places:
            raise self.lacks(column, keyword)
        if len(places) > 1:
            raise self.fault(None, f"{len(places)} columns are called {brief(column)}. Rename all but one.")
        return places[0]

    def admit(self, column: str) -> bool:
        """Let `batches` take a column that only later rows may have. False where every row has the same columns."""
        return False

    def arrow_type(self, column: str) -> Any:
        """None, unless the table has Arrow's types."""
        return None

    def spelling_of(self, column: str) -> str:
        """The name as the table has it."""
        places = places_of(column, self.names)
        return self.names[places[0]].strip() if places else column

    def column_of_texts(self, column: str | None) -> str:
        """The one that was asked for, or else the format's own. Without either, the error lists the columns."""
        if column is None:
            column = self.text_column
        if column is None:
            raise self.lacks(None)
        return column

    def texts(self, column: str, numbers: Sequence[int], cells: list[Any]) -> list[CellText]:
        """One column of a batch as texts. A missing value is an empty text."""
        if set(map(type, cells)) <= {str}:
            return cells
        return [
            cell if type(cell) is str else self._as_text(column, number, cell)
            for number, cell in zip(numbers, cells, strict=True)
        ]

    def place(self, number: int | None) -> str:
        return self.name if number is None else f"{self.name}, {self.unit} {number:,}"

    def fault(self, number: int | None, message: str) -> InvalidValueError:
        return InvalidValueError(f"{self.place(number)}: {message}")

    def lacks(self, column: str | None, keyword: str = "column") -> InvalidValueError:
        cause = "it is a table" if column is None else f"there is no column {brief(column)}"
        cure = f"Set {option(keyword)} to one of: {listed(self.names)}."
        if column is None and self.may_be_text:
            cure += f" To read it as plain text, set {option('input_format')} to text."
        return self.fault(None, f"{cause}. {cure}")

    def _as_text(self, column: str, number: int, cell: object) -> CellText:
        if cell is None or (isinstance(cell, float) and math.isnan(cell)):
            return ""
        if isinstance(cell, list | tuple) and all(type(token) in (str, int) for token in cell):
            return list(cell)
        if isinstance(cell, list | tuple | dict | bytes):
            raise self.fault(number, f"{brief(column)} holds {brief(cell)}, not a text or a list of tokens.")
        return str(cell)


class RowTable(Table):
    """A table that comes row by row. Each row has a cell for every name."""

    def __init__(self, name: str, names: list[str], unit: str, rows: Rows) -> None:
        super().__init__(name, names, unit)
        self._rows = rows

    def rows(self) -> Rows:
        return self._rows

    def batches_at(self, places: list[int]) -> Iterator[RowBatch]:
        return in_batches(self._rows, places)


def in_batches(rows: Rows, places: Iterable[int]) -> Iterator[RowBatch]:
    """Batches grow for as long as they stay small in memory."""
    size = 1
    while part := list(islice(rows, size)):
        columns = [[cells[place] for _, cells in part] for place in places]
        yield RowBatch([number for number, _ in part], columns)
        characters = sum(map(length_hint, part[-1][1])) * len(part)
        characters = max(characters, *(sum(map(length_hint, column)) for column in columns), 1)
        size = max(1, min(2 * size, BATCH_ROWS, size * BATCH_CHARACTERS // characters))
