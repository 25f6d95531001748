"""A user's own terms, which the tokenizer keeps whole."""

import csv
import os
import re
from collections.abc import Iterable, Iterator

import regex

from firth.base.errors import InvalidValueError, brief, option, warn
from firth.base.files import PathLike, as_path, read_lines
from firth.base.options import RULES
from firth.data.text.rules import LETTER

_INSIDE_WORD = regex.compile(rf"(?<={LETTER}'?){LETTER}|(?<={LETTER})'{LETTER}", regex.V1)

# jieba's dictionaries follow a term with a frequency, a part of speech, or both. Users make up tags of their own.
_TAG = r"(?:[a-z]|a[dgn]|d[fg]|m[gq]|n[grstxz]|nrt|nrfg|r[grz]|tg|u[dgjlvz]|v[dginq]|zg|eng)"
_OWN_TAG = r"[A-Za-z][A-Za-z0-9_-]*"
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE][-+]?\d+)?%?"
_SEPARATORS = "\t;|，,"  # the comma last, since it may be a decimal one
_COLUMN = re.compile(rf"{_NUMBER}|{_TAG}")
_SURE_COLUMNS = regex.compile(
    rf"(?P<term>.*\p{{Han}})\s+(?:{_NUMBER}(?:\s+\S+)?|{_TAG}|{_OWN_TAG}\s+{_NUMBER}(?:\s+{_TAG}\s+{_NUMBER})*)"
    rf"|(?P<term>.+?)\s+{_NUMBER}\s+{_TAG}"
)
_LIKELY_COLUMNS = regex.compile(
    rf"(?P<term>.+?)(?:\s+{_NUMBER}(?:\s+{_OWN_TAG})?|\s+{_TAG}|\t{_OWN_TAG}|(?<=\p{{Han}})\s+{_OWN_TAG})"
)
_COUNT_FIRST = re.compile(rf'"?\d+(?:\.\d+)?"?[\s{_SEPARATORS}]+"?(?P<term>.*?[^\d"].*?)"?')
_EMPTY_ROW = re.compile(rf'[-="\s]*[{_SEPARATORS}][-="\s{_SEPARATORS}]*')
_PLAIN_WORD = re.compile(r"[A-Za-z]+")

_VERSION_1_LINE = regex.compile(rf"(?:\p{{Han}}\s+(?:\d+|{_TAG})|\s\d+\s+{_TAG})$")
_VERSION_1_COLUMNS = re.compile(rf"(?:\s+\d+)?(?:\s+{_TAG})?$")


def read_terms(dictionary: PathLike | Iterable[str], encoding: str | None, rules: int = RULES) -> list[str]:
    """The terms of a list, or of a file with one to a line."""
    if isinstance(dictionary, str | os.PathLike):
        lines = [term for line in read_lines(as_path(dictionary), encoding) if (term := line.strip())]
        if not lines:
            warn(f"The {option('dictionary')} {dictionary} is empty.")
        return _without_columns(lines) if rules > 1 else _as_in_version_1(lines)
    terms = list(dictionary) if isinstance(dictionary, Iterable) else [dictionary]
    for term in terms:
        if not isinstance(term, str):
            raise InvalidValueError(f"{option('dictionary')} takes a file or a list of strings, not {brief(term)}.")
    return terms


def _without_columns(lines: list[str]) -> list[str]:
    lines = [line for line in lines if not _EMPTY_ROW.fullmatch(line)]
    after_counts = [found["term"] for found in map(_COUNT_FIRST.fullmatch, lines) if found]
    if len(after_counts) > len(lines) / 2:  # the whole lines stay too, for a list of terms such as 1,2-diol
        return [*lines, *_first_cells(after_counts)]
    return _first_cells(lines)


def _first_cells(lines: list[str]) -> list[str]:
    """`machine learning 30` and `Windows Server 2019` look alike. Among lines with columns, both readings are terms."""
    separator = _separator_of(lines)
    sure = [_before_sure_columns(line, separator) for line in lines]
    likely = [_LIKELY_COLUMNS.fullmatch(line) for line in lines]
    has_columns = any(sure) or all(likely)
    terms = []
    for line, term, found in zip(lines, sure, likely, strict=True):
        if term:
            terms.append(term)
            continue
        terms.append(line)
        if has_columns and found and not _is_whole_anyway(found["term"], line):
            terms.append(found["term"])
    return terms


def _is_whole_anyway(term: str, line: str) -> bool:
    """`Windows` needs no dictionary, so the number in `Windows 10` is a part of the term."""
    return bool(_PLAIN_WORD.fullmatch(term)) and not line[len(term) :].strip().isalpha()


def _separator_of(lines: list[str]) -> str | None:
    """That of most lines, which then also holds for a header and for a row whose count is not a number."""
    for separator in _SEPARATORS:
        rows = sum(_has_columns(line, separator) for line in lines if separator in line)
        if rows >= len(lines) / 2:
            return separator
    return None


def _has_columns(line: str, separator: str) -> bool:
    _, *others = _cells(line, separator)
    return (any(map(_COLUMN.fullmatch, others)) or not any(others)) and not re.fullmatch(_NUMBER, line)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator))]


def _before_sure_columns(line: str, usual_separator: str | None) -> str | None:
    for separator in _SEPARATORS:
        if separator in line and (separator == usual_separator or _has_columns(line, separator)):
            return _cells(line, separator)[0]
    found = _SURE_COLUMNS.fullmatch(line)
    return found and found["term"]


def _as_in_version_1(lines: list[str]) -> list[str]:
    """A run from that version's checkpoint must go on with the terms that it began with."""
    if any(map(_VERSION_1_LINE.search, lines)):
        return [_VERSION_1_COLUMNS.sub("", line, count=1) for line in lines]
    return lines


class TermFinder:
    def __init__(self, terms: Iterable[str]) -> None:
        from ahocorasick_rs import AhoCorasick

        self._automaton = AhoCorasick(terms)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """The leftmost, longest terms that neither overlap nor cut a word of an alphabet in two."""
        matches = self._automaton.find_matches_as_indexes(text, overlapping=True)
        position = 0
        for _, start, end in sorted(matches, key=lambda match: (match[1], -match[2])):
            if start >= position and not _INSIDE_WORD.match(text, start) and not _INSIDE_WORD.match(text, end):
                yield start, end
                position = end
