"""The rows of a file with a word to a row, as cells, and which of them are a title or a header."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from firth.data.labelled.columns import Columns, name_key
from firth.data.labelled.usual_columns import WORD_ROWS
from firth.data.tables import SEPARATORS, is_table, table_rows

SAMPLE = 300  # rows
HEADER_WITHIN = 10  # rows
DOCUMENT_MARK = "-DOCSTART-"

_GAP = re.compile(r"[ \t]+")  # a word may be another kind of space
_SETTING_COMMENT = re.compile(r"# \S+ =")
_PROSE_COMMENT = re.compile(r"#+ \w+ .*[a-z]")


class WordRow(NamedTuple):
    line: int
    block: int  # rows with no blank line between them have the same number
    cells: list[str]

    def cell(self, column: int | None) -> str:
        if column is None or column >= len(self.cells):
            return ""
        return self.cells[column]


def read_rows(path: Path, lines: list[str]) -> list[WordRow]:
    """Comments and the marks between documents are left out."""
    separator = _table_separator(path, lines[:SAMPLE])
    if separator:
        numbered = table_rows(path, iter(lines), 1, separator, 2, ragged=True)
    else:
        numbered = ((number, _split(line)) for number, line in enumerate(lines, 1) if line.strip())
    rows = with_blocks([WordRow(line, 0, _trimmed(cells)) for line, cells in numbered])
    tags = {"#"} | {row.cells[-1] for row in rows if not row.cells[0].startswith("#")}
    return [row for row in rows if DOCUMENT_MARK not in row.cells and not _is_comment(row.cells, tags)]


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


def _table_separator(path: Path, lines: list[str]) -> str | None:
    """A file that is named as a table is read as one if most of its lines have the same separator."""
    if not is_table(path):
        return None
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
