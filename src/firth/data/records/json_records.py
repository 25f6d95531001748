"""JSON Lines, which streams, and JSON, which is read whole."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from firth.base.errors import brief
from firth.base.files import listed, plain_size
from firth.data.records.input_file import InputFile
from firth.data.records.table import RowBatch, Rows, Table, in_batches, places_of

MOST_JSON_BYTES = 500_000_000
NAMING_RECORDS = 100  # whose keys are the table's names
MOST_RECORDS_WITHOUT_KEY = 100_000  # before a column counts as missing
USUAL_WRAPPER = "data"
ONLY_COLUMN = "text"  # of an array of strings

Items = Iterator[tuple[int, Any]]


def json_unit(file: InputFile) -> str:
    """What the numbers of `json_items` count."""
    return "line" if file.format == "jsonl" else "record"


def json_items(file: InputFile, wanted: Sequence[str] = (), by_columns: bool = False) -> Items:
    """The values on the lines, in the array, or in the array that an object wraps.

    An object with a `wanted` key is a record itself. With `by_columns`, lists under such keys are columns.
    """
    if file.format == "jsonl":
        return _from_lines(file, file.lines())
    return _from_whole(file, wanted, by_columns)


def _from_lines(file: InputFile, lines: Iterable[str]) -> Items:
    for number, line in enumerate(lines, 1):
        try:
            item = json.loads(line)
        except (ValueError, RecursionError):
            if not line.strip():
                continue
            raise file.fault(number, "this is not JSON. JSON Lines has one whole record on each line.") from None
        yield number, item


def _from_whole(file: InputFile, wanted: Sequence[str], by_columns: bool) -> Items:
    text = _whole_text(file)
    if not text or text.isspace():
        return iter(())
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep or too long")
        if cause.startswith("Extra data"):
            return _from_lines(file, text.split("\n"))
        raise file.fault(getattr(error, "lineno", None), f"this is not JSON ({cause}). Mend it.") from None
    if isinstance(whole, dict):
        whole = _unwrapped(file, whole, wanted, by_columns)
    return enumerate(whole if isinstance(whole, list) else [whole], 1)


def _whole_text(file: InputFile) -> str:
    too_large = file.fault(
        None,
        f"JSON is read whole, so it may have {MOST_JSON_BYTES // 10**6:,} MB at most. "
        "Save it as JSON Lines (.jsonl) or Parquet, which have no limit.",
    )
    if (plain_size(file.path) or 0) > MOST_JSON_BYTES:
        raise too_large
    blocks = []
    size = 0
    for block in file.blocks():
        blocks.append(block)
        size += len(block)
        if size > MOST_JSON_BYTES:
            raise too_large
    return "".join(blocks)


def _unwrapped(file: InputFile, whole: dict[str, Any], wanted: Sequence[str], by_columns: bool) -> list[Any]:
    keys = list(whole)
    arrays = [key for key, value in whole.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    asked = [whole[keys[place]] for name in wanted for place in places_of(name, keys) if keys[place] not in arrays]
    if _is_frame_by_columns(whole):
        index = next(iter(whole.values()))
        return [{name: column[row] for name, column in whole.items()} for row in index]
    if by_columns and asked and isinstance(asked[0], list):
        columns = {
            key: value for key, value in whole.items() if isinstance(value, list) and len(value) == len(asked[0])
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if isinstance(whole.get(USUAL_WRAPPER), list):
        return whole[USUAL_WRAPPER]
    if asked or not arrays:
        return [whole]
    if len(arrays) > 1:
        raise file.fault(None, f"it holds several lists of records: {listed(arrays)}. Save one of them on its own.")
    return whole[arrays[0]]


def _is_frame_by_columns(whole: dict[str, Any]) -> bool:
    """As pandas writes JSON by default: `{"text": {"0": "a", "1": "b"}}`."""
    columns = list(whole.values())
    if not columns or not all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return False
    return all(map(str.isdecimal, columns[0]))


class JsonTable(Table):
    """Records may have different keys. `names` are those of the first ones, and `batches` finds later ones too."""

    def __init__(self, file: InputFile, wanted: Sequence[str]) -> None:
        items = json_items(file, wanted, by_columns=True)
        sample = list(islice(items, NAMING_RECORDS))
        names = dict.fromkeys(name for _, item in sample if isinstance(item, dict) for name in item)
        super().__init__(file.name, list(names), json_unit(file))
        self.may_be_text = True
        self._items: Items = chain(sample, items)
        if sample and isinstance(sample[0][1], str):
            self.names = [ONLY_COLUMN]
            self.text_column = ONLY_COLUMN
            self._items = ((number, {ONLY_COLUMN: item}) for number, item in self._items)
        elif sample and not names:
            self._check_object(*sample[0])
            self.names = list(wanted)  # of empty objects

    def batches_at(self, places: list[int]) -> Iterator[RowBatch]:
        return self.batches([self.names[place] for place in places])

    def batches(self, columns: Sequence[str], keywords: Sequence[str] = ()) -> Iterator[RowBatch]:
        return in_batches(self._rows_of(columns, keywords or ["column"] * len(columns)), range(len(columns)))

    def _rows_of(self, columns: Sequence[str], keywords: Sequence[str]) -> Rows:
        unseen = {column for column in columns if not places_of(column, self.names)}
        unseen_count = 0
        for number, item in self._items:
            try:
                cells = [item[column] for column in columns]
                unseen.clear()
            except (KeyError, TypeError):
                self._check_object(number, item)
                cells = [self._loose_cell(number, item, column, unseen) for column in columns]
            if unseen:
                unseen_count += 1
                if unseen_count > MOST_RECORDS_WITHOUT_KEY:
                    break
            yield number, cells
        for column, keyword in zip(columns, keywords, strict=True):
            if column in unseen and unseen_count:
                raise self.lacks(column, keyword)

    def _loose_cell(self, number: int, item: dict[str, Any], column: str, unseen: set[str]) -> Any:
        keys = list(item)
        places = places_of(column, keys)
        if len(places) > 1:
            raise self.fault(number, f"{len(places)} columns are called {brief(column)}. Rename all but one.")
        if not places:
            return None
        unseen.discard(column)
        return item[keys[places[0]]]

    def _check_object(self, number: int, item: object) -> None:
        if not isinstance(item, dict):
            raise self.fault(number, f'expected a JSON object such as {{"text": ...}}, not {brief(item)}.') from None
