"""Kernels that read and write rows of decimal numbers, exactly and much faster than Python's `float` and `repr`."""

import math

import numpy as np

from firth.base.arrays import Bytes, Flags, Float32s, Int64s
from firth.kernels.compiler import inline, kernel

NEWLINE, TAB, SPACE, PLUS, MINUS, POINT, ZERO, LOWER_E = b"\n\t +-.0e"
LONGEST_NUMBER = 16  # bytes, with its separator
MOST_DIGITS = 18  # that an int64 holds
WIDEST_POWER = 70
POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(-WIDEST_POWER, WIDEST_POWER + 1)])
DOUBT = 1e-15  # relative: more than the error of the two or three float64 roundings in `_to_float32`


@inline
def _to_float32(digits: int, power: int) -> np.float32:
    """`digits * 10 ** power`, or NaN where float64 arithmetic cannot tell which way it rounds."""
    if abs(power) > WIDEST_POWER:
        return np.float32(np.nan)
    value = digits * POWERS_OF_TEN[np.uint64(power + WIDEST_POWER)]
    low, high = np.float32(value * (1 - DOUBT)), np.float32(value * (1 + DOUBT))
    return low if low == high else np.float32(np.nan)


@inline
def _byte(data: Bytes, at: int) -> int:
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@inline
def _is_blank(byte: int) -> bool:
    return byte == SPACE or byte == TAB


@inline
def _read_number(data: Bytes, at: int) -> tuple[np.float32, int]:
    """The number at `at`, or NaN, and where it ends."""
    negative = _byte(data, at) == MINUS
    at += negative
    start, point, digits, power = at, -1, 0, 0
    while True:
        digit = _byte(data, at) - ZERO
        if 0 <= digit <= 9:
            if digits < 10 ** (MOST_DIGITS - 1):
                digits = digits * 10 + digit
            else:
                power += 1
        elif digit == POINT - ZERO and point < 0:
            point = at
        else:
            break
        at += 1
    sound = at - start > (point >= 0)
    power -= at - point - 1 if point >= 0 else 0
    if _byte(data, at) | 0x20 == LOWER_E:
        sign = _byte(data, at + 1)
        at += 1 + (sign == MINUS or sign == PLUS)
        start, exponent = at, 0
        while 0 <= _byte(data, at) - ZERO <= 9 and at - start < 3:
            exponent = exponent * 10 + _byte(data, at) - ZERO
            at += 1
        sound &= at > start
        power += -exponent if sign == MINUS else exponent
    value = _to_float32(digits, power) if sound else np.float32(np.nan)
    return value * np.float32(1 - 2 * negative), at


@kernel
def read_rows(data: Bytes, matrix: Float32s, spans: Int64s, parsed: Flags) -> int:
    """Parse lines of a word and its numbers, until `matrix` is full. Returns the number of lines that are not blank.

    `spans` gets each line's start, and its word's end. A line that is at all unusual is not marked in `parsed`.
    """
    at = rows = 0
    while at < len(data) and rows < len(matrix):
        while _is_blank(_byte(data, at)):
            at += 1
        if _byte(data, at) != NEWLINE:
            spans[rows, 0], column = at, 0
            while not _is_blank(_byte(data, at)) and _byte(data, at) != NEWLINE:
                at += 1
            spans[rows, 1], sound = at, True
            while sound and _is_blank(_byte(data, at)):
                at += 1
                if _byte(data, at) > SPACE:
                    value, at = _read_number(data, at)
                    sound = column < matrix.shape[1] and math.isfinite(value)
                    if sound:
                        matrix[np.uint64(rows), np.uint64(column)] = value
                        column += 1
            parsed[rows] = sound and column == matrix.shape[1] and _byte(data, at) == NEWLINE
            rows += 1
            while _byte(data, at) != NEWLINE:
                at += 1
        at += 1
    return rows


@inline
def _write_digits(text: Bytes, at: int, digits: int, decimals: int) -> int:
    """Write `digits / 10 ** decimals` with one digit before the point."""
    for place in range(decimals + 1, 1, -1):
        text[at + place] = ZERO + np.uint64(digits) % np.uint64(10)
        digits = np.int64(np.uint64(digits) // np.uint64(10))  # type: ignore[assignment]
    text[at], text[at + 1] = ZERO + digits, POINT
    return at + decimals + 2


@inline
def _write_number(text: Bytes, at: int, value: np.float32) -> int:
    """Write the fewest digits, from six on, that read back as `value`."""
    text[at] = MINUS
    at += math.copysign(1, value) < 0
    size = abs(value)
    if size == 0:
        return _write_digits(text, at, 0, 1)
    exponent = math.floor(math.log10(np.float64(size)))
    for decimals in range(5, 9):
        digits = int(size * POWERS_OF_TEN[WIDEST_POWER + decimals - exponent] + 0.5)
        if _to_float32(digits, exponent - decimals) == size:
            break
    if digits >= POWERS_OF_TEN[WIDEST_POWER + decimals + 1]:  # rounded up to the next power of ten
        digits, exponent = digits // 10, exponent + 1
    plain = -4 <= exponent <= 0
    while decimals - exponent * plain > 1 and digits % 10 == 0:
        digits, decimals = digits // 10, decimals - 1
    if plain:
        return _write_digits(text, at, digits, decimals - exponent)
    at = _write_digits(text, at, digits, decimals)
    text[at], text[at + 1] = LOWER_E, MINUS if exponent < 0 else PLUS
    text[at + 2], text[at + 3] = ZERO + abs(exponent) // 10, ZERO + abs(exponent) % 10
    return at + 4


@kernel
def _write_rows(matrix: Float32s, separator: int, text: Bytes) -> int:
    at = 0
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            at = _write_number(text, at, matrix[row, column]) + 1
            text[at - 1] = separator
        text[at - 1] = NEWLINE
    return at


def format_rows(matrix: Float32s, separator: bytes) -> bytes:
    """A line for each row of finite numbers."""
    text = np.empty(matrix.size * LONGEST_NUMBER, np.uint8)
    return text[: _write_rows(np.array(matrix, np.float32, order="C"), ord(separator), text)].tobytes()
