"""The items in JSON Lines, in one JSON list, or in SQuAD's nested JSON."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from firth.base.errors import brief
from firth.base.files import content_suffix, fault, name_of
from firth.data.labelled.records import as_list
from firth.data.tables import JSON_SUFFIXES

PlacedItems = Iterator[tuple[str, Any]]
"""Each item comes after the words that say where it stands."""


def recognizes(path: Path, head: list[str]) -> bool:
    """`head` has the file's first lines, of which one at least is not blank."""
    if content_suffix(path) in (".json", *JSON_SUFFIXES):
        return True
    return _filled(head)[0].startswith(('{"', '[{"')) or head[0] == "["


def read(path: Path, head: list[str], lines: Iterable[str]) -> PlacedItems:
    """`lines` are all lines, those of `head` too."""
    first, *others = _filled(head)
    if others and _is_json(first):
        return _from_lines(path, lines)
    return _from_one_value(path, "\n".join(lines))


def _filled(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip()]


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _from_lines(path: Path, lines: Iterable[str]) -> PlacedItems:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            item = json.loads(line)
        except (ValueError, RecursionError):
            raise fault(path, number, "this is not JSON. JSON Lines has one whole record on each line.") from None
        yield f"{name_of(path)}, line {number:,}", item


def _from_one_value(path: Path, text: str) -> PlacedItems:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep")
        if cause.startswith("Extra data"):
            return _from_lines(path, text.split("\n"))
        raise fault(path, getattr(error, "lineno", None), f"this is not JSON ({cause}). Mend it.") from None
    if isinstance(whole, dict) and isinstance(whole.get("data"), list):
        whole = whole["data"]
    items = as_list(whole)
    if items and isinstance(items[0], dict) and "paragraphs" in items[0]:
        return _from_squad(path, items)
    name = name_of(path)
    return ((f"{name}, record {number:,}", item) for number, item in enumerate(items, 1))


def _from_squad(path: Path, articles: Iterable[Any]) -> PlacedItems:
    try:
        for article in articles:
            for paragraph in article["paragraphs"]:
                for question in paragraph["qas"]:
                    item = {
                        "question": question["question"],
                        "context": paragraph["context"],
                        "answers": question.get("answers"),
                    }
                    yield f"{name_of(path)}, question {brief(question.get('id') or question['question'])}", item
    except (KeyError, TypeError) as error:
        raise fault(path, None, f"this is not whole SQuAD data: {error} is missing or wrong.") from None
