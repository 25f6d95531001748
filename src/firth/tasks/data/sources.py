"""Records from a file of any kind, or from Python's own."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from firth.errors import InvalidValueError, brief
from firth.files import as_path, content_suffix, fault, name_of, read_lines
from firth.tasks.data import conll, delimited
from firth.tasks.data.columns import Columns, Places
from firth.tasks.data.records import TEXT, Record, is_list
from firth.text.tables import JSON_SUFFIXES, is_table

Placed = list[tuple[str, Any]]
"""Items, each with the words that say where it stands."""


def read(source: Any, columns: Columns, encoding: str | None) -> list[Record]:
    if isinstance(source, str | os.PathLike):
        return _from_file(as_path(source), columns, encoding)
    items = source.to_dict("records") if hasattr(source, "columns") and hasattr(source, "to_dict") else source
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        raise InvalidValueError(f"Expected a file or a list of records, not {brief(source)}.")
    return _from_items("The records", [(f"Record {n:,}", item) for n, item in enumerate(items, 1)], columns)


def _from_file(path: Path, columns: Columns, encoding: str | None) -> list[Record]:
    lines, name, suffix = list(read_lines(path, encoding)), name_of(path), content_suffix(path)
    first = next((line.strip() for line in lines if line.strip()), "")
    if not first:
        return []
    if suffix in (".json", *JSON_SUFFIXES) or first.startswith(('{"', '[{"')) or first == "[" == lines[0]:
        return _from_items(name, _json_items(path, lines), columns)
    if columns.layout.reads_conll and conll.recognizes(path, lines, columns):
        return list(conll.read(path, lines, columns))
    if not is_table(path) and columns.roles == [TEXT] and not columns.asked:
        return [Record(f"{name}, line {number:,}", {TEXT: line}) for number, line in enumerate(lines, 1)]
    places, rows = delimited.read(path, lines, columns)
    records = [_record(f"{name}, line {number:,}", cells, places) for number, cells in rows]
    return list(map(_with_tokens, records)) if columns.layout.reads_conll else records


def _with_tokens(record: Record) -> Record:
    tokens = record.structure(TEXT)
    is_tokens = is_list(tokens) and tokens and all(isinstance(token, str) for token in tokens)
    return record._replace(values=record.values | {TEXT: tokens}) if is_tokens else record


def _from_items(source: str, items: Placed, columns: Columns) -> list[Record]:
    if items and all(isinstance(item, Mapping) for _, item in items):
        names = list(dict.fromkeys(name for _, item in items for name in item))
        places = columns.by_name(source, list(map(str, names)))
        return [_record(place, [item.get(name) for name in names], places) for place, item in items]
    roles, records = columns.roles, []
    for place, item in items:
        values = [item] if len(roles) == 1 else item
        if not (is_list(values) and len(values) == len(roles)):
            raise InvalidValueError(f"{place}: expected a mapping or ({', '.join(roles)}), not {brief(item)}.")
        records.append(Record(place, dict(zip(roles, values, strict=True))))
    return records


def _record(place: str, cells: list[Any], places: Places) -> Record:
    found = {role: [cells[i] if i < len(cells) else None for i in some] for role, some in places.items()}
    return Record(place, {role: values if len(values) > 1 else values[0] for role, values in found.items()})


def _json_items(path: Path, lines: list[str]) -> Placed:
    """Of one JSON list, of SQuAD's nested form, or of JSON Lines."""
    name, items = name_of(path), Placed()
    try:
        whole = json.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        if not getattr(error, "msg", "").startswith("Extra data"):
            line = getattr(error, "lineno", None)
            raise fault(path, line, f"this is not JSON ({getattr(error, 'msg', 'too deep')}). Mend it.") from None
        for number, line in ((number, line) for number, line in enumerate(lines, 1) if line.strip()):
            try:
                items.append((f"{name}, line {number:,}", json.loads(line)))
            except (ValueError, RecursionError):
                raise fault(path, number, "this is not JSON. JSON Lines has one whole record on each line.") from None
        return items
    if isinstance(whole, dict):
        whole = whole["data"] if isinstance(whole.get("data"), list) else [whole]
    if is_list(whole) and whole and isinstance(whole[0], dict) and "paragraphs" in whole[0]:
        return list(_squad_items(path, whole))
    return [(f"{name}, record {n:,}", item) for n, item in enumerate(whole if is_list(whole) else [whole], 1)]


def _squad_items(path: Path, articles: Any) -> Iterator[tuple[str, Any]]:
    try:
        for paragraph in (paragraph for article in articles for paragraph in article["paragraphs"]):
            for question in paragraph["qas"]:
                record = {"question": question["question"], "context": paragraph["context"]}
                place = f"{name_of(path)}, question {brief(question.get('id') or question['question'])}"
                yield place, record | {"answers": question.get("answers")}
    except (KeyError, TypeError) as error:
        raise fault(path, None, f"this is not whole SQuAD data: {error} is missing or wrong.") from None
