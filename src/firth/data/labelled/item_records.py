"""Records from mappings, tuples and the rows of a table with names."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from firth.base.errors import InvalidValueError, brief
from firth.data.labelled.columns import SAMPLE, Columns, Places
from firth.data.labelled.exports import clue, doccano, label_studio, squad
from firth.data.labelled.records import LABEL, OPTIONS, TEXT, PlacedItems, Record, is_list
from firth.data.records import InputFile, Table, json_items, json_unit

ADAPTERS = (label_studio, squad, clue, doccano)
NESTING_KEYS = ("data", "annotations", "cats", "paragraphs", "context_text")  # a table with one may need an adapter


def from_json(file: InputFile, columns: Columns) -> Iterator[Record]:
    layout = columns.layout
    wanted = [*chain(*columns.asked_columns.values(), *layout.usual_names.values()), *NESTING_KEYS]
    items = json_items(file, wanted, by_columns=layout.has_classes or layout.has_numbers)
    where = f"{file.name}, {json_unit(file)}"
    return from_items(file.name, ((f"{where} {number:,}", item) for number, item in items), columns)


def from_table(table: Table, columns: Columns) -> Iterator[Record]:
    """Only the columns that have a role are read, since others may be large."""
    if label_studio.has_own_columns(table.names) or not set(table.names).isdisjoint(NESTING_KEYS):
        items = ((table.place(number), dict(zip(table.names, cells, strict=True))) for number, cells in table.rows())
        records = from_items(table.name, items, columns)
    else:
        records = _from_chosen_columns(table, columns)
    if not table.class_names:
        return records
    names = {column: tuple(names) for column, names in table.class_names.items()}
    return (record._replace(label_names=names.get(record.label_column, ())) for record in records)


def from_items(source: str, items: PlacedItems, columns: Columns) -> Iterator[Record]:
    first = list(islice(items, 1))
    items = chain(first, items)
    if first and isinstance(first[0][1], Mapping):
        adapter = next((adapter for adapter in ADAPTERS if adapter.recognizes(first[0][1])), None)
        if adapter:
            items = adapter.items(items, columns)

    sample = list(islice(items, SAMPLE))
    if sample and all(isinstance(item, Mapping) for _, item in sample):
        names = list(dict.fromkeys(name for _, item in sample for name in item))
        yield from _from_mappings(source, chain(sample, items), names, columns)
    else:
        yield from _from_tuples(chain(sample, items), columns)


def record_of(place: str, cells: Sequence[Any], places: Places, names: Sequence[Any] = ()) -> Record:
    values: dict[str, Any] = {}
    for role, columns in places.items():
        if len(columns) > 1:
            values[role] = [cells[column] if column < len(cells) else None for column in columns]
        else:
            values[role] = cells[columns[0]] if columns[0] < len(cells) else None
    label_places = places.get(LABEL, ())
    if len(label_places) > 1:
        label_columns = [names[column] for column in label_places] if names else range(len(label_places))
        return Record(place, values, label_columns=tuple(map(str, label_columns)))
    return Record(place, values, str(names[label_places[0]]) if names and label_places else "")


def with_tokens(record: Record) -> Record:
    """A table's cell may spell a list of tokens."""
    tokens = record.structure(TEXT)
    if is_list(tokens) and tokens and all(isinstance(token, str) for token in tokens):
        return record._replace(values=record.values | {TEXT: tokens})
    return record


def _from_chosen_columns(table: Table, columns: Columns) -> Iterator[Record]:
    places = columns.by_name(table.name, table.names)
    chosen = sorted(set(chain(*places.values())))
    names = [table.names[column] for column in chosen]
    among_chosen = {role: list(map(chosen.index, own)) for role, own in places.items()}
    for numbers, batch in table.batches_at(chosen):
        for number, *cells in zip(numbers, *batch, strict=True):
            if not columns.labelled or any(cell is not None for cell in cells):
                yield record_of(table.place(number), cells, among_chosen, names)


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
            growing = [role for role in earlier if role == OPTIONS or len(earlier[role]) > 1]
            if any(places.get(role) != earlier[role] for role in earlier if role not in growing):
                cure = "Give all records the same keys, or name the columns."
                raise InvalidValueError(f"{place}: {brief(new_names[0])} takes the place of an earlier key. {cure}")
        yield record_of(place, [item.get(name) for name in names], places, names)
