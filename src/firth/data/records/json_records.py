"""JSON Lines, which streams, and JSON, which is read whole."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from firth.base.errors import brief
from firth.base.files import as_line_lists, listed, plain_size
from firth.data.records.input_file import InputFile
from firth.data.records.signatures import is_list_of_objects
from firth.data.records.table import BATCH_ROWS, RowBatch, Table, places_of

MOST_JSON_BYTES = 500_000_000
NAMING_RECORDS = 1000  # whose keys are the table's names
MOST_RECORDS_WITHOUT_KEY = 10_000  # before a column counts as missing
USUAL_WRAPPER = "data"
SPAN_KEYS = ("spans", "entities")  # whose items have a text of their own
ONLY_COLUMN = "text"  # of an array of strings


class ItemBatch(NamedTuple):
    numbers: Sequence[int]
    items: list[Any]


def json_unit(file: InputFile) -> str:
    """What the numbers of `json_items` count."""
    return "line" if file.format == "jsonl" else "record"


def json_items(file: InputFile, wanted: Sequence[str] = (), by_columns: bool = False) -> Iterator[tuple[int, Any]]:
    """The values on the lines, in the array, or in the array that an object wraps.

    An object with a `wanted` key is a record itself. With `by_columns`, lists under such keys are columns.
    """
    batches = _item_batches(file, wanted, by_columns)
    return chain.from_iterable(zip(*batch, strict=True) for batch in batches)


def _item_batches(file: InputFile, wanted: Sequence[str], by_columns: bool) -> Iterator[ItemBatch]:
    """No batch is empty."""
    if file.format == "jsonl":
        return _from_lines(file, as_line_lists(file.blocks()))
    return _from_whole(file, wanted, by_columns)


def _from_lines(file: InputFile, line_lists: Iterable[list[str]]) -> Iterator[ItemBatch]:
    first = 1
    for lines in line_lists:
        numbers = range(first, first + len(lines))
        batch = _parsed_together(numbers, lines) or _parsed_singly(file, numbers, lines)
        if batch.items:
            yield batch
        first += len(lines)


def _parsed_together(numbers: range, lines: list[str]) -> ItemBatch | None:
    """Several times as fast for short lines. None if one is blank or faulty."""
    with suppress(ValueError, RecursionError):
        items = json.loads("[" + "\n,".join(lines) + "]")
        if len(items) == len(lines):
            return ItemBatch(numbers, items)
    return None


def _parsed_singly(file: InputFile, numbers: range, lines: list[str]) -> ItemBatch:
    filled = {number: line for number, line in zip(numbers, lines, strict=True) if line.strip()}
    items = []
    for number, line in filled.items():
        try:
            items.append(json.loads(line))
        except (ValueError, RecursionError):
            raise file.fault(number, "this is not JSON. JSON Lines has one whole record on each line.") from None
    return ItemBatch(list(filled), items)


def _from_whole(file: InputFile, wanted: Sequence[str], by_columns: bool) -> Iterator[ItemBatch]:
    text = _whole_text(file)
    if not text or text.isspace():
        return iter(())
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep or too long")
        if cause.startswith("Extra data"):
            return _from_lines(file, [text.split("\n")])
        raise file.fault(getattr(error, "lineno", None), f"this is not JSON ({cause}). Mend it.") from None
    if isinstance(whole, dict):
        whole = _unwrapped(file, whole, wanted, by_columns)
    items = whole if isinstance(whole, list) else [whole]
    numbers = range(1, len(items) + 1)
    parts = (slice(start, start + BATCH_ROWS) for start in range(0, len(items), BATCH_ROWS))
    return (ItemBatch(numbers[part], items[part]) for part in parts)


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
    arrays = [key for key, value in whole.items() if is_list_of_objects(value)]
    asked = [whole[keys[place]] for name in wanted for place in places_of(name, keys) if keys[place] not in arrays]
    if _is_frame_by_columns(whole):
        index = next(iter(whole.values()))
        return [{name: column[row] for name, column in whole.items()} for row in index]
    if isinstance(whole.get("columns"), list) and _is_list_of(whole.get("data"), list):  # pandas' orient="split"
        return [dict(zip(map(str, whole["columns"]), row, strict=False)) for row in whole["data"]]
    if asked and isinstance(asked[0], list) and (by_columns or _are_sentences(asked[0])):
        columns = {
            key: value for key, value in whole.items() if isinstance(value, list) and len(value) == len(asked[0])
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if isinstance(whole.get(USUAL_WRAPPER), list):
        return whole[USUAL_WRAPPER]
    if asked:
        _refuse_key_on_two_levels(file, whole, arrays, wanted)
    if asked or not arrays:
        return [whole]
    if len(arrays) > 1:
        raise file.fault(None, f"it holds several lists of records: {listed(arrays)}. Save one of them on its own.")
    return whole[arrays[0]]


def _refuse_key_on_two_levels(file: InputFile, whole: dict[str, Any], arrays: list[str], wanted: Sequence[str]) -> None:
    """The object may be the one record, or describe those in its list."""
    own_names = [name for name in wanted if places_of(name, list(whole))]
    for array in arrays:
        is_part_of_record = any(places_of(name, [array]) for name in (*wanted, *SPAN_KEYS))
        shared = [name for name in own_names if _has_key(whole[array][:1], name)]
        if shared and not is_part_of_record:
            cause = f"both the object and the records in its list {brief(array)} have the key {brief(shared[0])}"
            raise file.fault(None, f"{cause}. Save that list on its own, or put the object in a list.")


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _are_sentences(values: list[Any]) -> bool:
    """As against the tokens of one text."""
    return _is_list_of(values, str) and len([value for value in values if " " in value]) > len(values) / 2


def _is_frame_by_columns(whole: dict[str, Any]) -> bool:
    """As pandas writes JSON by default: `{"text": {"0": "a", "1": "b"}}`."""
    columns = list(whole.values())
    if not columns or not all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return False
    return all(map(str.isdecimal, columns[0]))


class JsonTable(Table):
    """Records may have different keys. `names` are those of the first ones, and `batches` finds later ones too."""

    def __init__(self, file: InputFile, wanted: Sequence[str]) -> None:
        super().__init__(file.name, [], json_unit(file))
        self.may_be_text = True
        self._admitted: set[str] = set()
        self._batches = _item_batches(file, wanted, by_columns=True)
        first = next(self._batches, None)
        if first is None:
            return
        self._batches = chain([first], self._batches)
        if isinstance(first.items[0], str):
            self.names = [ONLY_COLUMN]
            self.text_column = ONLY_COLUMN
            self._batches = (
                ItemBatch(numbers, [{ONLY_COLUMN: item} for item in items]) for numbers, items in self._batches
            )
            return
        self._check_object(first.numbers[0], first.items[0])
        objects = [item for item in first.items[:NAMING_RECORDS] if isinstance(item, dict)]
        self.names = list(dict.fromkeys(chain.from_iterable(objects))) or [""]

    def admit(self, column: str) -> bool:
        self._admitted.add(column)
        return True

    def batches_at(self, places: list[int]) -> Iterator[RowBatch]:
        return self.batches([self.names[place] for place in places])

    def batches(self, columns: Sequence[str], keywords: Sequence[str] = ()) -> Iterator[RowBatch]:
        keyword_of = dict(zip(columns, keywords or ["column"] * len(columns), strict=True))
        unseen = [column for column in keyword_of if column not in self._admitted]
        count = 0
        first_batches = []
        for batch in self._batches:
            first_batches.append(self._selected(batch, columns))
            unseen = [column for column in unseen if not _has_key(batch.items, column)]
            count += len(batch.items)
            if not unseen or count > MOST_RECORDS_WITHOUT_KEY:
                break
        if unseen and count:
            raise self.lacks(unseen[0], keyword_of[unseen[0]])
        return chain(first_batches, (self._selected(batch, columns) for batch in self._batches))

    def _selected(self, batch: ItemBatch, columns: Sequence[str]) -> RowBatch:
        return RowBatch(batch.numbers, [self._cells(batch, column) for column in columns])

    def _cells(self, batch: ItemBatch, column: str) -> list[Any]:
        for key in (column, self.spelling_of(column)):
            with suppress(KeyError, TypeError):
                return list(map(itemgetter(key), batch.items))
        return [self._loose_cell(number, item, column) for number, item in zip(*batch, strict=True)]

    def _loose_cell(self, number: int, item: Any, column: str) -> Any:
        self._check_object(number, item)
        keys = list(item)
        places = places_of(column, keys)
        if len(places) > 1:
            raise self.fault(number, f"{len(places)} columns are called {brief(column)}. Rename all but one.")
        return item[keys[places[0]]] if places else None

    def _check_object(self, number: int, item: object) -> None:
        if not isinstance(item, dict):
            raise self.fault(number, f'expected a JSON object such as {{"text": ...}}, not {brief(item)}.')


def _has_key(items: list[Any], column: str) -> bool:
    return any(isinstance(item, dict) and places_of(column, list(item)) for item in items)
