"""What every method's dataclass has."""

import math
from dataclasses import dataclass
from typing import ClassVar

from firth.base.errors import check_integer, check_number

MOST_WINDOW = 10_000
MOST_EPOCHS = 100_000


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to turn a corpus into a model."""

    name: ClassVar[str]  # on the command line and in saved models
    implementation: ClassVar[str]  # "module:name", imported when it is needed
    trainer: ClassVar[str]  # "module:class", which carries out its runs
    options: ClassVar[frozenset[str]]  # of those that only some methods take
    needs_pytorch: ClassVar[bool] = False

    @classmethod
    def learns_in_steps(cls) -> bool:
        """Such a method has checkpoints, and can go on from an earlier model."""
        return "start" in cls.options

    def _settle(self, **checked: object) -> None:
        """Keep checked values, so that NumPy's numbers become plain ones that JSON can hold."""
        for field, value in checked.items():
            object.__setattr__(self, field, value)


def optional_integer(keyword: str, value: int | None, least: int = 1, most: int | None = None) -> int | None:
    return None if value is None else check_integer(keyword, value, least, most)


def optional_number(keyword: str, value: float | None, *, zero: bool = False, most: float = math.inf) -> float | None:
    return None if value is None else check_number(keyword, value, zero=zero, most=most)
