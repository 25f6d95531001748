"""A row of task data, with each value under its role."""

import json
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from firth.errors import InvalidValueError, brief

TEXT, SECOND, OPTIONS, LABEL = "text", "second", "options", "label"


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

    def label(self) -> str:
        if not (label := self._plain(self.values.get(LABEL)).strip()):
            raise self.fault("the label is empty. Give it one, or remove the row.")
        return label

    def structure(self, role: str) -> Any:
        """A table's cell may hold JSON."""
        value = self.values.get(role)
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            try:
                return json.loads(value)
            except (ValueError, RecursionError):
                pass
        return list(value) if is_list(value) else None if is_missing(value) else value

    def _plain(self, value: object) -> str:
        if is_list(value) or isinstance(value, dict | bytes):
            raise self.fault(f"expected one text or label, not {brief(value)}.")
        return "" if is_missing(value) else json.dumps(value) if isinstance(value, bool) else str(value)


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, list | tuple | np.ndarray)


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_number(text: str) -> float | None:
    """With a decimal point or a decimal comma."""
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
