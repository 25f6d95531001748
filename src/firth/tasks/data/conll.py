"""CoNLL's columns: a word to a line, and a blank line after each sentence."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from firth.errors import InvalidValueError, brief, option
from firth.files import content_suffix, fault, name_of
from firth.tasks.data.columns import KEYWORDS, Columns
from firth.tasks.data.records import LABEL, TEXT, Record

SUFFIXES = (".conll", ".conllu", ".bio", ".iob", ".bioes", ".bmes")
_GAP = re.compile(r"[ \t]+")  # a word may be another kind of space


def recognizes(path: Path, lines: list[str]) -> bool:
    """As against a text to a line."""
    rows = [line.split() for line in lines[:300] if line.strip()]
    is_even = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1
    is_tagged = is_even and all(re.fullmatch(r"[^a-z]+|[BIESMLU]-.+", row[-1], re.ASCII) for row in rows)
    return content_suffix(path) in SUFFIXES or (is_tagged and len({row[-1] for row in rows}) < len(rows) / 2)


def read(path: Path, lines: list[str], columns: Columns) -> Iterator[Record]:
    is_universal = content_suffix(path) == ".conllu"
    places = {TEXT: 1, LABEL: 3} if is_universal else {TEXT: 0, LABEL: -1}
    for role, (name, *_) in columns.asked.items():
        if not (name.isdecimal() and int(name)):
            raise InvalidValueError(f"CoNLL's columns have no names. Set {option(KEYWORDS[role])} to a number from 1.")
        places[role] = int(name) - 1
    if (kept := columns.remembered.get(LABEL, [""])[0]).isdecimal() and LABEL not in columns.asked:
        places[LABEL] = int(kept) - 1
    least, width = max(columns.labelled + 1, *(places[role] + 1 for role in columns.roles)), None
    for is_filled, numbered in groupby(enumerate(lines, 1), lambda pair: bool(pair[1].strip())):
        rows = [(number, _cells(line)) for number, line in numbered if is_filled]
        rows = [(number, cells) for number, cells in rows if _is_word(cells, is_universal)]
        for number, cells in rows:
            if len(cells) != (width := width or max(len(cells), least)):
                raise fault(
                    path, number, f"expected {width} columns, a word and its tags, not {brief(lines[number - 1])}."
                )
        if rows:
            values = {role: [cells[places[role]] for _, cells in rows] for role in columns.roles}
            yield Record(f"{name_of(path)}, line {rows[0][0]:,}", values)


def _cells(line: str) -> list[str]:
    return [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")] if "\t" in line else _GAP.split(line.strip(" "))


def _is_word(cells: list[str], is_universal: bool) -> bool:
    is_comment = len(cells) > 2 and cells[0] == "#" and cells[2] == "="
    return cells[0].isdecimal() if is_universal else not (is_comment or re.match(r"-DOCSTART-|# \w+ =", cells[0]))
