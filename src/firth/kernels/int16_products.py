"""The product `A Bᵀ` of float matrices, in 16-bit integers.

The shared axis is cut into spans. In each span, every row is scaled to the length `LENGTH` and rounded. So each number
fits 16 bits, and by the Cauchy-Schwarz inequality each dot product fits 32.

Rounded rows lie side by side in panels of `LANES`, and the number at `k` is paired with the one at `k + LANES`.
A kernel does the `share`-th of `shares` equal parts of its work. Every size is a multiple of `MULTIPLE`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.kernels.compiler import inline, kernel
from firth.kernels.int16_pairs import add_dots, as_floats, paired, stepped, times, transposed
from firth.kernels.simd import LANES, address, fma, load, prefetch, spread, store, total, zeros

MULTIPLE = 2 * LANES
LENGTH = 32_000
FLOOR = 1e-30  # added to a squared length, since the squares of tiny numbers underflow
LONGEST_SPAN = 1024  # a longer one is rounded more coarsely
HELD_PANELS = 128 // LANES  # of A, in the second cache
ROWS = 4  # of A, against two panels of B, in the registers
_SQUARE, _ROWS = (0,) * LANES, (0,) * ROWS


class Rounded(NamedTuple):
    pairs: Float32s  # spans by panels by pairs by lanes
    units: Float32s  # for each span and row, what the integer 1 stands for

    @staticmethod
    def room_for(rows: int, depth: int, allocate: Callable[..., Float32s]) -> "Rounded":
        spans = -(-depth // LONGEST_SPAN)
        pairs = -(-depth // (spans * MULTIPLE)) * LANES
        return Rounded(allocate(spans, rows // LANES, pairs, LANES), allocate(spans, rows))


@inline
def _panels(count: int, share: int, shares: int) -> tuple[int, int]:
    return count * share // shares, count * (share + 1) // shares


@inline
def _span(pairs: Float32s, span: int, depth: int) -> tuple[int, int]:
    return 2 * pairs.shape[2] * span, min(2 * pairs.shape[2] * (span + 1), depth)


@kernel
def round_rows(matrix: Float32s, pairs: Float32s, units: Float32s, share: int, shares: int) -> None:
    first, last = _panels(pairs.shape[1], share, shares)
    for panel in range(first, last):
        rows = stepped(address(matrix, panel * LANES), matrix.shape[1], _SQUARE)
        for span in range(len(pairs)):
            start, end = _span(pairs, span, matrix.shape[1])
            squares = zeros(rows)
            for k in range(start, end, LANES):
                squares = fma(load(rows, k), load(rows, k), squares)
            for i in range(LANES):
                units[span, panel * LANES + i] = np.sqrt(total(squares[i]) + np.float32(FLOOR)) / LENGTH
            factors = np.float32(1) / load(address(units, span), panel * LANES)
            into = stepped(address(pairs[span], panel), LANES, _SQUARE)
            for k in range(start, end, MULTIPLE):
                low, high = transposed(load(rows, k)), transposed(load(rows, k + LANES))
                store(into, (k - start) // 2 * LANES, paired(times(low, factors), times(high, factors)))


@kernel
def round_columns(matrix: Float32s, pairs: Float32s, units: Float32s, share: int, shares: int) -> None:
    """As `round_rows` does for the transpose."""
    first, last = _panels(pairs.shape[1], share, shares)
    for span in range(len(pairs)):
        (start, end), unit = _span(pairs, span, len(matrix)), address(units, span)
        for i in range(first * LANES, last * LANES):
            units[span, i] = FLOOR
        for k in range(start, end):
            row = address(matrix, k)
            for i in range(first * LANES, last * LANES, LANES):
                store(unit, i, fma(load(row, i), load(row, i), load(unit, i)))
        for i in range(first * LANES, last * LANES):
            units[span, i] = np.sqrt(units[span, i]) / LENGTH
        for k in range(start, end, MULTIPLE):
            rows = stepped(address(matrix, k), matrix.shape[1], _SQUARE)
            for panel in range(first, last):
                factors = np.float32(1) / load(unit, panel * LANES)
                low, high = load(rows, panel * LANES), load(rows, (panel + matrix.shape[1]) * LANES)
                into = stepped(address(pairs[span], panel), LANES, _SQUARE)
                store(into, (k - start) // 2 * LANES, paired(times(low, factors), times(high, factors)))


@kernel
def multiply(a: Rounded, b: Rounded, depth: int, bias: Float32s, out: Float32s, share: int, shares: int) -> None:
    first, last = _panels(a.pairs.shape[1], share, shares)
    for held in range(first, last, HELD_PANELS):
        for span in range(len(a.pairs)):
            start, end = _span(a.pairs, span, depth)
            for column in range(0, out.shape[1], MULTIPLE):
                for row in range(held * LANES, min(held + HELD_PANELS, last) * LANES, ROWS):
                    _add_tile(a, b, span, (end - start) // 2, row, column, bias, out)


@inline
def _add_tile(
    a: Rounded, b: Rounded, span: int, count: int, row: int, column: int, bias: Float32s, out: Float32s
) -> None:
    into, rows = stepped(address(out, row), out.shape[1], _ROWS), address(a.pairs[span], row // LANES)
    left, right = address(b.pairs[span], column // LANES), address(b.pairs[span], column // LANES + 1)
    prefetch(into, column)
    left_sums, right_sums = zeros(into), zeros(into)
    for k in range(count):
        pairs = spread(rows, k * LANES + row % LANES, into)
        left_sums = add_dots(pairs, load(left, k * LANES), left_sums)
        right_sums = add_dots(pairs, load(right, k * LANES), right_sums)
    row_units = spread(address(a.units, span), row, into)
    for at, sums in ((column, left_sums), (column + LANES, right_sums)):
        before = load(into, at) if span else load(stepped(address(bias, 0), 0, _ROWS), at)
        store(into, at, fma(times(as_floats(sums), row_units), load(address(b.units, span), at), before))
