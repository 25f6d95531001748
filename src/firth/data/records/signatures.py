"""The signs by which a file's start tells its kind. None of them is met in prose."""

import csv
import json
import re
from collections.abc import Sequence
from typing import Any

from firth.base.options import InputFormat
from firth.data.records.delimited import LONGEST_CELL, SEPARATORS
from firth.data.records.grid import TITLE_LINES
from firth.data.records.marked_lines import DOCUMENT_START, LABEL_PREFIX

NEARLY_ALL = 0.9
MOST_WORDS_IN_NAME = 4

_OTHER_KINDS = {
    "PDF": re.compile(rb"%PDF-\d"),
    "HTML": re.compile(
        rb"(?i)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)*<(!doctype\s+html|html[\s>]|head>\s*<)"
    ),
    "Word": re.compile(rb"(?s)\{\\rtf1|PK\x03\x04.*?(word/document\.xml|opendocument\.text)"),
    "tar": re.compile(rb"(?s).{257}ustar(\x00|  \x00)"),
}
_BINARY_FORMATS: dict[InputFormat, re.Pattern[bytes]] = {
    "parquet": re.compile(rb"PAR1[\x15\x00]"),
    "excel": re.compile(rb"\xd0\xcf\x11\xe0|PK\x03\x04"),  # any other zip archive has been opened by now
}
_JSON_STRING = r'"(?:[^"\\]|\\.)*"'
_JSON_START = re.compile(rf'(\[\s*)?\{{\s*{_JSON_STRING}\s*:|\[\s*{_JSON_STRING}\s*(,\s*"|\]$)')
_NAME = re.compile(r"[^\W\d][\w #/().:%?-]{0,39}")
_USUAL_NAMES = {
    "id",
    "text",
    "label",
    "sentence",
    "body",
    "content",
    "review",
    "title",
    "comment",
    "文本",
    "内容",
    "标签",
}


def other_kind(start: bytes) -> str | None:
    """The name of a kind that firth does not read."""
    return next((kind for kind, magic in _OTHER_KINDS.items() if magic.match(start)), None)


def binary_format(start: bytes) -> InputFormat | None:
    return next((format for format, magic in _BINARY_FORMATS.items() if magic.match(start)), None)


def text_format(lines: list[str]) -> InputFormat | None:
    """`lines` are the first that are not blank. If only a few of them lack the sign, the reader will name those."""
    if not lines:
        return None
    if DOCUMENT_START.fullmatch(lines[0]):
        return "wikiextractor"
    if _are_most([line.startswith(LABEL_PREFIX) for line in lines]):
        return "fasttext"
    first = _json_value(lines[0])
    if len(lines) == 1 and isinstance(first, dict):
        return "json" if any(map(is_list_of_objects, first.values())) else "jsonl"
    if _are_most([line.startswith("{") and isinstance(_json_value(line), dict) for line in lines]):
        return "jsonl"
    is_one_value = first is None or len(lines) == 1
    return "json" if is_one_value and _JSON_START.match(" ".join(lines[:3])) else None


def json_format(lines: list[str], named: InputFormat | None) -> InputFormat | None:
    """JSON and JSON Lines are often given each other's extension."""
    if not lines:
        return named
    if len(lines) > 1 and _json_value(lines[0]) is not None:
        return "jsonl"
    return "json" if lines[0] == "{" or lines[0].startswith("[") else named


def begins_like_table(head: list[str]) -> bool:
    """Whether a row of names stands above rows of as many cells, which differ from it."""
    csv.field_size_limit(LONGEST_CELL)
    lines = [f"{line}\n" for line in head if line.strip()]
    for separator in SEPARATORS:
        for at, line in enumerate(lines[:TITLE_LINES]):
            if separator not in line:
                continue
            quoting = csv.QUOTE_NONE if separator == "\t" and not line.startswith('"') else csv.QUOTE_MINIMAL
            header, *body = csv.reader(lines[at:], delimiter=separator, quoting=quoting)  # type: ignore[arg-type]
            if len(body) > min(at, 1) and _is_header(header, body):
                return True
    return False


def _is_header(header: list[str], body: list[list[str]]) -> bool:
    names = [cell.strip() for cell in (header if header[0] else header[1:])]  # pandas gives its index no name
    if not names or len(header) < 2 or not all(map(_is_name, names)):
        return False
    rows = [row for row in body if len(row) == len(header)]
    if len(rows) < int(NEARLY_ALL * len(body)) or not rows:
        return False
    columns = list(zip(*rows, strict=True))
    if any(name and name in column for name, column in zip(header, columns, strict=True)):
        return False
    words = re.split("[ _]", " ".join(names).casefold())
    has_usual_name = not _USUAL_NAMES.isdisjoint(words)
    if any(cell.startswith(" ") for cell in header):  # as after a comma in prose
        return has_usual_name and not any(" " in name for name in names)
    return has_usual_name or any(map(_holds_no_names, columns))


def _is_name(cell: str) -> bool:
    is_sentence = len(cell.split()) > MOST_WORDS_IN_NAME or cell.endswith(".")
    return bool(_NAME.fullmatch(cell)) and not is_sentence


def _holds_no_names(column: Sequence[str]) -> bool:
    """Such as numbers, dates or sentences."""
    return _are_most([not _is_name(cell.strip()) for cell in column if cell])


def _are_most(signs: list[bool]) -> bool:
    return 2 * sum(signs) > len(signs)


def is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _json_value(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
