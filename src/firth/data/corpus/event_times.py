"""The cells of `order_by` as numbers that sort by value: 9 before 10, and 10:00+02:00 before 09:00Z."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from enum import Enum
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Float64s, Int64s
from firth.base.errors import InvalidValueError, brief, option

Fault = Callable[[int, str], InvalidValueError]
"""Makes the error for a cell of a batch, from its place and a message."""

MONTHS = 12
DAY = 86_400_000_000  # microseconds
PLACES = 32  # for each of the first two numbers of a date whose year comes last
LARGEST = 2**63 - 1

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTH_OF = {short: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for short in (name, name[:3], name[:4])}

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
_PAST_MICROSECONDS = re.compile(r":\d\d[.,]\d{6}(\d+)")
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?P<decimals>[.,]\d+)?)?"
    r"\s*(?P<half>[AP]M)?\s*(?:UTC|GMT(?=[-+]))?(?P<offset>Z|GMT|(?<=UTC)|[-+]\d\d(?::?\d\d)?)?"
)
_AND_CLOCK = rf"(?:[T\s,:]+{_CLOCK})?"
_YEAR_FIRST = re.compile(rf"(?i)(?P<year>\d{{4}})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?{_AND_CLOCK}")
_YEAR_LAST = re.compile(rf"(?i)(?P<first>\d\d?)[-/.](?P<next>\d\d?)[-/.](?P<year>\d{{4}}){_AND_CLOCK}")
_DAY_AND_NAME = r"(?P<day>\d\d?)[-/ ](?P<name>[a-z]+)"
_NAME_AND_DAY = r"(?P<name>[a-z]+)\.? (?P<day>\d\d?)"
_WITH_MONTH_NAME = [
    re.compile(rf"(?i){start}[-/ ,.]+(?P<year>\d{{4}}){_AND_CLOCK}") for start in (_DAY_AND_NAME, _NAME_AND_DAY)
]
_CLOCK_ALONE = re.compile(_CLOCK, re.IGNORECASE)
_ISO_CURE = "Write times as numbers, or with the year first, as in 2024-01-31 09:30:00."


class TimeKind(Enum):
    """Times of two kinds cannot be compared."""

    NUMBER = "a number"
    LOCAL = "a date without a time zone"
    ZONED = "a time with a zone"
    YEAR_LAST = "a date with the year last"
    CLOCK = "a time without a date"


_Key = tuple[TimeKind, int, float]


class SortKeys(NamedTuple):
    """One float would lose the last digits of a time in nanoseconds."""

    wholes: Int64s
    fractions: Float64s


class EventTimes:
    """The times of a whole log, batch by batch."""

    def __init__(self) -> None:
        self._wholes = bytearray()
        self._fractions = bytearray()
        self._kind: TimeKind | None = None
        self._first_cell: object = None
        self._first_fault: Callable[[str], InvalidValueError] = InvalidValueError

    def add(self, cells: Sequence[Any], fault: Fault) -> None:
        if not cells:
            return
        if self._kind is None:
            self._kind, _, _ = _checked_key(cells, 0, fault)
            self._first_cell = cells[0]
            self._first_fault = lambda message: fault(0, message)
        wholes, fractions = self._whole_numbers(cells) or self._keys(cells, fault)
        self._wholes += wholes.data
        self._fractions += fractions.data

    def finish(self) -> SortKeys:
        wholes = np.frombuffer(self._wholes, np.int64)
        if self._kind is TimeKind.YEAR_LAST and self._has_day_first(wholes):
            first, following = _day_and_month(wholes)
            wholes += (following - first).astype(np.int64) * ((PLACES - 1) * DAY)  # swaps the two
        return SortKeys(wholes, np.frombuffer(self._fractions, np.float64))

    def _whole_numbers(self, cells: Sequence[Any]) -> SortKeys | None:
        """The commonest case, without a call for each cell."""
        if self._kind is TimeKind.NUMBER and set(map(type, cells)) <= {int, str}:
            with suppress(ValueError, OverflowError):
                return SortKeys(np.fromiter(map(int, cells), np.int64, len(cells)), np.zeros(len(cells)))
        return None

    def _keys(self, cells: Sequence[Any], fault: Fault) -> SortKeys:
        wholes = []
        fractions = []
        for place in range(len(cells)):
            kind, whole, fraction = _checked_key(cells, place, fault)
            if kind is not self._kind:
                raise fault(place, self._mixed(cells[place], kind))
            wholes.append(whole)
            fractions.append(fraction)
        return SortKeys(np.array(wholes, np.int64), np.array(fractions, np.float64))

    def _mixed(self, cell: object, kind: TimeKind) -> str:
        assert self._kind
        return (
            f"{_shown(cell)} in {option('order_by')} is {kind.value}, and the first, {_shown(self._first_cell)}, is "
            f"{self._kind.value}. Write all times in one way."
        )

    def _has_day_first(self, wholes: Int64s) -> bool:
        """Only a number over 12 shows which of the two is the day."""
        first, following = _day_and_month(wholes)
        is_day_first = bool(first.max() > MONTHS)
        is_month_first = bool(following.max() > MONTHS)
        if is_day_first != is_month_first:
            return is_day_first
        cause = "some have the day first and some the month" if is_day_first else "either may be the day or the month"
        example = _shown(self._first_cell)
        raise self._first_fault(f"{option('order_by')} has dates such as {example}, and {cause}. {_ISO_CURE}")


def _shown(cell: object) -> str:
    return brief(str(cell))


def _day_and_month(wholes: Int64s) -> tuple[Any, Any]:
    """In the order in which they were written."""
    days = wholes // DAY
    return (days // PLACES % PLACES).astype(np.int8), (days % PLACES).astype(np.int8)


def _checked_key(cells: Sequence[Any], place: int, fault: Fault) -> _Key:
    try:
        return _key(cells[place])
    except (ValueError, OverflowError, InvalidOperation):
        raise fault(place, f"{_shown(cells[place])} in {option('order_by')} is not a time. {_ISO_CURE}") from None


def _key(cell: Any) -> _Key:
    if isinstance(cell, str):
        return _key_of_text(cell.strip())
    if isinstance(cell, datetime):
        return _key_of_moment(cell, getattr(cell, "nanosecond", 0) / 1000)  # pandas has those
    if isinstance(cell, date):
        return _key_of_moment(datetime.combine(cell, time()))
    if isinstance(cell, time):
        return _key_of_text(cell.isoformat())
    if isinstance(cell, timedelta):
        return TimeKind.CLOCK, cell // _MICROSECOND, 0
    if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
        return _key_of_number(cell)
    raise ValueError(cell)


def _key_of_number(number: Any) -> _Key:
    whole = math.floor(number)
    if abs(whole) > LARGEST:
        raise OverflowError(number)
    return TimeKind.NUMBER, whole, float(number - whole)


def _key_of_moment(moment: datetime, fraction: float = 0) -> _Key:
    if moment.tzinfo is None:
        return TimeKind.LOCAL, (moment - _EPOCH) // _MICROSECOND, fraction
    return TimeKind.ZONED, (moment - _UTC_EPOCH) // _MICROSECOND, fraction


def _key_of_text(text: str) -> _Key:
    if _NUMBER.fullmatch(text):
        return _key_of_number(Decimal(text))
    last_digits = _PAST_MICROSECONDS.search(text)
    fraction = float(f"0.{last_digits[1]}") if last_digits else 0
    try:
        return _key_of_moment(datetime.fromisoformat(text), fraction)
    except ValueError:
        return _key_of_typed_text(text, fraction)


def _key_of_typed_text(text: str, fraction: float) -> _Key:
    """As spreadsheets and databases write times."""
    found = _YEAR_FIRST.fullmatch(text)
    if found:
        day = date(int(found["year"]), int(found["month"]), int(found["day"]))
        return _key_of_moment(datetime.combine(day, _clock(found)), fraction)
    found = _YEAR_LAST.fullmatch(text)
    if found:
        year, first, following = map(int, found.group("year", "first", "next"))
        date(year, min(first, following), max(first, following))  # refuses what is no date either way
        days = (year * PLACES + first) * PLACES + following
        return TimeKind.YEAR_LAST, days * DAY + _since_midnight(found), fraction
    for pattern in _WITH_MONTH_NAME:
        found = pattern.fullmatch(text)
        if found and found["name"].lower() in _MONTH_OF:
            day = date(int(found["year"]), _MONTH_OF[found["name"].lower()], int(found["day"]))
            return _key_of_moment(datetime.combine(day, _clock(found)), fraction)
    found = _CLOCK_ALONE.fullmatch(text)
    if found:
        return TimeKind.CLOCK, _since_midnight(found), fraction
    raise ValueError(text)


def _clock(found: re.Match[str]) -> time:
    if found["hour"] is None:
        return time()
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].upper() == "PM" else 0)
    offset = found["offset"]
    if offset is not None and not offset.startswith(("+", "-")):
        offset = "Z"
    second = f"{found['second'] or '':0>2}{found['decimals'] or ''}"
    return time.fromisoformat(f"{hour:02}:{found['minute']:0>2}:{second}{offset or ''}")


def _since_midnight(found: re.Match[str]) -> int:
    """In microseconds. A zone might move the time to another day, and the day is not known."""
    clock = _clock(found)
    if clock.utcoffset():
        raise ValueError(found[0])
    return (datetime.combine(_EPOCH, clock, tzinfo=None) - _EPOCH) // _MICROSECOND
