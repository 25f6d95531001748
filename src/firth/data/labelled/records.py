"""A row of task data, with each value under its role."""

import ast
import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from firth.base.errors import InvalidValueError, brief, option, warn

# The roles of a record's values.
TEXT = "text"
SECOND = "second"
OPTIONS = "options"
LABEL = "label"
ID = "id"

MOST_LABELS = 2000
COMMON_COUNT = 10  # where all other labels have so many examples, a label with a single one is suspect
LARGEST_SCORE = 1e30

# A quoted or numeric item of a list, and the gap after it if another item follows without a comma.
_LIST_ITEM = re.compile(r"""(?P<item>'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|\d+)(?P<gap>\s+(?=['"\d]))?""")

_LIST_TYPES = (list, tuple, np.ndarray)

PlacedItems = Iterator[tuple[str, Any]]
"""Each item comes after the words that say where it stands."""


@dataclass(frozen=True)
class ColumnLayout:
    """The roles in a task's data. Each has its usual column names, the likeliest first, with spaces between them."""

    needed: dict[str, str]  # in the order of a tuple's items
    optional: dict[str, str] = field(default_factory=dict)
    has_numbers: bool = False  # as its labels
    has_classes: bool = False  # one for a text or a pair
    has_label_sets: bool = False  # any number of those classes
    has_tags: bool = False  # one for each word, or else spans
    has_spans: bool = False  # as entities or as answers

    @property
    def usual_names(self) -> dict[str, list[str]]:
        return {role: names.split() for role, names in (self.needed | self.optional).items()}

    def roles(self, labelled: bool) -> list[str]:
        return [role for role in self.needed if labelled or role != LABEL]


class Record(NamedTuple):
    place: str  # where it stands, for messages
    values: dict[str, Any]
    label_column: str = ""  # its name, if it has one
    label_names: tuple[str, ...] = ()  # for which the labels, as numbers from 0, stand or stood
    label_columns: tuple[str, ...] = ()  # their names, if the label comes from several

    def fault(self, message: str) -> InvalidValueError:
        return InvalidValueError(f"{self.place}: {message}")

    def text(self, role: str) -> str:
        """A list of tokens is joined by spaces."""
        value = self.values.get(role)
        if type(value) is str:
            return value
        if is_list(value):
            return " ".join(map(self._as_string, value))
        return self._as_string(value)

    def texts(self) -> tuple[str, ...]:
        return (self.text(TEXT), self.text(SECOND)) if SECOND in self.values else (self.text(TEXT),)

    def is_empty(self) -> bool:
        cells = [cell for role, value in self.values.items() if role != ID for cell in as_list(value)]
        return all(is_missing(cell) or not str(cell).strip() for cell in cells)

    def id(self) -> Any:
        if ID not in self.values:
            raise self.fault(f"it has no columns, so it has no id. Leave out {option('id_column')}.")
        return self.values[ID]

    def label(self) -> str:
        return self.checked_label(self.values.get(LABEL))

    def relabelled(self, label: Any, names: tuple[str, ...]) -> "Record":
        """It changes this record's values, since a copy of each would double the memory of a large file."""
        self.values[LABEL] = label
        return self if names == self.label_names else self._replace(label_names=names)

    def checked_label(self, value: object) -> str:
        """For any value of this record that serves as a label, such as one of its tags."""
        label = as_label(self._as_string(value))
        if not label:
            raise self.fault("the label is empty. Give it one, or remove the row.")
        return label

    def number(self) -> float:
        label = self.label()
        number = as_number(label)
        if number is None or abs(number) > LARGEST_SCORE:
            raise self.fault(f"the score must be a number, not {brief(label)}.")
        return number

    def structure(self, role: str) -> Any:
        """The value as a list or a mapping where it is one, even if a table's cell holds it as text."""
        value = self.values.get(role)
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            return _parse_cell(value)
        if is_list(value):
            return list(value)
        return None if is_missing(value) else value

    def _as_string(self, value: object) -> str:
        if is_list(value) or isinstance(value, dict | bytes):
            raise self.fault(f"expected one text or label, not {brief(value)}.")
        if is_missing(value):
            return ""
        return json.dumps(value) if isinstance(value, bool) else str(value)


def _parse_cell(cell: str) -> Any:
    """Reads JSON, Python's spelling as pandas writes it, and NumPy's, which has no commas. All else stays text."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        found = ast.literal_eval(_LIST_ITEM.sub(_with_comma, cell.strip()))
        if isinstance(found, list | dict):
            return found
    return cell


def _with_comma(match: re.Match[str]) -> str:
    return f"{match['item']}," if match["gap"] else match["item"]


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, _LIST_TYPES)


def as_list(value: object) -> Sequence[Any]:
    """A single value may stand for a list of one."""
    return value if is_list(value) else [value]


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_label(text: str) -> str:
    """An accent may be typed as a character of its own, and the two spellings look the same."""
    return unicodedata.normalize("NFC", text.strip())


def as_number(text: str) -> float | None:
    """It may have a decimal point or a decimal comma."""
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def warn_of_left_out(places: list[str], what: str) -> None:
    if places:
        warn(f"{len(places):,} {what}, and are left out. First: {places[0]}.")


def distinct_labels(labels: Iterable[str]) -> list[str]:
    """The sorted labels of some training data, once it is checked that they can be learnt."""
    counts = Counter(labels)
    distinct = sorted(counts)
    _check_label_count(distinct)
    _check_letter_case(distinct)
    rare = [label for label in distinct if counts[label] < COMMON_COUNT]
    if len(rare) == 1 and counts[rare[0]] == 1:
        warn(f"Only one example has the label {brief(rare[0])}. If it is a slip or a row of totals, correct the file.")
    return distinct


def _check_label_count(labels: list[str]) -> None:
    if not labels:
        raise InvalidValueError(f"No example has a label. Check the {option('label_column')}.")
    if len(labels) < 2:
        raise InvalidValueError(f"Every example has the label {brief(labels[0])}. Training needs two at least.")
    if len(labels) > MOST_LABELS:
        examples = " and ".join(map(brief, labels[:2]))
        raise InvalidValueError(
            f"There are {len(labels):,} labels, such as {examples}; {MOST_LABELS:,} is the limit. Check the column."
        )


def _check_letter_case(labels: list[str]) -> None:
    spellings: dict[str, str] = {}
    for label in labels:
        first = spellings.setdefault(label.casefold(), label)
        if first != label:
            raise InvalidValueError(f"The labels {brief(first)} and {brief(label)} differ only in case. Use one.")
