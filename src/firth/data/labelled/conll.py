"""CoNLL's columns: a word to a row, in a text file or a table. A blank row or a new number ends a sentence."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

from firth.base.errors import InvalidValueError, brief, option
from firth.base.files import content_suffix, fault, name_of
from firth.data.labelled import conll_rows
from firth.data.labelled.columns import KEYWORDS, Columns, name_key
from firth.data.labelled.conll_rows import SAMPLE, WordRow
from firth.data.labelled.records import LABEL, TEXT, Record
from firth.data.labelled.usual_columns import SENTENCE, WORD_NAMES, WORD_ROWS
from firth.data.tables import is_table

SUFFIXES = (".conll", ".conllu", ".bio", ".iob", ".bioes", ".bmes")
NEARLY_ALL = 0.9
UNIVERSAL_PLACES = {TEXT: 1, LABEL: 3}  # CoNLL-U's word and its universal part of speech
LAST_COLUMN = -1

_WORD = re.compile(r"(?!\[.)\S{0,20}|\w+:? \d+")  # or a sentence's number
_ENTITY_TAG = re.compile(r"(?i)o|[BIESMLU]-.+")


def recognizes(path: Path, lines: list[str], columns: Columns | None = None) -> bool:
    """Whether the file has a word to a row, and not a text. Labelled data needs less proof."""
    if content_suffix(path) in SUFFIXES:
        return True
    is_labelled = columns is not None and columns.labelled
    may_be_table = is_table(path) or (columns is not None and _asks_by_name(columns))
    if is_labelled and not may_be_table:
        return True

    try:
        rows = conll_rows.read_rows(path, lines[:SAMPLE])
    except InvalidValueError:  # the sample ends within a cell of several lines
        return False
    header = conll_rows.find_header(rows, columns) if columns else None
    if header and any(name_key(cell) in WORD_NAMES.split() for cell in header.cells):
        return True

    body = conll_rows.below_title(rows, header)
    width = conll_rows.usual_width(body)
    tags = [row.cells[-1] for row in body if _holds_single_words(row, width)]
    if len(tags) <= NEARLY_ALL * len(body):
        return False
    return header is not None or is_labelled or _look_like_tags(tags, only_entities=may_be_table)


def read(path: Path, lines: list[str], columns: Columns) -> Iterator[Record]:
    """A record for each sentence, whose values are lists."""
    rows = conll_rows.read_rows(path, lines)
    header = conll_rows.find_header(rows, columns)
    rows = conll_rows.below_title(rows, header)
    if content_suffix(path) == ".conllu":
        rows = [row for row in rows if row.cells[0].isdecimal()]  # other rows hold no word of their own
        places = dict(UNIVERSAL_PLACES)
    elif header:
        places = _places_by_name(path, header, columns)
    else:
        places = _places_by_content(rows[:SAMPLE])
    places |= _places_by_number(columns, has_header=header is not None)

    needed = _needed_width(places, columns)
    widest = max(len(header.cells) if header else conll_rows.usual_width(rows), needed)
    narrowest = widest
    if header and is_table(path):  # other columns may be empty, or filled beside a blank row
        rows = conll_rows.with_blocks([row for row in rows if row.cell(places[TEXT]) or row.cell(places.get(LABEL))])
        narrowest = needed
    for row in rows:
        if not narrowest <= len(row.cells) <= widest:
            cause = f"expected {widest} columns, a word and its tags"
            raise fault(path, row.line, f"{cause}, not {brief(lines[row.line - 1])}.")

    for sentence in _sentences(rows, places.get(SENTENCE)):
        values = {role: [row.cells[places[role]] for row in sentence] for role in columns.roles}
        yield Record(f"{name_of(path)}, line {sentence[0].line:,}", values)


def _asks_by_name(columns: Columns) -> bool:
    return any(not names[0].isdecimal() for names in columns.asked.values())


def _holds_single_words(row: WordRow, width: int) -> bool:
    return width > 1 and len(row.cells) == width and all(map(_WORD.fullmatch, row.cells))


def _look_like_tags(cells: list[str], only_entities: bool) -> bool:
    """Tags recur. Parts of speech have no small letters, but neither has a table's column of numbers."""

    def is_tag(cell: str) -> bool:
        if _ENTITY_TAG.fullmatch(cell):
            return True
        return not only_entities and not re.search("[a-z]", cell)

    tags = [cell for cell in cells if is_tag(cell)]
    return len(tags) > NEARLY_ALL * len(cells) and len(set(cells)) < len(cells) / 2


def _places_by_name(path: Path, header: WordRow, columns: Columns) -> dict[str, int]:
    places = replace(columns, layout=WORD_ROWS).by_name(name_of(path), header.cells)
    return {role: column for role, (column,) in places.items()}


def _places_by_content(rows: list[WordRow]) -> dict[str, int]:
    """A first column of numbers counts the words, or the sentences if its numbers repeat."""
    is_numbered = len(rows) > 1 and all(row.cells[0].isdecimal() and len(row.cells) > 2 for row in rows)
    if not is_numbered:
        return {TEXT: 0, LABEL: LAST_COLUMN}
    places = {TEXT: 1, LABEL: LAST_COLUMN}
    repeats = [below for above, below in pairwise(rows) if above.cells[0] == below.cells[0]]
    if len(repeats) >= len(rows) / 2:
        places[SENTENCE] = 0
    return places


def _places_by_number(columns: Columns, has_header: bool) -> dict[str, int]:
    """The columns that the user gave by number. That of the labels is remembered from training."""
    given = {LABEL: columns.remembered.get(LABEL, [""])} | columns.asked
    places = {}
    for role, (name, *_) in given.items():
        if name.isdecimal() and int(name) > 0:
            places[role] = int(name) - 1
        elif role in columns.asked and not has_header:
            raise InvalidValueError(f"These columns have no names. Set {option(KEYWORDS[role])} to a number from 1.")
    return places


def _needed_width(places: dict[str, int], columns: Columns) -> int:
    rightmost = max(places[role] for role in columns.roles)
    return max(rightmost + 1, 2 if columns.labelled else 1)


def _sentences(rows: list[WordRow], number_column: int | None) -> Iterator[list[WordRow]]:
    if number_column is not None:
        rows = _with_blocks_by_number(rows, number_column)
    for _, sentence in groupby(rows, key=lambda row: row.block):
        yield list(sentence)


def _with_blocks_by_number(rows: list[WordRow], number_column: int) -> list[WordRow]:
    """A sentence's number may stand on its first row only."""
    numbered = []
    block = 0
    current = ""
    for row in rows:
        number = row.cell(number_column)
        if number and number != current:
            current = number
            block += 1
        numbered.append(row._replace(block=block))
    return numbered
