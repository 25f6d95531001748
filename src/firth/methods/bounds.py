"""What a method's field may hold. Its type says most of that, and `Bounds` beside the type says the rest."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from firth.base.errors import InvalidValueError, brief, check_choice, check_flag, check_integer, check_number, option


@dataclass(frozen=True, kw_only=True)
class Bounds:
    """By default a number is above 0, and has no upper bound."""

    least: int | None = None  # for a float, only 0
    most: float | None = None
    longest: int | None = None  # of a tuple


def checked(keyword: str, value: object, hint: Any, bounds: Bounds | None = None) -> object:
    """The value as a plain one of the hinted type, so that JSON can hold it even if it was NumPy's."""
    bounds = bounds or Bounds()
    origin = get_origin(hint)
    arguments = get_args(hint)
    if origin is Annotated:
        return checked(keyword, value, *arguments)
    if origin in (Union, UnionType):
        (required,) = set(arguments) - {NoneType}
        return None if value is None else checked(keyword, value, required, bounds)
    if origin is Literal:
        check_choice(keyword, value, arguments)
        return value
    if origin is tuple:
        return _checked_counts(keyword, value, bounds)
    if hint is bool:
        return check_flag(keyword, value)
    if hint is int:
        return _checked_integer(keyword, value, bounds)
    if hint is float:
        return check_number(keyword, value, zero=bounds.least == 0, most=bounds.most or math.inf)
    raise TypeError(f"There is no check for {keyword}, a field of the type {hint}.")


def _checked_integer(keyword: str, value: object, bounds: Bounds) -> int:
    least = 1 if bounds.least is None else bounds.least
    most = None if bounds.most is None else int(bounds.most)
    return check_integer(keyword, value, least, most)


def _checked_counts(keyword: str, value: object, bounds: Bounds) -> tuple[int, ...]:
    counts = tuple(value) if isinstance(value, Iterable) else ()
    if not 0 < len(counts) <= (bounds.longest or math.inf):
        raise InvalidValueError(
            f"{option(keyword)} is 1 to {bounds.longest} counts, such as (16, 32); not {brief(value)}."
        )
    return tuple(_checked_integer(keyword, count, bounds) for count in counts)
