"""The rows of a file with a word to a row, as cells, and which of them are a title or a header."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from firth.data.labelled.columns import Columns, name_key
from firth.data.labelled.records import LABEL, TEXT
from firth.data.labelled.usual_columns import WORD_ROWS
from firth.data.records import SEPARATORS, Grid, HeaderReading, InputFile

SAMPLE = 300  # rows
HEADER_WITHIN = 10  # rows
NUMBERED_SHARE = 0.75
DOCUMENT_MARK = "-DOCSTART-"

_GAP = re.compile(r"[ \t]+")  # a word may be another kind of space
_SETTING_COMMENT = re.compile(r"# \S+ =")
_PROSE_COMMENT = re.compile(r"#+ \w+ .*[a-z]")
ENTITY_TAG = re.compile(r"(?i)o|[BIESMLU]-.+")


class WordRow(NamedTuple):
    line: int
    block: int  # rows with no blank line between them have the same number
    cells: list[str]

    def cell(self, column: int | None) -> str:
        if column is None or column >= len(self.cells):
            return ""
        return self.cells[column]


def read_rows(file: InputFile, grid: Grid | None) -> list[WordRow]:
    separator = _table_separator(file, grid)
    if grid and separator:
        return _word_rows(grid.rows(HeaderReading(0, separator, []), width=2, ragged=True))
    return _rows_of_lines(list(file.lines()))


def first_rows(file: InputFile, grid: Grid | None) -> list[WordRow]:
    """Uses nothing up, so a pipe can still be read in another way."""
    separator = _table_separator(file, grid)
    if not grid or not separator:
        return _rows_of_lines(file.head(SAMPLE))
    rows = [(reading.at + 1, reading.cells) for reading in grid.readings if reading.separator == separator]
    return _word_rows((line, _parted_after_quote(cells)) for line, cells in rows)


def _parted_after_quote(cells: list[str]) -> list[str]:
    """In TSV the word `"` may stand as it is, and then it has opened a cell that took in the rest of its line."""
    *others, last = cells
    return [*others, '"', *last[1:].split("\t")] if last.startswith("\t") else cells


def _rows_of_lines(lines: list[str]) -> list[WordRow]:
    return _with_whole_tags(_word_rows(enumerate(map(_split, lines), 1)), lines)


def _word_rows(numbered: Iterable[tuple[int, list[str]]]) -> list[WordRow]:
    """Comments and the marks between documents are left out."""
    rows = with_blocks([WordRow(line, 0, _trimmed(cells)) for line, cells in numbered if any(map(str.strip, cells))])
    rows = [row for row in rows if DOCUMENT_MARK not in row.cells]
    plain_rows = [row for row in rows if not row.cells[0].startswith("#")]
    if are_numbered(plain_rows):  # then no word comes first, but the numbers' header may be `#`
        return [row for row in rows if not row.cells[0].startswith("#") or _is_header_of_numbers(row, rows[0])]
    tags = {"#"} | {row.cells[-1] for row in plain_rows}
    return [row for row in rows if not _is_comment(row.cells, tags)]


def are_numbered(rows: list[WordRow]) -> bool:
    """A header or a title may stand above the numbers, and a slip among them must not make them the words."""
    sample = rows[:SAMPLE]
    numbered = [row for row in sample if row.cells[0].isdecimal() and len(row.cells) > 2]
    return len(numbered) > max(1, NUMBERED_SHARE * len(sample))


def _is_header_of_numbers(row: WordRow, first: WordRow) -> bool:
    keys = set(map(name_key, row.cells))
    return row is first and all(keys.intersection(WORD_ROWS.usual_names[role]) for role in (TEXT, LABEL))


def _with_whole_tags(rows: list[WordRow], lines: list[str]) -> list[WordRow]:
    """An entity's type may hold a space, even where spaces part the columns: `Mara B-First Name`."""
    width = usual_width([row for row in rows if ENTITY_TAG.fullmatch(row.cells[-1])])
    if width < 2:
        return rows
    whole = []
    for row in rows:
        first, *others = row.cells[width - 1 :] or [""]
        is_cut_tag = others and len(first) > 1 and ENTITY_TAG.fullmatch(first) and "\t" not in lines[row.line - 1]
        if is_cut_tag and not ENTITY_TAG.fullmatch(others[-1]):
            whole.append(row._replace(cells=[*row.cells[: width - 1], " ".join([first, *others])]))
        else:
            whole.append(row)
    return whole


def with_blocks(rows: list[WordRow]) -> list[WordRow]:
    """A row's line less its index stays the same until a line is skipped."""
    return [row._replace(block=row.line - index) for index, row in enumerate(rows)]


def usual_width(rows: list[WordRow]) -> int:
    widths = Counter(len(row.cells) for row in rows[:SAMPLE])
    return max(widths, key=lambda width: widths[width], default=0)


def find_header(rows: list[WordRow], columns: Columns) -> WordRow | None:
    """A header has two known names at least."""
    known = replace(columns, layout=WORD_ROWS).known_names
    for row in rows[:HEADER_WITHIN]:
        if len(known.intersection(map(name_key, row.cells))) > 1:
            return row
    return None


def below_title(rows: list[WordRow], header: WordRow | None) -> list[WordRow]:
    """Without a header, a title has another width than the words' rows, and a blank row below it."""
    if header:
        return rows[rows.index(header) + 1 :]
    width = usual_width(rows)
    for first in rows[:HEADER_WITHIN]:
        if len(first.cells) == width:
            return [row for row in rows if row.block >= first.block]
    return rows


def _table_separator(file: InputFile, grid: Grid | None) -> str | None:
    """A file that is named as a table is read as one if most of its lines have the same separator."""
    if not grid or not grid.readings:
        return None
    if file.format == "excel":
        return grid.readings[0].separator
    lines = file.head(SAMPLE)
    counts = {mark: len([line for line in lines if mark in line]) for mark in SEPARATORS}
    commonest = max(counts, key=lambda mark: counts[mark])
    filled = [line for line in lines if line.strip()]
    return commonest if counts[commonest] > len(filled) / 2 else None


def _split(line: str) -> list[str]:
    return line.split("\t") if "\t" in line else _GAP.split(line.strip(" "))


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip(" ") for cell in cells]
    while not cells[-1]:
        cells.pop()
    return cells


def _is_comment(cells: list[str], tags: set[str]) -> bool:
    """The row of the word `#` is no comment, and it ends in a tag."""
    line = " ".join(cells)
    if _SETTING_COMMENT.match(line):
        return True
    return bool(_PROSE_COMMENT.match(line)) and cells[-1] not in tags
