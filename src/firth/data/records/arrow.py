"""Parquet files and Arrow's tables, with the class names that Hugging Face keeps in their metadata."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from firth.base.errors import require_extra
from firth.data.records.input_file import InputFile
from firth.data.records.table import BATCH_CHARACTERS, BATCH_ROWS, RowBatch, Table

READ_BYTES = 1 << 20  # without a buffer, a whole row group is read at once
_INNER_FEATURE = "feature"  # of a list's items


class ArrowTable(Table):
    def __init__(self, name: str, table: Any) -> None:
        super().__init__(name, table.schema.names, "row")
        self.class_names = _class_names_in(table.schema)
        self._table = table

    def batches_at(self, places: list[int]) -> Iterator[RowBatch]:
        return _numbered(batch.columns for batch in self._table.select(places).to_batches(BATCH_ROWS))


class ParquetTable(Table):
    def __init__(self, file: InputFile) -> None:
        require_extra("tables", "pyarrow.parquet", f"Reading {file.name}, a Parquet file,")
        super().__init__(file.name, [], "row")
        self._opened = self._open(file)  # as a generator, it closes the file when the table is dropped
        self._parquet = next(self._opened)
        self.names = self._parquet.schema_arrow.names
        self.class_names = _class_names_in(self._parquet.schema_arrow)

    def batches_at(self, places: list[int]) -> Iterator[RowBatch]:
        names = [self.names[place] for place in places]
        with self._damage_refused():
            batches = self._parquet.iter_batches(
                self._batch_rows(), columns=list(dict.fromkeys(names)), use_threads=False
            )
            yield from _numbered([batch.column(name) for name in names] for batch in batches)

    def arrow_type(self, column: str) -> Any:
        from pyarrow.types import is_dictionary

        stored = self._parquet.schema_arrow.types[self.index_of(column)]
        return stored.value_type if is_dictionary(stored) else stored

    def _open(self, file: InputFile) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        with ExitStack() as stack:
            stored = stack.enter_context(file.seekable())
            with self._damage_refused():
                parquet = ParquetFile(stored, buffer_size=READ_BYTES, pre_buffer=False)
            yield parquet

    def _batch_rows(self) -> int:
        metadata = self._parquet.metadata
        size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        return max(1, min(BATCH_ROWS, BATCH_CHARACTERS * metadata.num_rows // max(size, 1)))

    @contextmanager
    def _damage_refused(self) -> Iterator[None]:
        from pyarrow import ArrowException

        try:
            yield
        except (ArrowException, OSError, UnicodeError, KeyError) as error:
            raise self.fault(None, f"this is not a whole Parquet file ({error}). Copy or write it again.") from None


def class_names_of(features: object) -> dict[str, list[str]]:
    """From a data set's features, as Hugging Face spells them in JSON."""
    found = {}
    for column, feature in features.items() if isinstance(features, dict) else ():
        if isinstance(feature, list) and feature:
            feature = feature[0]
        if isinstance(feature, dict):
            feature = feature.get(_INNER_FEATURE, feature)
        if isinstance(feature, dict) and isinstance(feature.get("names"), list):
            found[column] = list(map(str, feature["names"]))
    return found


def _class_names_in(schema: Any) -> dict[str, list[str]]:
    try:
        return class_names_of(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (TypeError, KeyError, ValueError):
        return {}


def _numbered(batches: Iterable[list[Any]]) -> Iterator[RowBatch]:
    first = 1
    for columns in batches:
        count = len(columns[0]) if columns else 0
        yield RowBatch(range(first, first + count), list(map(_values, columns)))
        first += count


def _values(column: Any) -> list[Any]:
    import pyarrow

    if pyarrow.types.is_timestamp(column.type) and column.type.unit == "ns":  # Python's times end at microseconds
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    return column.to_pylist()
