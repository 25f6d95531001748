"""CoNLL's columns: a word to a row, in a text file or a table. A blank row or a new number ends a sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from firth.base.errors import InvalidValueError, brief, option
from firth.base.files import content_suffix, fault, name_of
from firth.data.labelled.columns import KEYWORDS, Columns, key
from firth.data.labelled.records import LABEL, TEXT, Record
from firth.data.labelled.usual_columns import SENTENCE, WORD_NAMES, WORD_ROWS
from firth.data.tables import SEPARATORS, is_table, table_rows

SUFFIXES = (".conll", ".conllu", ".bio", ".iob", ".bioes", ".bmes")
SAMPLE, TITLE_ROWS = 300, 10  # rows
NEARLY_ALL = 0.9
_GAP = re.compile(r"[ \t]+")  # a word may be another kind of space
_WORD = re.compile(r"(?!\[.)\S{0,20}|\w+:? \d+")  # or a sentence's number
_ENTITY_TAG = re.compile(r"(?i)o|[BIESMLU]-.+")


class Row(NamedTuple):
    line: int
    block: int  # of rows with no blank one between them
    cells: list[str]

    def cell(self, place: int | None) -> str:
        return "" if place is None or place >= len(self.cells) else self.cells[place]


def recognizes(path: Path, lines: list[str], columns: Columns | None = None) -> bool:
    """As against a text to a line or to a row. Labelled data needs less proof."""
    if content_suffix(path) in SUFFIXES:
        return True
    is_named = is_table(path) or bool(columns and not all(x.isdecimal() for x, *_ in columns.asked.values()))
    if columns and columns.labelled and not is_named:
        return True
    try:
        rows = _rows(path, lines[:SAMPLE])
    except InvalidValueError:  # the sample ends within a cell of several lines
        return False
    body = _below_title(rows, header := _header(rows, columns) if columns else None)
    if header and set(WORD_NAMES.split()) & set(map(key, header.cells)):
        return True
    width = _usual_width(body)
    tags = [row.cells[-1] for row in body if len(row.cells) == width > 1 and all(map(_WORD.fullmatch, row.cells))]
    if len(tags) <= NEARLY_ALL * len(body):
        return False
    if header or (columns and columns.labelled):
        return True
    known = [tag for tag in tags if _ENTITY_TAG.fullmatch(tag) or not (is_named or re.search("[a-z]", tag))]
    return len(known) > NEARLY_ALL * len(tags) and len(set(tags)) < len(tags) / 2


def read(path: Path, lines: list[str], columns: Columns) -> Iterator[Record]:
    rows = _rows(path, lines)
    rows = _below_title(rows, header := _header(rows, columns))
    if is_universal := content_suffix(path) == ".conllu":
        rows = [row for row in rows if row.cells[0].isdecimal()]
    places = {TEXT: 1, LABEL: 3} if is_universal else _places(path, header, rows[:SAMPLE], columns)
    places |= _numbered_places(columns, bool(header))
    least = max(columns.labelled + 1, *(places[role] + 1 for role in columns.roles))
    width = max(len(header.cells) if header else _usual_width(rows), least)
    if header and is_table(path):  # other columns may be empty, or filled beside a blank row
        rows = _with_blocks([row for row in rows if row.cell(places[TEXT]) or row.cell(places.get(LABEL))])
    for row in rows:
        if not (least if header and is_table(path) else width) <= len(row.cells) <= width:
            cause = f"expected {width} columns, a word and its tags"
            raise fault(path, row.line, f"{cause}, not {brief(lines[row.line - 1])}.")
    for sentence in _sentences(rows, places.get(SENTENCE)):
        values = {role: [row.cells[places[role]] for row in sentence] for role in columns.roles}
        yield Record(f"{name_of(path)}, line {sentence[0].line:,}", values)


def _sentences(rows: list[Row], number_column: int | None) -> Iterator[list[Row]]:
    """A sentence's number may stand on its first row only."""
    given = [row.cell(number_column) for row in rows]
    numbers: Iterator[str] = accumulate(given, lambda above, own: own or above)
    marks: Sequence[object] = [row.block for row in rows] if number_column is None else list(numbers)
    for _, marked in groupby(zip(marks, rows, strict=True), itemgetter(0)):
        yield [row for _, row in marked]


def _with_blocks(rows: list[Row]) -> list[Row]:
    return [row._replace(block=row.line - count) for count, row in enumerate(rows)]


def _rows(path: Path, lines: list[str]) -> list[Row]:
    """Without comments and the marks between documents."""
    counts = {mark: sum(mark in line for line in lines[:SAMPLE]) for mark in SEPARATORS}
    separator = max(counts, key=counts.__getitem__)
    if is_table(path) and 2 * counts[separator] > sum(bool(line.strip()) for line in lines[:SAMPLE]):
        numbered = table_rows(path, iter(lines), 1, separator, 2, ragged=True)
    else:
        numbered = ((number, _cells(line)) for number, line in enumerate(lines, 1) if line.strip())
    rows = _with_blocks([Row(line, 0, _trimmed(cells)) for line, cells in numbered])
    tags = {"#"} | {row.cells[-1] for row in rows if not row.cells[0].startswith("#")}
    return [row for row in rows if "-DOCSTART-" not in row.cells and not _is_comment(row.cells, tags)]


def _cells(line: str) -> list[str]:
    return line.split("\t") if "\t" in line else _GAP.split(line.strip(" "))


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip(" ") for cell in cells]
    while not cells[-1]:
        cells.pop()
    return cells


def _is_comment(cells: list[str], tags: set[str]) -> bool:
    """As against the word `#`, whose last column is a tag."""
    line = " ".join(cells)
    return bool(re.match(r"# \S+ =", line) or (re.match(r"#+ \w+ .*[a-z]", line) and cells[-1] not in tags))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows[:SAMPLE])
    return max(widths, key=widths.__getitem__, default=0)


def _header(rows: list[Row], columns: Columns) -> Row | None:
    known = replace(columns, layout=WORD_ROWS).known_names
    return next((row for row in rows[:TITLE_ROWS] if len(known & set(map(key, row.cells))) > 1), None)


def _below_title(rows: list[Row], header: Row | None) -> list[Row]:
    """Without a header, a title has another width than the words' rows, and a blank row below it."""
    if header:
        return rows[rows.index(header) + 1 :]
    width = _usual_width(rows)
    first = next((row for row in rows[:TITLE_ROWS] if len(row.cells) == width), None)
    return [row for row in rows if not first or row.block >= first.block]


def _places(path: Path, header: Row | None, rows: list[Row], columns: Columns) -> dict[str, int]:
    """Without a header, a first column of numbers counts the words or the sentences."""
    if header:
        named = replace(columns, layout=WORD_ROWS).by_name(name_of(path), header.cells)
        return {role: place for role, (place,) in named.items()}
    if len(rows) < 2 or not all(row.cells[0].isdecimal() and len(row.cells) > 2 for row in rows):
        return {TEXT: 0, LABEL: -1}
    repeats = sum(above.cells[0] == below.cells[0] for above, below in pairwise(rows))
    return {TEXT: 1, LABEL: -1} | ({SENTENCE: 0} if 2 * repeats >= len(rows) else {})


def _numbered_places(columns: Columns, has_header: bool) -> dict[str, int]:
    """Those that the user gave by number, now or in training."""
    places = {}
    for role, (name, *_) in ({LABEL: columns.remembered.get(LABEL, [""])} | columns.asked).items():
        if name.isdecimal() and int(name):
            places[role] = int(name) - 1
        elif role in columns.asked and not has_header:
            raise InvalidValueError(f"These columns have no names. Set {option(KEYWORDS[role])} to a number from 1.")
    return places
