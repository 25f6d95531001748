"""Records from a file of any kind, or from Python's own objects."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from firth.base.errors import InvalidValueError, brief, option
from firth.base.files import as_path, content_suffix
from firth.base.options import InputFormat
from firth.data.labelled import conll, grid_rows, item_records
from firth.data.labelled.columns import Columns
from firth.data.labelled.exports import fasttext_lines
from firth.data.labelled.plain_labels import with_plain_labels
from firth.data.labelled.records import TEXT, Record
from firth.data.records import (
    GRID_FORMATS,
    JSON_FORMATS,
    InputFile,
    begins_like_table,
    is_frame,
    open_grid,
    open_input,
    open_table,
)
from firth.data.records.kinds import PLAIN_TEXT
from firth.methods.applicability import READING_TASK_DATA, refuse_unused


def read(source: Any, columns: Columns, encoding: str | None, input_format: InputFormat | None = None) -> list[Record]:
    """All records. Their labels, if they are wanted, are checked together and brought to one form."""
    records = list(stream(source, columns, encoding, input_format))
    return with_plain_labels(records, columns) if columns.labelled else records


def stream(
    source: Any, columns: Columns, encoding: str | None, input_format: InputFormat | None = None
) -> Iterator[Record]:
    """Without labels, there is a record for each row, even an empty one."""
    if isinstance(source, str | os.PathLike):
        return _from_file(open_input(as_path(source), input_format, encoding), columns)
    if is_frame(source):
        return item_records.from_table(open_table(source), columns)
    is_other_frame = hasattr(source, "columns") and hasattr(source, "to_dict")
    items = source.to_dict("records") if is_other_frame else source
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        raise InvalidValueError(f"Expected a file or a list of records, not {brief(source)}.")
    placed = ((f"Record {number:,}", item) for number, item in enumerate(items, 1))
    return item_records.from_items("The records", placed, columns)


def refuse_idle_format(input_format: InputFormat | None, *sources: Any) -> None:
    if not any(isinstance(source, str | os.PathLike) for source in sources):
        refuse_unused({"input_format": input_format}, (), "data in memory", READING_TASK_DATA)


def name_of_source(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the records"


def _from_file(file: InputFile, columns: Columns) -> Iterator[Record]:
    if file.format in JSON_FORMATS:
        return item_records.from_json(file, columns)
    if file.format in ("parquet", "wikiextractor"):
        return item_records.from_table(open_table(file), columns)
    if file.format == "text":
        return _from_lines(file, columns)
    if fasttext_lines.recognizes(file):
        return fasttext_lines.read(file, columns)

    grid = open_grid(file) if file.format in GRID_FORMATS else None
    if columns.layout.has_tags and conll.recognizes(file, grid, columns):
        return conll.read(file, grid, columns)
    if _is_raw_text(file, columns):
        return _from_lines(file, columns)
    return grid_rows.read(grid or open_grid(file), columns)


def _is_raw_text(file: InputFile, columns: Columns) -> bool:
    if file.format in GRID_FORMATS:
        return False
    head = file.head()
    return columns.takes_lines(head) and (content_suffix(file.path) == PLAIN_TEXT or not begins_like_table(head))


def _from_lines(file: InputFile, columns: Columns) -> Iterator[Record]:
    if columns.roles != [TEXT] or columns.asked:
        raise file.fault(None, f"plain text has no columns, and here some are needed. Change {option('input_format')}.")
    return (Record(f"{file.name}, line {number:,}", {TEXT: line}) for number, line in enumerate(file.lines(), 1))
