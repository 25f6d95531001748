"""Records from a file of any kind, or from Python's own objects."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from firth.base.errors import InvalidValueError, brief
from firth.base.files import as_path, name_of, read_lines
from firth.data.labelled import conll, conll_rows, delimited, json_items
from firth.data.labelled.columns import SAMPLE, Columns, Places
from firth.data.labelled.json_items import PlacedItems
from firth.data.labelled.records import OPTIONS, TEXT, Record, is_list
from firth.data.tables import is_table


def read(source: Any, columns: Columns, encoding: str | None) -> list[Record]:
    return list(stream(source, columns, encoding))


def stream(source: Any, columns: Columns, encoding: str | None) -> Iterator[Record]:
    """Only CoNLL's columns and a JSON file that is one value are read whole."""
    if isinstance(source, str | os.PathLike):
        return _from_file(as_path(source), columns, encoding)
    is_data_frame = hasattr(source, "columns") and hasattr(source, "to_dict")
    items = source.to_dict("records") if is_data_frame else source
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        raise InvalidValueError(f"Expected a file or a list of records, not {brief(source)}.")
    placed = ((f"Record {number:,}", item) for number, item in enumerate(items, 1))
    return _from_items("The records", placed, columns)


def name_of_source(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the records"


def _from_file(path: Path, columns: Columns, encoding: str | None) -> Iterator[Record]:
    rest = read_lines(path, encoding)
    name = name_of(path)
    head = _take_head(rest)
    lines = chain(head, rest)
    if not any(line.strip() for line in head):
        return iter(())
    if json_items.recognizes(path, head):
        return _from_items(name, json_items.read(path, head, lines), columns)
    if columns.layout.reads_conll and conll.recognizes(path, head, columns):
        return conll.read(path, list(lines), columns)
    if not is_table(path) and columns.takes_lines(head):
        return (Record(f"{name}, line {number:,}", {TEXT: line}) for number, line in enumerate(lines, 1))
    places, rows = delimited.read(path, lines, columns)
    records = (_record(f"{name}, line {number:,}", cells, places) for number, cells in rows)
    return map(_with_tokens, records) if columns.layout.reads_conll else records


def _take_head(lines: Iterator[str]) -> list[str]:
    """Takes enough lines to tell a file's kind by."""
    head = []
    filled = 0
    for line in lines:
        head.append(line)
        if line.strip():
            filled += 1
        if filled == conll_rows.SAMPLE:
            break
    return head


def _with_tokens(record: Record) -> Record:
    """A table's cell may spell a list of tokens."""
    tokens = record.structure(TEXT)
    if is_list(tokens) and tokens and all(isinstance(token, str) for token in tokens):
        return record._replace(values=record.values | {TEXT: tokens})
    return record


def _from_items(source: str, items: PlacedItems, columns: Columns) -> Iterator[Record]:
    sample = list(islice(items, SAMPLE))
    if sample and all(isinstance(item, Mapping) for _, item in sample):
        names = list(dict.fromkeys(name for _, item in sample for name in item))
        yield from _from_mappings(source, chain(sample, items), names, columns)
    else:
        yield from _from_tuples(chain(sample, items), columns)


def _from_tuples(items: PlacedItems, columns: Columns) -> Iterator[Record]:
    """Where there is one role, the item is its value."""
    for place, item in items:
        roles = columns.roles_of(item)
        values = [item] if len(roles) == 1 else item
        if not is_list(values) or len(values) != len(roles):
            raise InvalidValueError(f"{place}: expected a mapping or ({', '.join(roles)}), not {brief(item)}.")
        yield Record(place, dict(zip(roles, values, strict=True)))


def _from_mappings(source: str, items: PlacedItems, names: list[Any], columns: Columns) -> Iterator[Record]:
    """`names` are the keys of the first items. Later ones may add to them."""
    places = columns.by_name(source, list(map(str, names)))
    for place, item in items:
        if not isinstance(item, Mapping):
            raise InvalidValueError(f"{place}: expected a mapping like those before it, not {brief(item)}.")
        new_names = [name for name in item if name not in names]
        if new_names:
            names = names + new_names
            earlier = places
            places = columns.by_name(source, list(map(str, names)))
            if any(places.get(role) != earlier[role] for role in earlier if role != OPTIONS):
                cure = "Give all records the same keys, or name the columns."
                raise InvalidValueError(f"{place}: {brief(new_names[0])} takes the place of an earlier key. {cure}")
        yield _record(place, [item.get(name) for name in names], places)


def _record(place: str, cells: list[Any], places: Places) -> Record:
    values = {}
    for role, columns in places.items():
        found = [cells[column] if column < len(cells) else None for column in columns]
        values[role] = found if len(found) > 1 else found[0]
    return Record(place, values)
