"""Reads a benchmark of words: pairs with a rating, or questions of four words."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from firth.base.errors import InvalidValueError, brief
from firth.data.records import InputFile
from firth.evaluation.analogy import WORDS_IN_QUESTION, Question
from firth.evaluation.similarity import RatedPair
from firth.evaluation.word_rows import PADDING, RATING, BenchmarkRow, BenchmarkRows, read_rows

SAMPLED_LINES = 200  # which decide the layout
HEADER_WITHIN = 5  # lines, for a title and a header

_NO_RATING = re.compile(r"|[-+?]|[-+]?(nan|inf|infinity)|n/?a|null|none|#.*", re.IGNORECASE)
_NUMBER_IN_TEXT = re.compile(r"(?<![a-z\d_])\d", re.IGNORECASE)
_NAMES_RATING = re.compile(r"scor|rat[ei]|sim|relat|human|mean|gold|label|judg|annot|分|相似|相关", re.IGNORECASE)
_VAGUE_RATING = re.compile(r"(about|around|approx\.?|ca\.?|[~<>])\s*[\d.,]+|nan|n/a|\?", re.IGNORECASE)
_NAMES_WORD = re.compile(r"(word|term|词语?)[ _-]?[1-4a-d]", re.IGNORECASE)
_NAMES_ANSWER = re.compile(r"target|answer|expected", re.IGNORECASE)
_NAMES_SECTION = re.compile(r"section|type|category|relation", re.IGNORECASE)
_HEADER_OF_QUESTIONS = re.compile(
    r"a b c d|(w|word ?_?)1 (?:\1)2 (?:\1)3 (?:\1)4|a b c (answer|expected|target)", re.IGNORECASE
)


class PairColumns(NamedTuple):
    first: int
    second: int
    rating: int


class WordFileLayout(NamedTuple):
    separator: str
    pair_columns: PairColumns | None  # None in a file of questions


def read_benchmark(source: InputFile | Any) -> list[RatedPair] | list[Question]:
    """From a file or a frame."""
    table = read_rows(source)
    table = _under_usual_names(table) or table
    layout = _commonest_layout(table.rows[:SAMPLED_LINES], table.separators)
    items: list[RatedPair] | list[Question]
    if layout is None:
        items = list[RatedPair]()
    elif layout.pair_columns is None:
        items = _questions(table, layout.separator)
    else:
        items = _pairs(table, layout.separator, layout.pair_columns)
    if not items:
        expected = "two words and a rating, or four words"
        raise table.fault(None, f"this is no benchmark. Each {table.unit} should hold {expected}.")
    return items


def _commonest_layout(rows: list[BenchmarkRow], separators: str) -> WordFileLayout | None:
    rows = [row for row in rows if not _section_name(row.text)]
    votes: Counter[WordFileLayout] = Counter()
    for separator in separators:
        for row in rows:
            layout = _layout_of(row.cells(separator), separator)
            if layout is not None:
                votes[layout] += 1
    return max(votes, key=lambda layout: votes[layout], default=None)


def _layout_of(cells: list[str], separator: str) -> WordFileLayout | None:
    """A pair's rating is the first number after its words, or else the last number. Words may be numbers too."""
    numbers = [column for column, cell in enumerate(cells) if RATING.fullmatch(cell)]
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


def _under_usual_names(table: BenchmarkRows) -> BenchmarkRows | None:
    """Under names such as `word1`, `word2` and `score`, columns may stand in any order, and among others."""
    if table.names:
        return _with_named_columns(table, table.names, "\t")
    for position, row in enumerate(table.rows[:HEADER_WITHIN]):
        body = table._replace(rows=table.rows[position + 1 :])
        for separator in table.separators:
            found = _with_named_columns(body, row.cells(separator), separator)
            if found:
                return found
    return None


def _with_named_columns(body: BenchmarkRows, names: Sequence[str], separator: str) -> BenchmarkRows | None:
    def called(pattern: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(names) if pattern.fullmatch(name)]

    words = sorted(called(_NAMES_WORD), key=lambda column: names[column][-1].lower())
    if len(words) == 2:
        columns = words + _rating_columns(body, names, separator)[:1]
        is_whole = len(columns) == len(PairColumns._fields)
    else:
        columns = (words + called(_NAMES_ANSWER))[:WORDS_IN_QUESTION]
        is_whole = len(columns) == WORDS_IN_QUESTION
    if not is_whole:
        return None
    section_columns = called(_NAMES_SECTION)[:1] if len(words) > 2 else []
    rows = []
    for row in body.rows:
        cells = row.cells(separator)
        if _section_name(row.text) or len(cells) > len(names):
            rows.append(row._replace(given_cells=[]))  # which fit no layout
            continue
        cells += [""] * (len(names) - len(cells))
        chosen = [cells[column] for column in columns]
        if any(chosen):
            rows += [BenchmarkRow(row.number, f": {cells[column]}", []) for column in section_columns]
            rows.append(row._replace(given_cells=chosen))
    return body._replace(rows=rows, separators="\t", names=[names[column] for column in columns])


def _rating_columns(body: BenchmarkRows, names: Sequence[str], separator: str) -> list[int]:
    sample = [row.cells(separator) for row in body.rows[:SAMPLED_LINES]]
    numbers = {column for cells in sample for column, cell in enumerate(cells) if RATING.fullmatch(cell)}
    return [column for column, name in enumerate(names) if column in numbers and _NAMES_RATING.search(name)]


def _section_name(text: str) -> str:
    """Empty, unless the line begins a section of questions."""
    if not text.lstrip(PADDING).startswith(":"):
        return ""
    return text.strip(PADDING + ":") or ":"


def _pairs(table: BenchmarkRows, separator: str, columns: PairColumns) -> list[RatedPair]:
    widths = Counter(len(row.cells(separator)) for row in table.rows[:SAMPLED_LINES])
    usual_width = max(widths, key=lambda width: widths[width])
    pairs: list[RatedPair] = []
    has_header = False
    for position, row in enumerate(table.rows):
        cells = row.cells(separator)
        first, second, rating = (cells[column] if column < len(cells) else "" for column in columns)
        fits = len(cells) <= usual_width or row.given_cells is not None
        if first and second and RATING.fullmatch(rating) and fits:
            pairs.append(RatedPair(first, second, float(rating.replace(",", "."))))
            continue
        # A title may hold separators too, so only a line with as many cells as a pair counts as the header.
        is_row = separator != " " and bool(first and second)
        is_header = is_row and len(cells) == usual_width
        is_too_late = bool(pairs or table.names) or position >= HEADER_WITHIN or (is_header and has_header)
        is_vague = _VAGUE_RATING.fullmatch(" ".join(cells[columns.rating :]))
        if is_too_late or is_vague or (is_row and _is_faulty_rating(rating)):
            raise _unexpected(table, row, "two words and a rating")
        has_header = has_header or is_header
    return pairs


def _unexpected(table: BenchmarkRows, row: BenchmarkRow, expected: str) -> InvalidValueError:
    return table.fault(row, f"{expected} are expected, not {brief(row.text)}. Mend or delete that {table.unit}.")


def _is_faulty_rating(cell: str) -> bool:
    """Such as `n/a` or `about 7`, as against a column's name such as `score (0-10)`."""
    if _NO_RATING.fullmatch(cell):
        return True
    return bool(_NUMBER_IN_TEXT.search(cell)) and not _NAMES_RATING.search(cell)


def _questions(table: BenchmarkRows, separator: str) -> list[Question]:
    questions: list[Question] = []
    section = ""
    for position, row in enumerate(table.rows if table.names else _without_title(table.rows)):
        name = _section_name(row.text)
        if name:
            section = name
            continue
        words = tuple(filter(None, row.cells(separator)))
        if len(words) == WORDS_IN_QUESTION:
            is_header = not questions and _HEADER_OF_QUESTIONS.fullmatch(" ".join(words))
            if not is_header:
                questions.append(Question(section, words))
        elif questions or section or table.names or position >= HEADER_WITHIN:
            raise _unexpected(table, row, "four words")
    return questions


def _without_title(rows: list[BenchmarkRow]) -> list[BenchmarkRow]:
    """What stands just above the first section is a title, even if it has four words."""
    for position, row in enumerate(rows[:HEADER_WITHIN]):
        if _section_name(row.text):
            return rows[position:]
    return rows
