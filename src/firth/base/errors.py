"""What firth raises and warns of, and the checks that every layer shares."""

import math
import re
import warnings
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from numbers import Integral, Real

OF_UNKNOWN_WORDS = "no known word|no word that the model knows|The model reads"  # a pattern of those warnings

# `warnings.catch_warnings` changes the whole process, so it would hide or take the warnings of other threads too.
_IGNORED: ContextVar[tuple[str, ...]] = ContextVar("patterns of ignored warnings", default=())
_COLLECTED: ContextVar[list[str] | None] = ContextVar("collected warnings", default=None)


class FirthError(Exception):
    """A mistake that the user can put right. The message names the cause and the cure."""


class FirthWarning(UserWarning):
    """The work went on, but the result may not be what the user meant."""


class InvalidValueError(FirthError, ValueError):
    """A setting, an argument or the content of a file is not usable."""


class UnknownWordError(FirthError, KeyError):
    """A word has no vector."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the whole message in quotes

    def __reduce__(self) -> tuple[type, tuple[str], dict[str, object]]:
        return type(self), (str(self),), vars(self)  # the argument may hold the whole vocabulary


class UnknownDocumentError(FirthError, KeyError):
    """A collection has no document with an id."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the whole message in quotes


class FileError(FirthError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder is not there."""


class OutputExistsError(FileError, FileExistsError):
    """An output is in the way."""


class LostProcessError(FirthError, ConnectionError):
    """Another process of the same run has ended, or cannot be reached."""


class DeviceError(FirthError, RuntimeError):
    """A GPU is there, but this process cannot use it."""


class MissingExtraError(FirthError, ImportError):
    """A feature needs packages that the base install leaves out."""


def require_extra(extra: str, module: str, purpose: str) -> None:
    try:
        import_module(module)
    except ImportError as error:
        cure = f'Install it with: pip install "firth[{extra}]"'
        raise MissingExtraError(f"{purpose} needs the {extra} extra ({error}). {cure}") from error


def warn(message: str) -> None:
    if any(re.search(pattern, message) for pattern in _IGNORED.get()):
        return
    collected = _COLLECTED.get()
    if collected is None:
        warnings.warn(message, FirthWarning, stacklevel=3)
    elif message not in collected:
        collected.append(message)


@contextmanager
def ignored_warnings(pattern: str = "") -> Iterator[None]:
    """Drops those of firth's warnings that hold the pattern, in this thread or task alone."""
    earlier = _IGNORED.set((*_IGNORED.get(), pattern))
    try:
        yield
    finally:
        _IGNORED.reset(earlier)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Lists firth's warnings in place of showing them: those of this thread or task, and of work in its context."""
    collected: list[str] = []
    earlier = _COLLECTED.set(collected)
    try:
        yield collected
    finally:
        _COLLECTED.reset(earlier)


def option(keyword: str) -> str:
    """A setting as both Python and the command line spell it."""
    return f"{keyword} (--{keyword.replace('_', '-')})"


def brief(value: object, limit: int = 60) -> str:
    """The user's value, quoted and short enough for a message."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[:limit]}..."


def check_integer(keyword: str, value: object, least: int = 1, most: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    allowed = f"of {least} or more" if most is None else f"from {least} to {most:,}"
    raise InvalidValueError(f"{option(keyword)} must be a whole number {allowed}, not {brief(value)}.")


def optional_integer(keyword: str, value: int | None, least: int = 1, most: int | None = None) -> int | None:
    return None if value is None else check_integer(keyword, value, least, most)


def check_number(keyword: str, value: object, *, zero: bool = False, most: float = math.inf) -> float:
    """A finite number above 0. It may be 0 too if `zero` is set."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        is_high_enough = number >= 0 if zero else number > 0
        if math.isfinite(number) and is_high_enough and number <= most:
            return number
    allowed = "of 0 or more" if zero else "above 0"
    if most < math.inf:
        allowed += f", up to {most:g}"
    raise InvalidValueError(f"{option(keyword)} must be a number {allowed}, not {brief(value)}.")


def check_flag(keyword: str, value: object) -> bool:
    if not isinstance(value, Hashable) or value not in (True, False):
        raise InvalidValueError(f"{option(keyword)} must be True or False, not {brief(value)}.")
    return bool(value)


def check_choice(keyword: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InvalidValueError(f"{option(keyword)} must be one of {', '.join(choices)}; not {brief(value)}.")
