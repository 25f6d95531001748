"""SIMD on pairs of 16-bit integers. A pair, or a 32-bit sum, travels as the bits of one lane of floats."""

from typing import Any

from llvmlite import ir
from numba import types

from firth.kernels.primitive import Value, primitive
from firth.kernels.simd import LANES, ROUNDER, each, shuffle

_INTS = ir.VectorType(ir.IntType(32), LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_HALVES = ir.VectorType(ir.IntType(16), 2 * LANES)
_WIDENED = ir.VectorType(ir.IntType(32), 2 * LANES)
_LOW_HALF = _INTS([0xFFFF] * LANES)
_HALF_BITS = _INTS([16] * LANES)


@primitive(lambda first, second: first)
def paired(builder: Any, first: Value, second: Value) -> Value:
    """Round the floats of two vectors, which must fit 16 bits, and join them lane by lane."""

    def rounded(floats: Value) -> Value:
        return builder.bitcast(builder.fadd(floats, _FLOATS([ROUNDER] * LANES)), _INTS)

    def pair(first: Value, second: Value) -> Value:
        low = builder.and_(rounded(first), _LOW_HALF)
        high = builder.shl(rounded(second), _HALF_BITS)
        return builder.bitcast(builder.or_(low, high), _FLOATS)

    return each(pair, first, second)


@primitive(lambda a, b, sums: sums)
def add_dots(builder: Any, a: Value, b: Value, sums: Value) -> Value:
    """Add the dot product of two pairs to each lane's sum. On x86, LLVM makes this `pmaddwd` and an addition."""

    def widened(pairs: Value) -> Value:
        return builder.sext(builder.bitcast(pairs, _HALVES), _WIDENED)

    def add(a: Value, b: Value, sums: Value) -> Value:
        products = builder.mul(widened(a), widened(b))
        even = shuffle(builder, products, products, list(range(0, 2 * LANES, 2)))
        odd = shuffle(builder, products, products, list(range(1, 2 * LANES, 2)))
        dots = builder.add(even, odd)
        return builder.bitcast(builder.add(builder.bitcast(sums, _INTS), dots), _FLOATS)

    return each(add, a, b, sums)


@primitive(lambda sums: sums)
def as_floats(builder: Any, sums: Value) -> Value:
    return each(lambda one: builder.sitofp(builder.bitcast(one, _INTS), _FLOATS), sums)


@primitive(lambda a, b: a)
def times(builder: Any, a: Value, b: Value) -> Value:
    """`a * b`, for each row of a tile."""
    return each(builder.fmul, a, b)


@primitive(lambda square: square)
def transposed(builder: Any, square: Value) -> Value:
    """The transpose of `LANES` vectors. Each round swaps one bit of the row's number with that bit of the lane's."""
    bit = 1
    while bit < LANES:
        square = [_row_after_swap(builder, square, row, bit) for row in range(LANES)]
        bit *= 2
    return square


def _row_after_swap(builder: Any, square: Value, row: int, bit: int) -> Value:
    order = []
    for lane in range(LANES):
        source_lane = (lane & ~bit) | (row & bit)
        order.append(LANES + source_lane if lane & bit else source_lane)
    return shuffle(builder, square[row & ~bit], square[row | bit], order)


@primitive(lambda first, step, shape: types.UniTuple(first, len(shape)))
def stepped(builder: Any, first: Value, step: Value, shape: Value) -> Value:
    """A tile of addresses that lie `step` apart, as long as the tuple `shape`."""
    return [builder.gep(first, [builder.mul(step, step.type(i))]) for i in range(len(shape))]
