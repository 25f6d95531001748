"""A user's own terms, from a list or from a file whose lines may hold counts and tags too.

A line such as `小米 14` may be a whole term, or a term and its count. Where the file does not settle that, both
readings become terms: the wrong one seldom occurs in a text, and a lost term would go unnoticed.
"""

import csv
import os
import re
from collections.abc import Iterable
from pathlib import Path

import regex

from firth.base.errors import InvalidValueError, brief, option, warn
from firth.base.files import PathLike, as_path, content_suffix, read_lines
from firth.base.options import FIRST_RULES, RULES

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SEPARATORS = "\t;|，,"  # the comma comes last, since it may be a decimal one
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE][-+]?\d+)?%?"
_JIEBA_TAG = r"(?:[a-z]|a[dgn]|d[fg]|m[gq]|n[grstxz]|nrt|nrfg|r[grz]|tg|u[dgjlvz]|v[dginq]|zg|eng)"
_OWN_TAG = r"\p{L}[\w-]*"
_CAPITAL_TAG = r"[A-Z][A-Z_-]+"

_COUNT_OR_TAG = re.compile(rf"{_NUMBER}|{_JIEBA_TAG}")
_COMMA_IN_NUMBER = re.compile(r"[-+]?[\d.]+,\d[^\t;|，]*")  # 1,000 or 2,4,6-trinitrotoluene
_EMPTY_ROW = re.compile(rf'[-="\s]*[{_SEPARATORS}][-="\s{_SEPARATORS}]*')
_PLAIN_WORD = re.compile(r"[A-Za-z]+")

_JIEBA_LINE = re.compile(rf"(?P<term>.+?)\s+{_NUMBER}\s+{_JIEBA_TAG}")
_COUNT_FIRST = re.compile(rf'"?\d+(?:\.\d+)?"?[\s{_SEPARATORS}]+"?(?P<term>.*?[^\d"].*?)"?')
_CHINESE_THEN_SPACE = regex.compile(r"(?P<term>.*?\p{Han})\s+.+")
_ENDS_LIKE_COLUMNS = regex.compile(rf"(?P<term>.+?)\s+(?:{_NUMBER}(?:\s+{_OWN_TAG})?|{_JIEBA_TAG}|{_CAPITAL_TAG})")

_FIRST_RULES_LINE = regex.compile(rf"(?:\p{{Han}}\s+(?:\d+|{_JIEBA_TAG})|\s\d+\s+{_JIEBA_TAG})$")
_FIRST_RULES_COLUMNS = re.compile(rf"(?:\s+\d+)?(?:\s+{_JIEBA_TAG})?$")


def read_terms(dictionary: PathLike | Iterable[str], encoding: str | None, rules: int = RULES) -> list[str]:
    """The terms of a list, or of a file with one to a line."""
    if not isinstance(dictionary, str | os.PathLike):
        return _listed_terms(dictionary)
    path = as_path(dictionary)
    if rules > FIRST_RULES and content_suffix(path) in _JSON_SUFFIXES:
        return _terms_of_json(path, encoding)
    stripped = map(str.strip, read_lines(path, encoding))
    lines = list(filter(None, stripped))
    if not lines:
        warn(f"The {option('dictionary')} {dictionary} is empty.")
    if rules == FIRST_RULES:
        return _terms_by_first_rules(lines)
    return _terms_of_file(lines)


def _listed_terms(dictionary: Iterable[str]) -> list[str]:
    terms = list(dictionary) if isinstance(dictionary, Iterable) else [dictionary]
    for term in terms:
        if not isinstance(term, str):
            raise InvalidValueError(f"{option('dictionary')} takes a file or a list of strings, not {brief(term)}.")
    return terms


def _terms_of_json(path: Path, encoding: str | None) -> list[str]:
    """Strings, or records as `firth terms --json` prints them."""
    from firth.data.records import json_items, json_unit, open_input  # a query need not wait for it

    file = open_input(path, encoding=encoding)
    terms = []
    for number, item in json_items(file, ["term"]):
        term = item.get("term") if isinstance(item, dict) else item
        if not isinstance(term, str):
            cure = f'A {option("dictionary")} in JSON holds strings, or records such as {{"term": "new york"}}.'
            raise InvalidValueError(f"{file.name}, {json_unit(file)} {number:,}: {brief(item)} is no term. {cure}")
        terms.append(term)
    return terms


def _terms_by_first_rules(lines: list[str]) -> list[str]:
    """A run that resumes under those rules must have the terms that it began with."""
    if any(map(_FIRST_RULES_LINE.search, lines)):
        return [_FIRST_RULES_COLUMNS.sub("", line, count=1) for line in lines]
    return lines


def _terms_of_file(lines: list[str]) -> list[str]:
    lines = [line for line in lines if not _EMPTY_ROW.fullmatch(line)]
    after_counts = [found["term"] for found in map(_COUNT_FIRST.fullmatch, lines) if found]
    if len(after_counts) > len(lines) / 2:  # the whole lines stay too, for a list of terms such as 1,2-diol
        return [*lines, *_terms_before_columns(after_counts)]
    return _terms_before_columns(lines)


def _terms_before_columns(lines: list[str]) -> list[str]:
    separator = _usual_separator(lines)
    certain = []
    doubtful = []
    for line in lines:
        term = _before_certain_columns(line, separator)
        if term:
            certain.append(term)
        else:
            doubtful.append(line)

    likely = list(filter(None, map(_before_likely_columns, doubtful)))
    # `machine learning 30` looks like `Windows Server 2019`, so the rest of the file must speak for columns.
    possible = list(filter(None, map(_ENDS_LIKE_COLUMNS.fullmatch, doubtful)))
    if certain or likely or len(possible) == len(doubtful):
        likely += [found["term"] for found in possible if not _is_name_and_number(found["term"], found[0])]
    return [*certain, *doubtful, *likely]


def _before_certain_columns(line: str, usual_separator: str | None) -> str | None:
    for separator in _SEPARATORS:
        if separator in line and (separator == usual_separator or _has_columns(line, separator)):
            return _cells(line, separator)[0]
    found = _JIEBA_LINE.fullmatch(line)
    return found["term"] if found else None


def _before_likely_columns(line: str) -> str | None:
    """What stands before a tag of the user's own, or before the first space after Chinese."""
    for separator in _SEPARATORS:
        if separator in line:
            term, *others = _cells(line, separator)
            if any(cell[:1].isalpha() for cell in others):
                return term
    found = _CHINESE_THEN_SPACE.fullmatch(line)
    return found["term"] if found else None


def _is_name_and_number(term: str, line: str) -> bool:
    """`Windows` needs no dictionary, so the number in `Windows 10` is a part of the term."""
    rest = line.removeprefix(term).strip()
    return bool(_PLAIN_WORD.fullmatch(term)) and not rest.isalpha()


def _usual_separator(lines: list[str]) -> str | None:
    """That of most lines, which then also holds for a header and for a row whose count is not a number."""
    for separator in _SEPARATORS:
        rows = [line for line in lines if separator in line and _has_columns(line, separator)]
        if len(rows) >= len(lines) / 2:
            return separator
    return None


def _has_columns(line: str, separator: str) -> bool:
    if _COMMA_IN_NUMBER.fullmatch(line):
        return False
    others = _cells(line, separator)[1:]
    return any(map(_COUNT_OR_TAG.fullmatch, others)) or not any(others)


def _cells(line: str, separator: str) -> list[str]:
    (row,) = csv.reader([line[: csv.field_size_limit()]], delimiter=separator)
    return [cell.strip() for cell in row]
