"""A user's own terms, which the tokenizer keeps whole."""

import os
import re
from collections.abc import Iterable, Iterator

import regex

from firth.errors import InvalidValueError, brief, option
from firth.files import PathLike, as_path, read_lines

LETTER = r"[[\p{L}\p{M}\p{N}_]--\p{Han}]"
_INSIDE_WORD = regex.compile(rf"(?<={LETTER}'?){LETTER}|(?<={LETTER})'{LETTER}", regex.V1)

# jieba's dictionaries follow a term with a frequency, a part of speech, or both.
_TAG = r"(?:[a-z]|a[dgn]|d[fg]|m[gq]|n[grstxz]|nrt|nrfg|r[grz]|tg|u[dgjlvz]|v[dginq]|zg|eng)"
_JIEBA_COLUMNS = re.compile(rf"(?:\s+\d+)?(?:\s+{_TAG})?$")
_JIEBA_LINE = regex.compile(rf"(?:\p{{Han}}\s+(?:\d+|{_TAG})|\s\d+\s+{_TAG})$")


def read_terms(dictionary: PathLike | Iterable[str], encoding: str | None) -> list[str]:
    """The terms of a list, or of a file with one to a line."""
    if isinstance(dictionary, str | os.PathLike):
        lines = [line.strip() for line in read_lines(as_path(dictionary), encoding)]
        if any(map(_JIEBA_LINE.search, lines)):
            return [_JIEBA_COLUMNS.sub("", line, count=1) for line in lines]
        return lines
    terms = list(dictionary) if isinstance(dictionary, Iterable) else [dictionary]
    for term in terms:
        if not isinstance(term, str):
            raise InvalidValueError(f"{option('dictionary')} takes a file or a list of strings, not {brief(term)}.")
    return terms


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
