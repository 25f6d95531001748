"""Kernels that read and write rows of decimal numbers, exactly and much faster than Python's `float` and `repr`."""

import math

import numpy as np

from firth.base.arrays import Bytes, Flags, Float32s, Int64s
from firth.kernels.compiler import inline, kernel

NEWLINE = ord("\n")
TAB = ord("\t")
SPACE = ord(" ")
PLUS = ord("+")
MINUS = ord("-")
POINT = ord(".")
ZERO = ord("0")
LOWER_E = ord("e")
LOWER_CASE_BIT = 0x20

LONGEST_NUMBER = 16  # bytes, with its separator
MOST_DIGITS = 18  # that an int64 holds
MOST_EXPONENT_DIGITS = 3
FEWEST_DECIMALS = 5  # that are tried in writing
MOST_DECIMALS = 8  # with these, every float32 reads back
LEAST_PLAIN_EXPONENT = -4  # a smaller number is written with its exponent
WIDEST_POWER = 70
POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(-WIDEST_POWER, WIDEST_POWER + 1)])
DOUBT = 1e-15  # relative: more than the error of the two or three float64 roundings in `_to_float32`


@inline
def _to_float32(digits: int, power: int) -> np.float32:
    """`digits * 10 ** power`, or NaN where float64 arithmetic cannot tell which way it rounds."""
    if abs(power) > WIDEST_POWER:
        return np.float32(np.nan)
    value = digits * POWERS_OF_TEN[np.uint64(power + WIDEST_POWER)]
    low = np.float32(value * (1 - DOUBT))
    high = np.float32(value * (1 + DOUBT))
    return low if low == high else np.float32(np.nan)


@inline
def _byte(data: Bytes, at: int) -> int:
    """An unsigned index spares Numba's test for a negative one."""
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@inline
def _is_blank(byte: int) -> bool:
    return byte == SPACE or byte == TAB


@inline
def _read_digits(data: Bytes, at: int) -> tuple[int, int, bool, int]:
    """A number's digits as an integer, the power of ten to multiply it by, whether it has any, and where they end."""
    start = at
    point = -1
    digits = 0
    power = 0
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
    count = at - start
    if point >= 0:
        count -= 1
        power -= at - point - 1
    return digits, power, count > 0, at


@inline
def _read_exponent(data: Bytes, at: int) -> tuple[int, bool, int]:
    """The signed integer that follows an `e`, whether it has any digits, and where they end."""
    sign = _byte(data, at)
    if sign == MINUS or sign == PLUS:
        at += 1
    start = at
    exponent = 0
    while 0 <= _byte(data, at) - ZERO <= 9 and at - start < MOST_EXPONENT_DIGITS:
        exponent = exponent * 10 + _byte(data, at) - ZERO
        at += 1
    if sign == MINUS:
        exponent = -exponent
    return exponent, at > start, at


@inline
def _read_number(data: Bytes, at: int) -> tuple[np.float32, int]:
    """The number at `at`, or NaN, and where it ends."""
    # Signs come at random, and a branch on one would often be mispredicted. So it is used as the number 0 or 1.
    minus_signs = int(_byte(data, at) == MINUS)
    digits, power, is_number, at = _read_digits(data, at + minus_signs)
    if _byte(data, at) | LOWER_CASE_BIT == LOWER_E:
        exponent, has_exponent, at = _read_exponent(data, at + 1)
        is_number &= has_exponent
        power += exponent
    size = _to_float32(digits, power) if is_number else np.float32(np.nan)
    return size * np.float32(1 - 2 * minus_signs), at


@inline
def _read_row(data: Bytes, at: int, matrix: Float32s, row: int) -> tuple[bool, int]:
    """Parse the numbers after a word. Returns whether they fill the row and end the line, and where it stopped."""
    column = 0
    is_usual = True
    while is_usual and _is_blank(_byte(data, at)):
        at += 1
        if _byte(data, at) > SPACE:
            value, at = _read_number(data, at)
            is_usual = column < matrix.shape[1] and math.isfinite(value)
            if is_usual:
                matrix[np.uint64(row), np.uint64(column)] = value
                column += 1
    return is_usual and column == matrix.shape[1] and _byte(data, at) == NEWLINE, at


@kernel
def read_rows(data: Bytes, matrix: Float32s, spans: Int64s, parsed: Flags) -> int:
    """Parse lines of a word and its numbers, until `matrix` is full. Returns the number of lines that are not blank.

    `data` must end in a newline. `spans` gets each line's start, and its word's end. A line that is at all unusual is
    not marked in `parsed`.
    """
    at = 0
    row = 0
    while at < len(data) and row < len(matrix):
        while _is_blank(_byte(data, at)):
            at += 1
        if _byte(data, at) != NEWLINE:
            spans[row, 0] = at
            while not _is_blank(_byte(data, at)) and _byte(data, at) != NEWLINE:
                at += 1
            spans[row, 1] = at
            parsed[row], at = _read_row(data, at, matrix, row)
            row += 1
            while _byte(data, at) != NEWLINE:
                at += 1
        at += 1
    return row


@inline
def _write_digits(text: Bytes, at: int, digits: int, decimals: int) -> int:
    """Write `digits / 10 ** decimals` with one digit before the point."""
    for place in range(decimals + 1, 1, -1):
        text[at + place] = ZERO + np.uint64(digits) % np.uint64(10)
        digits = np.int64(np.uint64(digits) // np.uint64(10))  # type: ignore[assignment]
    text[at] = ZERO + digits
    text[at + 1] = POINT
    return at + decimals + 2


@inline
def _write_exponent(text: Bytes, at: int, exponent: int) -> int:
    text[at] = LOWER_E
    text[at + 1] = MINUS if exponent < 0 else PLUS
    text[at + 2] = ZERO + abs(exponent) // 10
    text[at + 3] = ZERO + abs(exponent) % 10
    return at + 4


@inline
def _fewest_digits(size: np.float32) -> tuple[int, int, int]:
    """Digits, decimals and an exponent for which `digits / 10 ** decimals * 10 ** exponent` reads back as `size`."""
    exponent = math.floor(math.log10(np.float64(size)))
    for decimals in range(FEWEST_DECIMALS, MOST_DECIMALS + 1):
        digits = int(size * POWERS_OF_TEN[WIDEST_POWER + decimals - exponent] + 0.5)
        if _to_float32(digits, exponent - decimals) == size:
            break
    if digits >= POWERS_OF_TEN[WIDEST_POWER + decimals + 1]:  # rounded up to the next power of ten
        digits //= 10
        exponent += 1
    return digits, decimals, exponent


@inline
def _write_number(text: Bytes, at: int, value: np.float32) -> int:
    """Write the fewest digits that read back as `value`. Returns where they end."""
    # As in reading, the sign takes no branch: a minus is always written, and a positive number overwrites it.
    text[at] = MINUS
    at += int(math.copysign(1, value) < 0)
    size = abs(value)
    if size == 0:
        return _write_digits(text, at, 0, 1)
    digits, decimals, exponent = _fewest_digits(size)
    is_plain = LEAST_PLAIN_EXPONENT <= exponent <= 0
    if is_plain:
        decimals -= exponent
    while decimals > 1 and digits % 10 == 0:
        digits //= 10
        decimals -= 1
    at = _write_digits(text, at, digits, decimals)
    return at if is_plain else _write_exponent(text, at, exponent)


@kernel
def _write_rows(matrix: Float32s, separator: int, text: Bytes) -> int:
    at = 0
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            at = _write_number(text, at, matrix[row, column])
            text[at] = separator
            at += 1
        text[at - 1] = NEWLINE
    return at


def format_rows(matrix: Float32s, separator: bytes) -> bytes:
    """A line for each row of finite numbers."""
    text = np.empty(matrix.size * LONGEST_NUMBER, np.uint8)
    length = _write_rows(np.array(matrix, np.float32, order="C"), ord(separator), text)
    return text[:length].tobytes()
