"""Reads a benchmark file: pairs of words with a rating, or questions of four words."""

import csv
import re
from collections import Counter
from pathlib import Path
from unicodedata import normalize

from firth.base.errors import brief
from firth.base.files import fault, read_lines
from firth.evaluation.analogy import Question
from firth.evaluation.similarity import RatedPair

SEPARATORS = "\t;,| "
SAMPLE = 200  # lines that decide the layout
HEADER_WITHIN = 5  # lines, for a title and a header
_RATING = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_NO_RATING = re.compile(r"|[-+?]|[-+]?(nan|inf|infinity)|n/?a|null|none|#.*", re.IGNORECASE)
_NUMBER_IN_TEXT = re.compile(r"(?<![a-z\d_])\d", re.IGNORECASE)
_NAMES_RATING = re.compile(r"scor|rat[ei]|sim|relat|human|mean|gold|label|judg|annot|分|相似|相关", re.IGNORECASE)
_PLACEHOLDERS = re.compile(
    r"a b c d|(w|word ?_?)1 (?:\1)2 (?:\1)3 (?:\1)4|a b c (answer|expected|target)", re.IGNORECASE
)

Line = tuple[int, str]
Columns = tuple[int, ...]
QUESTION: Columns = (0, 1, 2, 3)


def read_benchmark(path: Path, encoding: str | None) -> list[RatedPair] | list[Question]:
    numbered = enumerate((line.strip(" ") for line in read_lines(path, encoding)), start=1)
    lines = [
        (n, line)
        for n, line in numbered
        if line.strip(SEPARATORS + '"') and not line.lstrip('"').startswith(("#", "sep="))
    ]
    sample = [line for _, line in lines[:SAMPLE] if not _section(line)]
    layouts = Counter((separator, _layout(_cells(line, separator))) for separator in SEPARATORS for line in sample)
    separator, columns = next((found for found, _ in layouts.most_common() if found[1]), (" ", ()))
    if columns == QUESTION and (questions := _questions(path, lines, separator)):
        return questions
    if len(columns) == 3 and (pairs := _pairs(path, lines, separator, columns)):
        return pairs
    raise fault(path, None, "this is no benchmark. Each line should hold two words and a rating, or four words.")


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        cells = line.split() if separator == " " else line.split(separator)
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [_plain_number(cell.strip()) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _plain_number(cell: str) -> str:
    """A number typed in full-width characters, as Chinese keyboards give them, in ASCII."""
    return plain if not cell.isascii() and _RATING.fullmatch(plain := normalize("NFKC", cell)) else cell


def _section(line: str) -> str:
    return line.strip(SEPARATORS + '":') or ":" if line.lstrip(SEPARATORS + '"').startswith(":") else ""


def _layout(cells: list[str]) -> Columns:
    """For a pair, the columns of its words and its rating, which is the first number after the words."""
    numbers = [i for i, cell in enumerate(cells) if _RATING.fullmatch(cell)]
    words = [i for i, cell in enumerate(cells) if cell and i not in numbers]
    if (len(words) == 4 and not numbers) or len(numbers) == len(cells) == 4:
        return QUESTION
    if len(words) >= 2 and numbers:
        return words[0], words[1], next((i for i in numbers if i > words[1]), numbers[-1])
    return (0, 1, 2) if len(cells) == 3 and 2 in numbers else ()


def _pairs(path: Path, lines: list[Line], separator: str, columns: Columns) -> list[RatedPair]:
    pairs: list[RatedPair] = []
    width = Counter(len(_cells(line, separator)) for _, line in lines[:SAMPLE]).most_common(1)[0][0]
    past_header = False
    for i, (number, line) in enumerate(lines):
        cells = _cells(line, separator)
        first, second, rating = (cells[column] if column < len(cells) else "" for column in columns)
        if first and second and _RATING.fullmatch(rating) and len(cells) <= width:
            pairs.append(RatedPair(first, second, float(rating.replace(",", "."))))
            continue
        # A title may hold separators too, so only a line with as many cells as a pair counts as the header.
        is_row = separator != " " and bool(first and second)
        is_header = is_row and len(cells) == width
        if pairs or i >= HEADER_WITHIN or (is_row and _is_faulty_rating(rating)) or (is_header and past_header):
            raise fault(
                path, number, f"two words and a rating are expected, not {brief(line)}. Mend or delete that line."
            )
        past_header |= is_header
    return pairs


def _is_faulty_rating(cell: str) -> bool:
    """Such as `n/a` or `about 7`, as against a column's name such as `score (0-10)`."""
    return bool(_NO_RATING.fullmatch(cell) or (_NUMBER_IN_TEXT.search(cell) and not _NAMES_RATING.search(cell)))


def _questions(path: Path, lines: list[Line], separator: str) -> list[Question]:
    questions: list[Question] = []
    section = ""
    first_section = next((i for i, (_, line) in enumerate(lines[:HEADER_WITHIN]) if _section(line)), 0)
    for i, (number, line) in enumerate(lines[first_section:]):
        if name := _section(line):
            section = name
        elif len(words := tuple(filter(None, _cells(line, separator)))) == 4:
            if questions or not _PLACEHOLDERS.fullmatch(" ".join(words)):
                questions.append(Question(section, words))
        elif questions or section or i >= HEADER_WITHIN:
            raise fault(path, number, f"four words are expected, not {brief(line)}. Mend or delete that line.")
    return questions
