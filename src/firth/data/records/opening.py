"""Finds the reader for a kind of file."""

from collections.abc import Iterator, Sequence
from typing import Any

from firth.data.records.arrow import ParquetTable
from firth.data.records.delimited import DelimitedGrid
from firth.data.records.frames import frame_table
from firth.data.records.grid import Grid
from firth.data.records.input_file import InputFile
from firth.data.records.json_records import JsonTable
from firth.data.records.kinds import JSON_FORMATS
from firth.data.records.marked_lines import fasttext_table, wikiextractor_table
from firth.data.records.table import CellText, RowTable, Table


def open_grid(file: InputFile) -> Grid:
    if file.format != "excel":
        return DelimitedGrid(file)

    from firth.data.records.workbook import SheetGrid  # imports the readers of zip and XML

    return SheetGrid(file)


def open_table(source: InputFile | Any, wanted: Sequence[str | None] = ()) -> Table:
    """`wanted` are the columns that the user named, that of the texts first. Any that is None is passed over."""
    names = [name for name in wanted if name is not None]
    table = _table_of_file(source, names) if isinstance(source, InputFile) else frame_table(source)
    if not table.names:  # an empty file has any column that is asked for
        table = RowTable(table.name, list(dict.fromkeys(["text", *names])), table.unit, iter(()))
        table.text_column = "text"
    return table


def read_texts(source: InputFile | Any, column: str | None) -> Iterator[CellText]:
    """A text for each line or record of a file from `open_texts`, or of a frame. A wrong column is refused at once."""
    if isinstance(source, InputFile) and source.format == "text":
        return source.lines()
    table = open_table(source, [column])
    name = table.column_of_texts(column)
    batches = table.batches([name])
    return (text for numbers, (cells,) in batches for text in table.texts(name, numbers, cells))


def _table_of_file(file: InputFile, wanted: list[str]) -> Table:
    if file.format == "parquet":
        return ParquetTable(file)
    if file.format in JSON_FORMATS:
        return JsonTable(file, wanted)
    if file.format == "wikiextractor":
        return wikiextractor_table(file)
    if file.format == "fasttext":
        return fasttext_table(file)
    grid = open_grid(file)
    table = grid.table(grid.find_header(wanted))
    table.may_be_text = file.format != "excel"
    return table
