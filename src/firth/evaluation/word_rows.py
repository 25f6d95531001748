"""The rows of a benchmark of words, from any kind of file, before it is known what they hold."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple
from unicodedata import normalize

from firth.base.errors import InvalidValueError
from firth.data.records import JSON_FORMATS, InputFile, json_items, json_unit, open_grid, open_table

SEPARATORS = "\t;,| "
PADDING = SEPARATORS + '"'  # what a spreadsheet writes for an empty cell
RATING = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


class BenchmarkRow(NamedTuple):
    number: int
    text: str
    given_cells: list[str] | None = None  # where the format has cells of its own

    def cells(self, separator: str) -> list[str]:
        """Trimmed, and without the empty ones at the end."""
        cells = _split(self.text, separator) if self.given_cells is None else self.given_cells
        cells = [_with_ascii_digits(cell.strip()) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells


class BenchmarkRows(NamedTuple):
    name: str
    unit: str
    rows: list[BenchmarkRow]  # without empty ones, comments and Excel's `sep=` line
    separators: str = "\t"  # that may part the cells
    names: Sequence[str] = ()  # of the columns, where the format has them; then no row is a title or a header

    def fault(self, row: BenchmarkRow | None, message: str) -> InvalidValueError:
        place = f"{self.name}, {self.unit} {row.number:,}" if row else self.name
        return InvalidValueError(f"{place}: {message}")


def read_rows(source: InputFile | Any, most: int | None = None) -> BenchmarkRows:
    """Of a file or a frame: all rows, or the first `most`."""
    if not isinstance(source, InputFile) or source.format == "parquet":
        return _of_table(source, most)
    if source.format in JSON_FORMATS:
        return _of_json(source, most)
    if source.format == "excel":
        grid = open_grid(source)
        rows = _with_cells(islice(grid.rows(grid.readings[0]), most)) if grid.readings else []
        return BenchmarkRows(grid.name, grid.unit, _without_comments(rows))
    lines = (BenchmarkRow(number, line.strip(" ")) for number, line in enumerate(islice(source.lines(), most), 1))
    return BenchmarkRows(source.name, "line", _without_comments(lines), SEPARATORS)


def _of_table(source: InputFile | Any, most: int | None) -> BenchmarkRows:
    table = open_table(source)
    return BenchmarkRows(table.name, table.unit, _with_cells(islice(table.rows(), most)), names=table.names)


def _of_json(file: InputFile, most: int | None) -> BenchmarkRows:
    """A record is an object or a list."""
    items = list(islice(json_items(file), most))
    names = list(dict.fromkeys(chain.from_iterable(item for _, item in items if isinstance(item, dict))))

    def cells_of(item: object) -> list[Any]:
        if isinstance(item, dict):
            return [item.get(name) for name in names]
        return item if isinstance(item, list) else [item]

    rows = _with_cells((number, cells_of(item)) for number, item in items)
    return BenchmarkRows(file.name, json_unit(file), rows, names=names)


def _with_cells(numbered: Iterable[tuple[int, list[Any]]]) -> list[BenchmarkRow]:
    rows = []
    for number, values in numbered:
        cells = ["" if value is None else str(value) for value in values]
        if any(map(str.strip, cells)):
            rows.append(BenchmarkRow(number, " ".join(cells).strip(), cells))
    return rows


def _without_comments(rows: Iterable[BenchmarkRow]) -> list[BenchmarkRow]:
    return [row for row in rows if row.text.strip(PADDING) and not row.text.lstrip('"').startswith(("#", "sep="))]


def _split(text: str, separator: str) -> list[str]:
    if '"' in text:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return text.split() if separator == " " else text.split(separator)


def _with_ascii_digits(cell: str) -> str:
    """Chinese keyboards give numbers in full-width characters."""
    if cell.isascii():
        return cell
    plain = normalize("NFKC", cell)
    return plain if RATING.fullmatch(plain) else cell
