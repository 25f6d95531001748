"""Signs that a table's first row is a header, although none of its names is a usual one."""

import re
from collections import Counter

from firth.data.labelled.records import as_number

MOST_WORDS_IN_NAME = 4
LEAST_ROWS_TO_A_LABEL = 5  # on average
RARE_SHARE = 0.01

_NAME = re.compile(r"[^\W\d][\w #/().:%?-]{0,39}(?<!\.)|#|")
_ONE_WORD = re.compile(r"[\w#.-]{1,30}")


def is_sure_header(rows: list[list[str]]) -> bool:
    """Names stand above a column of numbers, or above sentences and labels that recur."""
    columns = _columns_under_names(rows)
    has_numbers = any(name and _are_numbers(cells) for name, *cells in columns)
    has_labels = any(name and _are_labels(cells) for name, *cells in columns)
    return has_numbers or (has_labels and _have_sentences(columns))


def may_be_header(rows: list[list[str]]) -> bool:
    """Names stand above sentences, or above labels. But the first text may be short, or its label rare."""
    columns = _columns_under_names(rows)
    return _have_sentences(columns) or any(_are_labels(cells) for _, *cells in columns)


def begins_with_name(cells: list[str]) -> bool:
    """A single word stands above a column of sentences."""
    single_words = [cell for cell in cells[1:] if _ONE_WORD.fullmatch(cell)]
    return bool(_ONE_WORD.fullmatch(cells[0])) and len(single_words) < len(cells) / 10


def _columns_under_names(rows: list[list[str]]) -> list[list[str]]:
    """None, unless each cell of the first row could be a name: it is short, and unlike the cells below it."""
    columns = [[cell.strip() for cell in column] for column in zip(*rows, strict=False)]
    for name, *cells in columns:
        shape = _shape(name)
        if not _is_name(name) or (name and shape in map(_shape, cells)):
            return []
    return columns if len(rows) > 1 else []


def _shape(cell: str) -> str:
    """Ids such as `a1` and `a20` have the same."""
    return re.sub(r"\d+", "0", cell)


def _is_name(cell: str) -> bool:
    return bool(_NAME.fullmatch(cell)) and len(cell.split()) <= MOST_WORDS_IN_NAME


def _have_sentences(columns: list[list[str]]) -> bool:
    return any(sum(not _is_name(cell) for cell in cells) > len(cells) / 2 for _, *cells in columns)


def _are_numbers(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return bool(filled) and None not in map(as_number, filled)


def _are_labels(cells: list[str]) -> bool:
    counts = Counter(filter(None, cells))
    singles = [label for label, count in counts.items() if count == 1]
    return 1 < len(counts) <= len(cells) / LEAST_ROWS_TO_A_LABEL and len(singles) <= RARE_SHARE * len(cells)
