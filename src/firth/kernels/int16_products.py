"""The product `A Bᵀ` of float matrices, in 16-bit integers.

The shared axis is cut into spans. In each span, every row is scaled to the length `LENGTH` and rounded. So each number
fits 16 bits, and by the Cauchy-Schwarz inequality each dot product fits 32.

Rounded rows lie side by side in panels of `LANES`, and the number at `k` is paired with the one at `k + LANES`.
A kernel does the `share`-th of `shares` equal parts of its work. Every size is a multiple of `MULTIPLE`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.kernels.addresses import address, prefetch
from firth.kernels.compiler import inline, kernel
from firth.kernels.int16_pairs import add_dots, as_floats, paired, stepped, times, transposed
from firth.kernels.reductions import total
from firth.kernels.simd import LANES, fma, load, spread, store, zeros

MULTIPLE = 2 * LANES
LENGTH = 32_000
FLOOR = 1e-30  # added to a squared length, since the squares of tiny numbers underflow
LONGEST_SPAN = 1024  # a longer one is rounded more coarsely
HELD_PANELS = 128 // LANES  # of A, that stay in the second-level cache
ROWS = 4  # of A, against two panels of B, in the registers

# Tuples of which only the length matters: the compiler knows it, and makes a tile of so many rows.
_SQUARE = (0,) * LANES
_ROWS = (0,) * ROWS


class Rounded(NamedTuple):
    pairs: Float32s  # spans by panels by pairs by lanes
    units: Float32s  # for each span and row, what the integer 1 stands for

    @staticmethod
    def room_for(rows: int, depth: int, allocate: Callable[..., Float32s]) -> "Rounded":
        spans = math.ceil(depth / LONGEST_SPAN)
        pairs_in_span = math.ceil(depth / (spans * MULTIPLE)) * LANES
        return Rounded(pairs=allocate(spans, rows // LANES, pairs_in_span, LANES), units=allocate(spans, rows))


@inline
def _panels(count: int, share: int, shares: int) -> tuple[int, int]:
    """Where a share of the panels begins and ends."""
    return count * share // shares, count * (share + 1) // shares


@inline
def _span(pairs: Float32s, span: int, depth: int) -> tuple[int, int]:
    """Where a span begins and ends on the shared axis."""
    length = 2 * pairs.shape[2]
    return length * span, min(length * (span + 1), depth)


@kernel
def round_rows(matrix: Float32s, pairs: Float32s, units: Float32s, share: int, shares: int) -> None:
    """Fill the `pairs` and `units` of a `Rounded` from the rows of the matrix."""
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
                low = transposed(load(rows, k))
                high = transposed(load(rows, k + LANES))
                store(into, (k - start) // 2 * LANES, paired(times(low, factors), times(high, factors)))


@kernel
def round_columns(matrix: Float32s, pairs: Float32s, units: Float32s, share: int, shares: int) -> None:
    """As `round_rows` does for the transpose."""
    first, last = _panels(pairs.shape[1], share, shares)
    for span in range(len(pairs)):
        start, end = _span(pairs, span, len(matrix))
        span_units = address(units, span)
        for i in range(first * LANES, last * LANES):
            units[span, i] = FLOOR
        for k in range(start, end):
            row = address(matrix, k)
            for i in range(first * LANES, last * LANES, LANES):
                store(span_units, i, fma(load(row, i), load(row, i), load(span_units, i)))
        for i in range(first * LANES, last * LANES):
            units[span, i] = np.sqrt(units[span, i]) / LENGTH

        for k in range(start, end, MULTIPLE):
            rows = stepped(address(matrix, k), matrix.shape[1], _SQUARE)
            for panel in range(first, last):
                factors = np.float32(1) / load(span_units, panel * LANES)
                low = load(rows, panel * LANES)
                high = load(rows, (panel + matrix.shape[1]) * LANES)  # `LANES` rows further down
                into = stepped(address(pairs[span], panel), LANES, _SQUARE)
                store(into, (k - start) // 2 * LANES, paired(times(low, factors), times(high, factors)))


class _OutputTile(NamedTuple):
    """`ROWS` by `MULTIPLE` numbers of the product, and the span whose part is added to them."""

    row: int
    column: int
    span: int
    pairs: int  # in that span


@kernel
def multiply(a: Rounded, b: Rounded, depth: int, bias: Float32s, out: Float32s, share: int, shares: int) -> None:
    """Write `A Bᵀ + bias` to `out`. `depth` is the length of the shared axis."""
    first, last = _panels(a.pairs.shape[1], share, shares)
    for held in range(first, last, HELD_PANELS):
        held_end = min(held + HELD_PANELS, last)
        for span in range(len(a.pairs)):
            start, end = _span(a.pairs, span, depth)
            for column in range(0, out.shape[1], MULTIPLE):
                for row in range(held * LANES, held_end * LANES, ROWS):
                    _add_tile(a, b, bias, out, _OutputTile(row, column, span, pairs=(end - start) // 2))


@inline
def _add_tile(a: Rounded, b: Rounded, bias: Float32s, out: Float32s, tile: _OutputTile) -> None:
    row, column, span, pair_count = tile
    into = stepped(address(out, row), out.shape[1], _ROWS)
    rows = address(a.pairs[span], row // LANES)
    left = address(b.pairs[span], column // LANES)
    right = address(b.pairs[span], column // LANES + 1)
    prefetch(into, column)

    left_sums = zeros(into)
    right_sums = zeros(into)
    for k in range(pair_count):
        pairs = spread(rows, k * LANES + row % LANES, into)
        left_sums = add_dots(pairs, load(left, k * LANES), left_sums)
        right_sums = add_dots(pairs, load(right, k * LANES), right_sums)

    row_units = spread(address(a.units, span), row, into)
    biases = stepped(address(bias, 0), 0, _ROWS)
    for at, sums in ((column, left_sums), (column + LANES, right_sums)):
        before = load(into, at) if span > 0 else load(biases, at)
        scaled = times(as_floats(sums), row_units)
        store(into, at, fma(scaled, load(address(b.units, span), at), before))
