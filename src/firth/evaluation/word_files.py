"""Reads a benchmark of words: pairs with a rating, or questions of four words."""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from firth.base.errors import brief
from firth.base.files import fault, read_lines
from firth.evaluation.analogy import WORDS_IN_QUESTION, Question
from firth.evaluation.similarity import RatedPair

SEPARATORS = "\t;,| "
SAMPLED_LINES = 200  # which decide the layout
HEADER_WITHIN = 5  # lines, for a title and a header

_PADDING = SEPARATORS + '"'  # what a spreadsheet writes for an empty cell
_RATING = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_NO_RATING = re.compile(r"|[-+?]|[-+]?(nan|inf|infinity)|n/?a|null|none|#.*", re.IGNORECASE)
_NUMBER_IN_TEXT = re.compile(r"(?<![a-z\d_])\d", re.IGNORECASE)
_NAMES_RATING = re.compile(r"scor|rat[ei]|sim|relat|human|mean|gold|label|judg|annot|分|相似|相关", re.IGNORECASE)
_HEADER_OF_QUESTIONS = re.compile(
    r"a b c d|(w|word ?_?)1 (?:\1)2 (?:\1)3 (?:\1)4|a b c (answer|expected|target)", re.IGNORECASE
)


class NumberedLine(NamedTuple):
    number: int
    text: str


class PairColumns(NamedTuple):
    first: int
    second: int
    rating: int


class WordFileLayout(NamedTuple):
    separator: str
    pair_columns: PairColumns | None  # None in a file of questions


def read_benchmark(path: Path, encoding: str | None) -> list[RatedPair] | list[Question]:
    lines = _content_lines(path, encoding)
    layout = _commonest_layout(lines[:SAMPLED_LINES])
    items: list[RatedPair] | list[Question]
    if layout is None:
        items = list[RatedPair]()
    elif layout.pair_columns is None:
        items = _questions(path, lines, layout.separator)
    else:
        items = _pairs(path, lines, layout.separator, layout.pair_columns)
    if not items:
        raise fault(path, None, "this is no benchmark. Each line should hold two words and a rating, or four words.")
    return items


def _content_lines(path: Path, encoding: str | None) -> list[NumberedLine]:
    """All but empty rows, comments and Excel's `sep=` line."""
    lines = []
    for number, text in enumerate(read_lines(path, encoding), start=1):
        text = text.strip(" ")
        is_comment = text.lstrip('"').startswith(("#", "sep="))
        if text.strip(_PADDING) and not is_comment:
            lines.append(NumberedLine(number, text))
    return lines


def _commonest_layout(lines: list[NumberedLine]) -> WordFileLayout | None:
    texts = [line.text for line in lines if not _section_name(line.text)]
    votes: Counter[WordFileLayout] = Counter()
    for separator in SEPARATORS:
        for text in texts:
            layout = _layout_of(text, separator)
            if layout is not None:
                votes[layout] += 1
    return max(votes, key=lambda layout: votes[layout], default=None)


def _layout_of(text: str, separator: str) -> WordFileLayout | None:
    """A pair's rating is the first number after its words, or else the last number. Words may be numbers too."""
    cells = _cells(text, separator)
    numbers = [column for column, cell in enumerate(cells) if _RATING.fullmatch(cell)]
    words = [column for column, cell in enumerate(cells) if cell and column not in numbers]
    is_four_words = len(words) == WORDS_IN_QUESTION and not numbers
    is_four_numbers = len(numbers) == len(cells) == WORDS_IN_QUESTION
    if is_four_words or is_four_numbers:
        return WordFileLayout(separator, pair_columns=None)
    if len(words) >= 2 and numbers:
        first, second = words[:2]
        rating = next((column for column in numbers if column > second), numbers[-1])
        return WordFileLayout(separator, PairColumns(first, second, rating))
    plain = PairColumns(first=0, second=1, rating=2)
    if len(cells) == len(plain) and plain.rating in numbers:
        return WordFileLayout(separator, plain)
    return None


def _cells(text: str, separator: str) -> list[str]:
    if '"' in text:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    elif separator == " ":
        cells = text.split()
    else:
        cells = text.split(separator)
    cells = [_with_ascii_digits(cell.strip()) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _with_ascii_digits(cell: str) -> str:
    """Chinese keyboards give numbers in full-width characters."""
    if cell.isascii():
        return cell
    plain = normalize("NFKC", cell)
    return plain if _RATING.fullmatch(plain) else cell


def _section_name(text: str) -> str:
    """Empty, unless the line begins a section of questions."""
    if not text.lstrip(_PADDING).startswith(":"):
        return ""
    return text.strip(_PADDING + ":") or ":"


def _pairs(path: Path, lines: list[NumberedLine], separator: str, columns: PairColumns) -> list[RatedPair]:
    widths = Counter(len(_cells(line.text, separator)) for line in lines[:SAMPLED_LINES])
    usual_width = max(widths, key=lambda width: widths[width])
    pairs: list[RatedPair] = []
    has_header = False
    for position, line in enumerate(lines):
        cells = _cells(line.text, separator)
        first, second, rating = (cells[column] if column < len(cells) else "" for column in columns)
        if first and second and _RATING.fullmatch(rating) and len(cells) <= usual_width:
            pairs.append(RatedPair(first, second, float(rating.replace(",", "."))))
            continue
        # A title may hold separators too, so only a line with as many cells as a pair counts as the header.
        is_row = separator != " " and bool(first and second)
        is_header = is_row and len(cells) == usual_width
        is_too_late = bool(pairs) or position >= HEADER_WITHIN or (is_header and has_header)
        if is_too_late or (is_row and _is_faulty_rating(rating)):
            problem = f"two words and a rating are expected, not {brief(line.text)}. Mend or delete that line."
            raise fault(path, line.number, problem)
        has_header = has_header or is_header
    return pairs


def _is_faulty_rating(cell: str) -> bool:
    """Such as `n/a` or `about 7`, as against a column's name such as `score (0-10)`."""
    if _NO_RATING.fullmatch(cell):
        return True
    return bool(_NUMBER_IN_TEXT.search(cell)) and not _NAMES_RATING.search(cell)


def _questions(path: Path, lines: list[NumberedLine], separator: str) -> list[Question]:
    questions: list[Question] = []
    section = ""
    for position, line in enumerate(_without_title(lines)):
        name = _section_name(line.text)
        if name:
            section = name
            continue
        words = tuple(cell for cell in _cells(line.text, separator) if cell)
        if len(words) == WORDS_IN_QUESTION:
            is_header = not questions and _HEADER_OF_QUESTIONS.fullmatch(" ".join(words))
            if not is_header:
                questions.append(Question(section, words))
        elif questions or section or position >= HEADER_WITHIN:
            problem = f"four words are expected, not {brief(line.text)}. Mend or delete that line."
            raise fault(path, line.number, problem)
    return questions


def _without_title(lines: list[NumberedLine]) -> list[NumberedLine]:
    """What stands just above the first section is a title, even if it has four words."""
    for position, line in enumerate(lines[:HEADER_WITHIN]):
        if _section_name(line.text):
            return lines[position:]
    return lines
