"""SIMD on pairs of 16-bit integers. A pair, or a 32-bit sum, travels as the bits of one lane of floats."""

from typing import Any

from llvmlite import ir
from numba import types

from firth.kernels.primitive import Value, primitive
from firth.kernels.simd import LANES, ROUNDER, each, shuffle

_INTS, _FLOATS = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.FloatType(), LANES)
_HALVES, _WIDENED = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))


@primitive(lambda first, second: first)
def paired(builder: Any, first: Value, second: Value) -> Value:
    """Round the floats of two vectors, which must fit 16 bits, and join them lane by lane."""

    def pair(*both: Value) -> Value:
        low, high = (builder.bitcast(builder.fadd(one, _FLOATS([ROUNDER] * LANES)), _INTS) for one in both)
        joined = builder.or_(builder.and_(low, _INTS([0xFFFF] * LANES)), builder.shl(high, _INTS([16] * LANES)))
        return builder.bitcast(joined, _FLOATS)

    return each(pair, first, second)


@primitive(lambda a, b, sums: sums)
def add_dots(builder: Any, a: Value, b: Value, sums: Value) -> Value:
    """Add the dot product of two pairs to each lane's sum. On x86, LLVM makes this `pmaddwd` and an addition."""

    def add(a: Value, b: Value, sums: Value) -> Value:
        products = builder.mul(*(builder.sext(builder.bitcast(pairs, _HALVES), _WIDENED) for pairs in (a, b)))
        dots = builder.add(*(shuffle(builder, products, products, list(range(i, 2 * LANES, 2))) for i in (0, 1)))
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
    """Of `LANES` vectors. Each round swaps one bit of the row's number with that bit of the lane's."""
    for bit in (1 << power for power in range(LANES.bit_length() - 1)):
        orders = [[(lane & ~bit | half) + LANES * bool(lane & bit) for lane in range(LANES)] for half in (0, bit)]
        square = [shuffle(builder, square[i & ~bit], square[i | bit], orders[bool(i & bit)]) for i in range(LANES)]
    return square


@primitive(lambda first, step, shape: types.UniTuple(first, len(shape)))
def stepped(builder: Any, first: Value, step: Value, shape: Value) -> Value:
    """A tile of addresses that lie `step` apart, as long as the tuple `shape`."""
    return [builder.gep(first, [builder.mul(step, step.type(i))]) for i in range(len(shape))]
