"""A row of task data, with each value under its role."""

import ast
import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from firth.base.errors import InvalidValueError, brief, warn

TEXT, SECOND, OPTIONS, LABEL = "text", "second", "options", "label"
MOST_LABELS = 2000
COMMON = 10  # examples. Where all other labels have so many, one with a single example is suspect
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|\d+)(\s+(?=['"\d]))?""")  # and a gap before the next


@dataclass(frozen=True)
class Layout:
    """The usual column names of each role. `needed` is in the order of a tuple's items."""

    needed: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)
    has_numbers: bool = False  # as its labels
    reads_conll: bool = False

    def roles(self, labelled: bool) -> list[str]:
        return [role for role in self.needed if labelled or role != LABEL]


class Record(NamedTuple):
    place: str
    values: dict[str, Any]

    def fault(self, message: str) -> InvalidValueError:
        return InvalidValueError(f"{self.place}: {message}")

    def text(self, role: str) -> str:
        value = self.values.get(role)
        return " ".join(map(self._plain, value)) if is_list(value) else self._plain(value)

    def texts(self) -> tuple[str, ...]:
        return tuple(self.text(role) for role in (TEXT, SECOND) if role in self.values)

    def label(self) -> str:
        if not (label := as_label(self._plain(self.values.get(LABEL)))):
            raise self.fault("the label is empty. Give it one, or remove the row.")
        return label

    def number(self) -> float:
        if (number := as_number(self.label())) is None or abs(number) > 1e30:
            raise self.fault(f"the score must be a number, not {brief(self.label())}.")
        return number

    def structure(self, role: str) -> Any:
        """A table's cell may hold a list or a mapping."""
        value = self.values.get(role)
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            return _parsed(value)
        return list(value) if is_list(value) else None if is_missing(value) else value

    def _plain(self, value: object) -> str:
        if is_list(value) or isinstance(value, dict | bytes):
            raise self.fault(f"expected one text or label, not {brief(value)}.")
        return "" if is_missing(value) else json.dumps(value) if isinstance(value, bool) else str(value)


def _parsed(cell: str) -> Any:
    """JSON; or Python's spelling, which pandas writes; or NumPy's, which has no commas. Otherwise it is text."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        found = ast.literal_eval(_ITEM.sub(lambda item: item[1] + "," * bool(item[2]), cell.strip()))
        if isinstance(found, list | dict):
            return found
    return cell


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, list | tuple | np.ndarray)


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_label(text: str) -> str:
    """An accent may be typed as a character of its own, and the two spellings look the same."""
    return unicodedata.normalize("NFC", text.strip())


def as_number(text: str) -> float | None:
    """With a decimal point or a decimal comma."""
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def distinct_labels(labels: Iterable[str]) -> list[str]:
    found, by_case = sorted(counts := Counter(labels)), dict[str, str]()
    if len(found) < 2:
        raise InvalidValueError(f"Every example has the label {brief(found[0])}. Training needs two at least.")
    if len(found) > MOST_LABELS:
        examples = " and ".join(map(brief, found[:2]))
        raise InvalidValueError(
            f"There are {len(found):,} labels, such as {examples}; {MOST_LABELS:,} is the limit. Check the column."
        )
    for label in found:
        if (other := by_case.setdefault(label.casefold(), label)) != label:
            raise InvalidValueError(f"The labels {brief(other)} and {brief(label)} differ only in case. Use one.")
    rare = [label for label in found if counts[label] < COMMON]
    if len(rare) == 1 == counts[rare[0]]:
        warn(f"Only one example has the label {brief(rare[0])}. If it is a slip or a row of totals, correct the file.")
    return found
