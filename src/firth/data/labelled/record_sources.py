"""Records from a file of any kind, or from Python's own."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from firth.base.errors import InvalidValueError, brief
from firth.base.files import as_path, content_suffix, fault, name_of, read_lines
from firth.data.labelled import conll, delimited
from firth.data.labelled.columns import SAMPLE, Columns, Places
from firth.data.labelled.records import OPTIONS, TEXT, Record, is_list
from firth.data.tables import JSON_SUFFIXES, is_table

Placed = Iterator[tuple[str, Any]]
"""Items, each with the words that say where it stands."""


def read(source: Any, columns: Columns, encoding: str | None) -> list[Record]:
    return list(stream(source, columns, encoding))


def stream(source: Any, columns: Columns, encoding: str | None) -> Iterator[Record]:
    """Only CoNLL's columns and a JSON file that is one value are read whole."""
    if isinstance(source, str | os.PathLike):
        return _from_file(as_path(source), columns, encoding)
    items = source.to_dict("records") if hasattr(source, "columns") and hasattr(source, "to_dict") else source
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        raise InvalidValueError(f"Expected a file or a list of records, not {brief(source)}.")
    return _from_items("The records", ((f"Record {n:,}", item) for n, item in enumerate(items, 1)), columns)


def _from_file(path: Path, columns: Columns, encoding: str | None) -> Iterator[Record]:
    rest, name, suffix = read_lines(path, encoding), name_of(path), content_suffix(path)
    head = _head(rest)
    lines, filled = chain(head, rest), [line.strip() for line in head if line.strip()]
    if not filled:
        return iter(())
    if suffix in (".json", *JSON_SUFFIXES) or filled[0].startswith(('{"', '[{"')) or head[0] == "[":
        has_line_records = len(filled) > 1 and _is_json(filled[0])
        return _from_items(name, (_json_lines if has_line_records else _json_items)(path, lines), columns)
    if columns.layout.reads_conll and conll.recognizes(path, head, columns):
        return conll.read(path, list(lines), columns)
    if not is_table(path) and columns.takes_lines(head):
        return (Record(f"{name}, line {number:,}", {TEXT: line}) for number, line in enumerate(lines, 1))
    places, rows = delimited.read(path, lines, columns)
    records = (_record(f"{name}, line {number:,}", cells, places) for number, cells in rows)
    return map(_with_tokens, records) if columns.layout.reads_conll else records


def _head(lines: Iterator[str]) -> list[str]:
    """Enough lines to tell a file's kind by."""
    head, filled = [], 0
    for line in lines:
        head.append(line)
        if line.strip():
            filled += 1
        if filled == conll.SAMPLE:
            break
    return head


def _with_tokens(record: Record) -> Record:
    tokens = record.structure(TEXT)
    is_tokens = is_list(tokens) and tokens and all(isinstance(token, str) for token in tokens)
    return record._replace(values=record.values | {TEXT: tokens}) if is_tokens else record


def _from_items(source: str, items: Placed, columns: Columns) -> Iterator[Record]:
    sample = list(islice(items, SAMPLE))
    if sample and all(isinstance(item, Mapping) for _, item in sample):
        names = list(dict.fromkeys(name for _, item in sample for name in item))
        yield from _from_mappings(source, chain(sample, items), names, columns)
        return
    for place, item in chain(sample, items):
        roles = columns.roles_of(item)
        values = [item] if len(roles) == 1 else item
        if not (is_list(values) and len(values) == len(roles)):
            raise InvalidValueError(f"{place}: expected a mapping or ({', '.join(roles)}), not {brief(item)}.")
        yield Record(place, dict(zip(roles, values, strict=True)))


def _from_mappings(source: str, items: Placed, names: list[Any], columns: Columns) -> Iterator[Record]:
    """`names` are the keys of the first items. Later ones may add to them."""
    places = columns.by_name(source, list(map(str, names)))
    for place, item in items:
        if not isinstance(item, Mapping):
            raise InvalidValueError(f"{place}: expected a mapping like those before it, not {brief(item)}.")
        if new_names := [name for name in item if name not in names]:
            names = names + new_names
            earlier, places = places, columns.by_name(source, list(map(str, names)))
            if any(places.get(role) != found for role, found in earlier.items() if role != OPTIONS):
                cure = "Give all records the same keys, or name the columns."
                raise InvalidValueError(f"{place}: {brief(new_names[0])} takes the place of an earlier key. {cure}")
        yield _record(place, [item.get(name) for name in names], places)


def _record(place: str, cells: list[Any], places: Places) -> Record:
    found = {role: [cells[i] if i < len(cells) else None for i in some] for role, some in places.items()}
    return Record(place, {role: values if len(values) > 1 else values[0] for role, values in found.items()})


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _json_lines(path: Path, lines: Iterable[str]) -> Placed:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            item = json.loads(line)
        except (ValueError, RecursionError):
            raise fault(path, number, "this is not JSON. JSON Lines has one whole record on each line.") from None
        yield f"{name_of(path)}, line {number:,}", item


def _json_items(path: Path, lines: Iterable[str]) -> Placed:
    """Of one JSON list, or of SQuAD's nested form."""
    name, text = name_of(path), "\n".join(lines)
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "").startswith("Extra data"):
            return _json_lines(path, text.split("\n"))
        line = getattr(error, "lineno", None)
        raise fault(path, line, f"this is not JSON ({getattr(error, 'msg', 'too deep')}). Mend it.") from None
    if isinstance(whole, dict):
        whole = whole["data"] if isinstance(whole.get("data"), list) else [whole]
    if is_list(whole) and whole and isinstance(whole[0], dict) and "paragraphs" in whole[0]:
        return _squad_items(path, whole)
    return ((f"{name}, record {n:,}", item) for n, item in enumerate(whole if is_list(whole) else [whole], 1))


def _squad_items(path: Path, articles: Any) -> Placed:
    try:
        for paragraph in (paragraph for article in articles for paragraph in article["paragraphs"]):
            for question in paragraph["qas"]:
                record = {"question": question["question"], "context": paragraph["context"]}
                place = f"{name_of(path)}, question {brief(question.get('id') or question['question'])}"
                yield place, record | {"answers": question.get("answers")}
    except (KeyError, TypeError) as error:
        raise fault(path, None, f"this is not whole SQuAD data: {error} is missing or wrong.") from None
