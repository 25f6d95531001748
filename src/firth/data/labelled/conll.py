"""CoNLL's columns: a word to a row, in a text file or a table. A blank row or a new number ends a sentence."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

from firth.base.errors import InvalidValueError, brief, option
from firth.data.labelled import conll_rows
from firth.data.labelled.columns import KEYWORDS, Columns, name_key
from firth.data.labelled.conll_rows import ENTITY_TAG, SAMPLE, WordRow
from firth.data.labelled.entities import OUTSIDE
from firth.data.labelled.exports import conllu
from firth.data.labelled.records import ID, LABEL, TEXT, Record
from firth.data.labelled.tag_notations import usual_spellings
from firth.data.labelled.usual_columns import SENTENCE, WORD_NAMES, WORD_ROWS
from firth.data.records import Grid, InputFile

NEARLY_ALL = 0.9
LAST_COLUMN = -1

_WORD = re.compile(r"(?!\[.)\S{0,20}|\w+:? \d+")  # or a sentence's number
_SURE_TAG = re.compile(r"O|[BIESMLU][-_][A-Z]{2}.*|[BI]-.+")  # unlike `e-mail` or `U-turn`
_BRAT_ROW = re.compile(r"T\d+\t\S+ \d+ \d+(;\d+ \d+)*\t.*")


def recognizes(file: InputFile, grid: Grid | None, columns: Columns | None = None) -> bool:
    """Whether the file has a word to a row, and not a text. Labelled data needs less proof.

    `grid` is given for a file that is named as a table.
    """
    if file.format == "conll" or conllu.recognizes(file):
        return True
    is_labelled = columns is not None and columns.labelled
    may_be_table = grid is not None or (columns is not None and _asks_by_name(columns))
    if is_labelled and not may_be_table:
        return True

    rows = conll_rows.first_rows(file, grid)
    header = conll_rows.find_header(rows, columns) if columns else None
    if columns and not may_be_table:
        return _end_in_tags(conll_rows.below_title(rows, header), columns.known_labels)
    if header and any(name_key(cell) in WORD_NAMES.split() for cell in header.cells):
        return True

    body = conll_rows.below_title(rows, header)
    width = conll_rows.usual_width(body)
    tags = [row.cells[-1] for row in body if _holds_single_words(row, width)]
    if len(tags) <= NEARLY_ALL * len(body):
        return False
    return header is not None or is_labelled or _look_like_tags(tags, only_entities=may_be_table)


def read(file: InputFile, grid: Grid | None, columns: Columns) -> Iterator[Record]:
    """A record for each sentence, whose values are lists."""
    if conllu.recognizes(file):
        return conllu.read(file, columns)
    return _read_columns(file, grid, columns)


def _read_columns(file: InputFile, grid: Grid | None, columns: Columns) -> Iterator[Record]:
    if file.format != "excel" and any(map(_BRAT_ROW.fullmatch, file.head())):
        cure = "Convert it and its text to CoNLL's columns, or to JSON Lines with spans."
        raise file.fault(None, f"this is a file of brat's annotations, which lacks their text. {cure}")
    rows = conll_rows.read_rows(file, grid)
    header = conll_rows.find_header(rows, columns)
    rows = conll_rows.below_title(rows, header)
    places = _places_by_name(file.name, header, columns) if header else _places_by_content(rows)
    places |= _places_by_number(columns, has_header=header is not None)

    def place(number: int) -> str:
        return grid.place(number) if grid else f"{file.name}, line {number:,}"

    needed = _needed_width(places, columns)
    widest = max(len(header.cells) if header else conll_rows.usual_width(rows), needed)
    narrowest = widest
    if header and grid:  # other columns may be empty, or filled beside a blank row
        rows = conll_rows.with_blocks([row for row in rows if row.cell(places[TEXT]) or row.cell(places.get(LABEL))])
        narrowest = needed
    for row in rows:
        if not narrowest <= len(row.cells) <= widest:
            cause = f"expected {widest} columns, a word and its tags"
            raise InvalidValueError(f"{place(row.line)}: {cause}, not {brief(' '.join(row.cells))}.")

    label_column = header.cell(places.get(LABEL)) if header else ""
    for sentence in _sentences(rows, places.get(SENTENCE)):
        values: dict[str, Any] = {role: [row.cells[places[role]] for row in sentence] for role in columns.roles}
        if ID in places:
            values[ID] = sentence[0].cell(places[ID])
        yield Record(place(sentence[0].line), values, label_column)


def _asks_by_name(columns: Columns) -> bool:
    return any(not names[0].isdecimal() for names in columns.asked_columns.values())


def _end_in_tags(rows: list[WordRow], known_tags: Collection[str]) -> bool:
    """The proof that a file which may be prose is none: rows of one width, whose last cells are tags that recur."""
    width = conll_rows.usual_width(rows)
    ends = [row.cells[-1] for row in rows if width > 1 and len(row.cells) == width]
    spellings = usual_spellings(Counter(ends), known_tags=())
    tags = [end for end in ends if end in known_tags or end in spellings or _SURE_TAG.fullmatch(end)]
    has_letters = any(map(str.isalpha, "".join(tags)))  # a full stop is a tag too
    return has_letters and len(tags) > NEARLY_ALL * len(rows) and len(set(tags)) < len(tags)


def _holds_single_words(row: WordRow, width: int) -> bool:
    return width > 1 and len(row.cells) == width and all(map(_WORD.fullmatch, row.cells))


def _look_like_tags(cells: list[str], only_entities: bool) -> bool:
    """Tags recur. Parts of speech have no small letters, but neither has a table's column of numbers."""

    def is_tag(cell: str) -> bool:
        if ENTITY_TAG.fullmatch(cell):
            return True
        return not only_entities and not re.search("[a-z]", cell)

    tags = [cell for cell in cells if is_tag(cell)]
    return len(tags) > NEARLY_ALL * len(cells) and len(set(cells)) < len(cells) / 2


def _places_by_name(source: str, header: WordRow, columns: Columns) -> dict[str, int]:
    places = replace(columns, layout=WORD_ROWS).by_name(source, header.cells)
    return {role: column for role, (column,) in places.items()}


def _places_by_content(rows: list[WordRow]) -> dict[str, int]:
    """A first column of numbers counts the words, or the sentences if its numbers repeat."""
    sample = rows[:SAMPLE]
    if not conll_rows.are_numbered(rows):
        return {TEXT: 0, LABEL: LAST_COLUMN}
    places = {TEXT: 1, LABEL: LAST_COLUMN - 1 if _end_in_nested_entities(rows) else LAST_COLUMN}
    repeats = [below for above, below in pairwise(sample) if above.cells[0] == below.cells[0]]
    if len(repeats) >= len(sample) / 2:
        places[SENTENCE] = 0
    return places


def _end_in_nested_entities(rows: list[WordRow]) -> bool:
    """As in GermEval, where the last column has only the few entities that lie within those of the one before."""
    if not all(len(row.cells) > 3 and all(map(ENTITY_TAG.fullmatch, row.cells[-2:])) for row in rows):
        return False
    outer = [row.cells[-2] for row in rows if row.cells[-2] != OUTSIDE]
    inner = [row.cells[-1] for row in rows if row.cells[-1] != OUTSIDE]
    share_types = not inner or not {tag[2:] for tag in inner}.isdisjoint(tag[2:] for tag in outer)
    return share_types and len(inner) < len(outer) / 2


def _places_by_number(columns: Columns, has_header: bool) -> dict[str, int]:
    """The columns that the user gave by number. That of the labels is remembered from training."""
    given = {LABEL: columns.remembered.get(LABEL, [""])} | columns.asked_columns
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
