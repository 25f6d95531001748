"""Signs by which the task of a user's benchmark is told from its content."""

from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, pairwise
from statistics import fmean, median
from typing import Any

from firth.data.labelled import conll, usual_columns
from firth.data.labelled.columns import name_key
from firth.data.labelled.records import SECOND, TEXT, Record, as_number
from firth.data.records import GRID_FORMATS, InputFile, open_grid
from firth.data.text.tokenizer import Tokenizer
from firth.evaluation.analogy import Question
from firth.evaluation.word_rows import read_rows
from firth.evaluation.words import WordItems

SAMPLED_ROWS = 300
MOST_CLASSES = 10  # that are whole numbers; more of those are ratings
LEAST_WORDS_IN_SENTENCE = 2.5  # on average over a column
LEAST_ROWS_TO_FIND_LABELS = 40
LEAST_SHARE_OF_LABEL = 1 / 8  # no word stands in so many rows of a benchmark of words

_NAMES_OF_TEXTS = {*usual_columns.TEXT_NAMES.split(), *usual_columns.FIRST_NAMES.split()}


def holds_tagged_sentences(file: InputFile) -> bool:
    """Columns without blank lines between sentences may be another table."""
    grid = open_grid(file) if file.format in GRID_FORMATS else None
    if file.format not in (None, "conll", "conllu", *GRID_FORMATS) or not conll.recognizes(file, grid):
        return False
    if file.format in ("conll", "conllu", "excel"):
        return True
    lines = dropwhile(lambda line: not line.strip(), file.head(SAMPLED_ROWS))
    return any(line.strip() and not before.strip() for before, line in pairwise(lines))


def may_hold_words(source: InputFile | Any) -> bool:
    """Of a file or a frame. Its rows are then too short for a pair of sentences, and hold no lists."""
    if isinstance(source, InputFile) and source.format in ("conll", "conllu", "fasttext", "wikiextractor"):
        return False
    sample = read_rows(source, SAMPLED_ROWS)
    if not _NAMES_OF_TEXTS.isdisjoint(map(name_key, sample.names)):
        return False
    rows = sample.rows
    has_lists = any(cell.startswith(("[", "{")) for row in rows for cell in row.given_cells or ())
    return not has_lists and _are_short([row.text for row in rows])


def _are_short(lines: list[str]) -> bool:
    """Numbers do not count."""

    def word_count(line: str) -> int:
        return len([part for part in line.split() if as_number(part) is None])

    counts = [word_count(line) for line in lines if line.strip()]
    return not counts or median(counts) <= 2 * LEAST_WORDS_IN_SENTENCE


def are_words(items: WordItems) -> bool:
    """Sentences in columns, or words with a column of tags, can be read as a benchmark of words too."""
    sample = items[:: len(items) // SAMPLED_ROWS + 1]
    rows = [item.words if isinstance(item, Question) else (item.first, item.second) for item in sample]
    columns = list(zip(*rows, strict=True))
    return not _are_labels(columns[-1]) and not any(map(are_sentences, columns))


def are_sentences(texts: Sequence[Any]) -> bool:
    """Numbers do not count, or a column of dates would."""
    tokenizer = Tokenizer()

    def word_count(text: Any) -> int:
        return len([token for token in tokenizer.split(str(text)) if token.isalpha()])

    return fmean(map(word_count, texts[:SAMPLED_ROWS])) >= LEAST_WORDS_IN_SENTENCE


def have_second_text(records: list[Record]) -> bool:
    """As against a column of dates or authors beside the only text."""
    first = [record.text(TEXT) for record in records]
    second = [record.text(SECOND) for record in records]
    has_letters = any(map(str.isalpha, "".join(second)))
    return has_letters and are_sentences(first) == are_sentences(second)


def have_ratings(records: list[Record]) -> bool:
    values = {as_number(record.text("label")) for record in records}
    numbers = [value for value in values if value is not None]
    return len(numbers) > MOST_CLASSES or any(not number.is_integer() for number in numbers)


def have_tags(records: list[Record]) -> bool:
    """As against lists that hold a text's one class."""
    labels = [record.structure("label") for record in records]
    lists = [label for label in labels if isinstance(label, list)]
    has_tags = any(len(label) > 1 or any(isinstance(item, list | tuple | dict) for item in label) for label in lists)
    return has_tags or any(isinstance(label, dict) for label in labels)


def _are_labels(cells: Sequence[str]) -> bool:
    commonest_count = max(Counter(cells).values())
    return len(cells) >= LEAST_ROWS_TO_FIND_LABELS and commonest_count > LEAST_SHARE_OF_LABEL * len(cells)
