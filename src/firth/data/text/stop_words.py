"""A user's stop words, from a list or from a file as such lists are published and typed."""

import ast
import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from firth.base.errors import InvalidValueError, MissingFileError, brief, option, warn
from firth.base.files import PathLike, as_path, content_suffix, fault, read_lines
from firth.data.text.vocabulary import Word, as_words

StopWords = PathLike | Iterable[Word]

MOST_WORDS_IN_ENTRY = 3  # on average. A file with more has only spaces between its entries
FEWEST_ROWS = 3  # of a table

_COMMENT = re.compile(r"^(?:#|//|\|).+|\s(?:#+|//)(?:[\s\w].*)?$")
_SNOWBALL_COMMENT = re.compile(r"\s\|.*")
_SEPARATOR = re.compile(r"[,;|\t，、；]")
_QUOTED = re.compile(r"""(["'])(.+)\1""")
_NUMBER = re.compile(r"[-+\d.eE%]*\d%?|")
_HEADER = re.compile(r"(?:stop[ _-]?)?words?|terms?|tokens?|停用[词詞]表?", re.IGNORECASE)


def read_stop_words(stop_words: StopWords, encoding: str | None) -> list[str]:
    """The entries as they are written."""
    if not isinstance(stop_words, str | os.PathLike):
        return _listed(stop_words)
    path = as_path(stop_words)
    try:
        lines = [line.strip() for line in read_lines(path, encoding)]
    except MissingFileError:
        cure = f"{option('stop_words')} takes a file of words, or a list in Python. firth has no lists of its own."
        raise MissingFileError(f"{path}: no such file. {cure}") from None
    entries = _bracketed(path, "\n".join(lines).strip())
    if entries is None:
        entries = _separated(lines)
    if not entries:
        warn(f"The {option('stop_words')} file {path} holds no word.")
    return entries


def _listed(words: Iterable[Word]) -> list[str]:
    with suppress(InvalidValueError):
        return as_words(words)
    raise InvalidValueError(f"{option('stop_words')} takes a file or a list of words, not {brief(words)}.")


def _bracketed(path: Path, text: str) -> list[str] | None:
    """The words of a JSON array, or of a list or set as Python prints it. None for any other text."""
    value = _literal(text) if text.startswith(("[", "{")) else None
    if value is None and content_suffix(path) != ".json":
        return None
    if isinstance(value, list | set) and all(type(word) in (str, int) for word in value):
        return as_words(value)
    raise fault(path, None, "this is not one list of words. Save the stop words as a JSON array, or one to a line.")


def _literal(text: str) -> object:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None


def _separated(lines: list[str]) -> list[str]:
    rows = [_cells(line) for line in map(_without_comment, lines) if line]
    if len(rows) > 1 and any(map(_HEADER.fullmatch, rows[0])) and len(rows[0]) <= len(rows[1]):
        rows = rows[1:]
    entries = list(filter(None, _column_of_words(rows) or [cell for row in rows for cell in row]))
    words = " ".join(entries).split()
    are_spaced = len(entries) == 1 or len(words) > MOST_WORDS_IN_ENTRY * len(entries)
    return words if are_spaced else entries


def _without_comment(line: str) -> str:
    if line.count("|") == 1:  # several stand between words
        line = _SNOWBALL_COMMENT.sub("", line)
    return _COMMENT.sub("", line).strip()


def _cells(line: str) -> list[str]:
    cells = [_unquoted(cell.strip()) for cell in _SEPARATOR.split(line)]
    return cells if any(cells) else [line]  # lists hold punctuation too


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[2] if quoted else cell


def _column_of_words(rows: list[list[str]]) -> Sequence[str] | None:
    """That of a table whose other columns hold numbers, or a few labels such as the word's source."""
    widest = max(map(len, rows), default=0)
    full_rows = [row for row in rows if len(row) == widest]
    if len(full_rows) < max(FEWEST_ROWS, len(rows) / 2):
        return None
    places = [place for place, cells in enumerate(zip(*full_rows, strict=True)) if _are_words(cells)]
    if len(places) != 1:
        return None
    (place,) = places
    return [row[place] for row in rows if place < len(row)]


def _are_words(cells: Sequence[str]) -> bool:
    distinct = {cell for cell in cells if not _NUMBER.fullmatch(cell)}
    return len(distinct) > len(cells) / 2
