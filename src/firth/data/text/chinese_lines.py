"""The words of much Chinese at once.

A regular expression that finds each run of Han characters takes longer than jieba does, and holds the GIL. Here array
operations find the runs that stand alone, and only the other parts go the usual way.
"""

from collections.abc import Callable
from functools import cache
from itertools import chain

import numpy as np
import regex

from firth.base.arrays import Bytes, Flags
from firth.data.text.chinese import simplify
from firth.data.text.code_points import CodePoints, as_codes, as_text
from firth.data.text.rules import LETTER

_UNKNOWN, _SEPARATOR, _JOINER, _HAN, _DIGIT, _LETTER = range(6)
_KINDS = regex.compile(rf"(['.,\u200c\u200d])|(\p{{Han}})|([0-9])|({LETTER})", regex.V1)  # from `_JOINER` on
_PART = "|"  # stands in for a part that goes the usual way
_CODE_POINTS = 0x110000


def spaced_lines(text: str, space_words: Callable[[str], str]) -> str:
    """The words and newlines that `space_words` finds in a normalized text, with spaces between them."""
    codes = as_codes(f" {text} ")
    kinds = _kinds_of(codes)
    in_part = _is_in_part(codes, kinds)
    ends_part = in_part & ~np.roll(in_part, -1)

    runs = np.where((kinds == _HAN) | (codes == ord("\n")), codes, ord(" "))
    runs[ends_part] = ord(_PART)
    spaced_runs = _segmented(runs[~in_part | ends_part])
    if spaced_runs is None:
        return space_words(text)
    if not in_part.any():
        return spaced_runs
    part_lines = np.insert(codes[in_part], np.flatnonzero(ends_part[in_part]) + 1, ord("\n"))
    spaced_parts = space_words(as_text(part_lines)).split("\n")
    return "".join(chain.from_iterable(zip(spaced_runs.split(_PART), spaced_parts, strict=True)))


def _is_in_part(codes: CodePoints, kinds: Bytes) -> Flags:
    """A whole number is a part. With a letter or a joiner, all is that lies between the same two separators."""
    is_letter_or_digit = kinds >= _DIGIT
    may_join = np.roll(is_letter_or_digit, -1) & (np.roll(is_letter_or_digit, 1) | (codes == ord(".")))
    is_hard = (kinds == _LETTER) | ((kinds == _JOINER) & may_join)
    is_in_clause = is_hard | (kinds >= _HAN)
    clauses = np.cumsum(~is_in_clause)
    is_hard_clause = np.zeros(clauses[-1] + 1, bool)
    is_hard_clause[clauses[is_hard]] = True
    return (is_hard_clause[clauses] & is_in_clause) | (kinds == _DIGIT)


def _segmented(runs: CodePoints) -> str | None:
    """They are cut where their Simplified form is. None if that has another length."""
    import rjieba

    written = as_text(runs)
    simplified = simplify(written)
    if simplified == written:
        return " ".join(rjieba.cut(written))
    simple_codes = as_codes(simplified)
    if len(simple_codes) != len(runs) or not np.array_equal(simple_codes > ord(_PART), runs > ord(_PART)):
        return None
    spaced = as_codes(" ".join(rjieba.cut(simplified))).copy()
    spaced[spaced != ord(" ")] = runs[runs != ord(" ")]
    return as_text(spaced)


def _kinds_of(codes: CodePoints) -> Bytes:
    table = _known_kinds()
    kinds = table[codes]
    for code in np.unique(codes[kinds == _UNKNOWN]).tolist():
        match = _KINDS.match(chr(code))
        table[code] = _SEPARATOR + (match.lastindex if match else 0)
    return table[codes]


@cache
def _known_kinds() -> Bytes:
    """It is filled as characters are met."""
    return np.full(_CODE_POINTS, _UNKNOWN, np.uint8)
