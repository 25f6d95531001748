"""The files or the frame of a corpus, opened, and the texts in a table's column."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from firth.base.errors import InvalidValueError, option
from firth.base.files import name_of
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.records import InputFile, RowBatch, Table, open_table, open_texts
from firth.data.records.table import CellText

Input = InputFile | Any
"""A file, or a frame."""


def open_files(paths: list[Path], options: ReadingOptions) -> list[InputFile]:
    """A wrong kind or a missing column in the last file is refused before the first is read."""
    column = options.group_by if options.column is None else options.column  # either shows that they are tables
    files = [open_texts(path, options.input_format, options.encoding, column) for path in paths]
    for file in files[1:]:
        if is_table(file) and file.can_be_read_again:
            named_columns(file, options)
    return files


def open_frame(frame: Any, options: ReadingOptions) -> Input:
    if options.input_format is not None:
        raise InvalidValueError(f"{option('input_format')} is the kind of a file. Leave it out for a frame.")
    return frame


def is_table(source: Input) -> bool:
    return not (isinstance(source, InputFile) and source.format == "text")


def described(sources: Sequence[Input]) -> str:
    """For messages."""
    if len(sources) > 1:
        return f"the {len(sources):,} files"
    return name_of(sources[0].path) if isinstance(sources[0], InputFile) else "the table"


def named_columns(source: Input, options: ReadingOptions) -> tuple[Table, Iterator[RowBatch]]:
    """The cells of `column`, `group_by` and `order_by`, in that order and as far as they are given."""
    table = open_table(source, [options.column, options.group_by, options.order_by])
    columns = {
        "column": table.column_of_texts(options.column),
        "group_by": options.group_by,
        "order_by": options.order_by,
    }
    given = {keyword: name for keyword, name in columns.items() if name is not None}
    return table, table.batches(list(given.values()), list(given))


def text_batches(source: Input, column: str | None) -> Iterator[list[CellText]]:
    table = open_table(source, [column])
    name = table.column_of_texts(column)
    for numbers, (cells,) in table.batches([name]):
        yield cells if set(map(type, cells)) == {str} else table.texts(name, numbers, cells)
