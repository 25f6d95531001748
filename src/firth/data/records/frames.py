"""Tables in memory: pandas and Polars frames, and Hugging Face data sets. None of those packages is imported."""

import sys
from collections.abc import Iterator
from typing import Any

from firth.base.errors import InvalidValueError
from firth.base.files import listed
from firth.data.records.arrow import ArrowTable, class_names_of
from firth.data.records.table import BATCH_ROWS, RowBatch, Table

FRAME = "The data frame"
DATA_SET = "The data set"
DATA_SET_ROWS = 1000

_SPLITS = {"datasets.DatasetDict", "datasets.IterableDatasetDict"}


class PandasTable(Table):
    def __init__(self, frame: Any) -> None:
        super().__init__(FRAME, list(map(str, frame.columns)), "row")
        self._frame = frame

    def batches_at(self, places: list[int]) -> Iterator[RowBatch]:
        for start in range(0, len(self._frame), BATCH_ROWS):
            part = self._frame.iloc[start : start + BATCH_ROWS]
            yield RowBatch(range(start + 1, start + 1 + len(part)), [_plain(part.iloc[:, place]) for place in places])


class PolarsTable(Table):
    def __init__(self, frame: Any) -> None:
        self._frame = frame.lazy()
        super().__init__(FRAME, self._frame.collect_schema().names(), "row")

    def batches_at(self, places: list[int]) -> Iterator[RowBatch]:
        names = [self.names[place] for place in places]
        frame = self._frame.select(sys.modules["polars"].nth(sorted(set(places)))).collect()
        for start in range(0, len(frame), BATCH_ROWS):
            part = frame.slice(start, BATCH_ROWS)
            yield RowBatch(range(start + 1, start + 1 + len(part)), [part.get_column(name).to_list() for name in names])


class DataSetTable(Table):
    def __init__(self, data_set: Any) -> None:
        self._data_set = data_set.with_format(None)
        names = data_set.column_names or next(iter(self._data_set), ())  # one that streams may not know them
        super().__init__(DATA_SET, list(names), "row")
        if data_set.features:
            self.class_names = class_names_of(data_set.features.to_dict())

    def batches_at(self, places: list[int]) -> Iterator[RowBatch]:
        names = [self.names[place] for place in places]
        first = 1
        for batch in self._data_set.select_columns(list(dict.fromkeys(names))).iter(DATA_SET_ROWS):
            count = len(batch[names[0]])
            yield RowBatch(range(first, first + count), [batch[name] for name in names])
            first += count


def is_frame(source: object) -> bool:
    return not _class_names(source).isdisjoint({*_SPLITS, *_TABLES})


def frame_table(frame: Any) -> Table:
    classes = _class_names(frame)
    if classes & _SPLITS:
        raise InvalidValueError(
            f"{DATA_SET} has the splits {listed(map(str, frame))}. Give one of them, as data[name]."
        )
    return next(table(frame) for name, table in _TABLES.items() if name in classes)


def _class_names(source: object) -> set[str]:
    return {f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in type(source).__mro__}


def _plain(series: Any) -> list[Any]:
    """A pandas column in Python's own types."""
    values = series.tolist()
    if series.dtype == object:
        values = [value.tolist() if hasattr(value, "tolist") else value for value in values]  # NumPy's
    return [None if is_missing else value for value, is_missing in zip(values, series.isna().tolist(), strict=True)]


_TABLES: dict[str, Any] = {
    "pandas.DataFrame": PandasTable,
    "modin.DataFrame": PandasTable,
    "polars.DataFrame": PolarsTable,
    "polars.LazyFrame": PolarsTable,
    "datasets.Dataset": DataSetTable,
    "datasets.IterableDataset": DataSetTable,
    "pyarrow.Table": lambda table: ArrowTable(FRAME, table),
}
