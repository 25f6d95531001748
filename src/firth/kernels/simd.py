"""Explicit SIMD for kernels, in LLVM's portable instructions.

A row is read `LANES` floats at a time through its address (`addresses.py`). A tile is a tuple of up to `TILE`
addresses; `load`, `fma` and the rest work on all of its rows at once, unrolled, so that they stay in registers. The
scores of an input against a tile fill one vector of `TILE` lanes. Vectors take `+ - * /`, with scalars too.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features

from firth.kernels.primitive import FloatsType, Value, call, define, primitive

Floats = Any  # a SIMD vector
Address = Any  # a pointer into an array
Tile = Any  # a tuple of addresses

FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in FEATURES else 8  # elsewhere a tile of 16-float vectors would not fit the registers
TILE = 8
REGISTERS = 32 if LANES == 16 else 16
CACHE_LINE = 16  # floats
ROUNDER = 1.5 * 2**23  # adding it to a float32 leaves the nearest whole number in the low bits

_FLOAT = ir.FloatType()
_INT = ir.IntType(32)
_lanes = FloatsType(LANES)
_scores = FloatsType(TILE)
_FUSE = ("contract",)  # lets LLVM make one instruction of a product and a sum
_SPARE_REGISTERS = 3

# The fields of a float32.
_MANTISSA_BITS = 23
_MANTISSA_MASK = (1 << _MANTISSA_BITS) - 1
_BITS_OF_ONE = 127 << _MANTISSA_BITS


def like(shape: Any, kind: Any) -> Any:
    """The type `kind`, or a tuple of it if `shape` is a tuple."""
    return types.UniTuple(kind, len(shape)) if isinstance(shape, types.BaseTuple) else kind


def each(emit: Callable[..., Value], *values: Value) -> Value:
    """Apply `emit` along the values that are tuples."""
    sizes = [len(value) for value in values if isinstance(value, list)]
    if not sizes:
        return emit(*values)
    columns = [value if isinstance(value, list) else [value] * sizes[0] for value in values]
    return [emit(*row) for row in zip(*columns, strict=True)]


def shuffle(builder: Any, first: Value, second: Value, order: list[int]) -> Value:
    """Pick lanes of two vectors. Those of the second are numbered after those of the first."""
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(order))


def _splat(builder: Any, value: Value, count: int) -> Value:
    """A scalar in every lane. A vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    single = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, _INT(0))
    return shuffle(builder, single, single, [0] * count)


def _pointer(builder: Any, address: Value, offset: Value, count: int) -> Value:
    return builder.bitcast(builder.gep(address, [offset]), ir.VectorType(_FLOAT, count).as_pointer())


def _load(builder: Any, address: Value, offset: Value, count: int = LANES) -> Value:
    return builder.load(_pointer(builder, address, offset, count), align=4)


def _store(builder: Any, address: Value, offset: Value, value: Value) -> None:
    builder.store(value, _pointer(builder, address, offset, value.type.count), align=4)


def _fma(builder: Any, a: Value, b: Value, c: Value) -> Value:
    return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)


@primitive(lambda where, offset: like(where, _lanes))
def load(builder: Any, where: Value, offset: Value) -> Value:
    return each(lambda row: _load(builder, row, offset), where)


@primitive(types.void)
def store(builder: Any, where: Value, offset: Value, values: Value) -> None:
    each(lambda row, value: _store(builder, row, offset, value), where, values)


@primitive(types.void)
def add_to(builder: Any, where: Value, offset: Value, values: Value) -> None:
    """Add row by row, so that a row that stands in a tile twice gets both changes."""

    def add(row: Value, value: Value) -> None:
        _store(builder, row, offset, builder.fadd(_load(builder, row, offset), value, flags=_FUSE))

    each(add, where, values)


@primitive(lambda shape: like(shape, _lanes))
def zeros(builder: Any, shape: Value) -> Value:
    """A vector of zeros for a row, or one for each row of a tile."""
    return each(lambda _: ir.VectorType(_FLOAT, LANES)(None), shape)


@primitive(lambda where, offset, shape: like(shape, _lanes))
def spread(builder: Any, where: Value, offset: Value, shape: Value) -> Value:
    """Successive floats, one for each row of a tile, each copied to all lanes."""
    first = builder.gep(where, [offset])
    places = [builder.gep(first, [_INT(i)]) for i in range(len(shape))]
    return [_splat(builder, builder.load(place), LANES) for place in places]


@primitive(_lanes)
def repeated(builder: Any, scores: Value) -> Value:
    """A whole vector, filled with copies of a tile's scores."""
    return shuffle(builder, scores, scores, [lane % TILE for lane in range(LANES)])


@primitive(lambda a, b, c: c)
def fma(builder: Any, a: Value, b: Value, c: Value) -> Value:
    """`a * b + c`, for each row of a tile."""
    return each(lambda *values: _fma(builder, *values), a, b, c)


@primitive(lambda firsts: types.UniTuple(_lanes, len(firsts) * TILE))
def zeros_for_pairs(builder: Any, firsts: Value) -> Value:
    """The `sums` of `fma_of_pairs`."""
    return [ir.VectorType(_FLOAT, LANES)(None)] * (len(firsts) * TILE)


@primitive(lambda firsts, seconds, sums: sums)
def fma_of_pairs(builder: Any, firsts: Value, seconds: Value, sums: Value) -> Value:
    """Add `firsts[i] * seconds[j]` to `sums[i * TILE + j]`, for every pair."""
    for j, second in enumerate(seconds):
        for i, first in enumerate(firsts):
            sums[i * TILE + j] = _fma(builder, first, second, sums[i * TILE + j])
    return sums


@primitive(_lanes)
def exchange(builder: Any, tile: Value, offset: Value, vector: Value, weights: Value) -> Value:
    """Add a multiple of `vector` to each row of a tile, and return the weighted sum of the old rows."""
    weighted = None
    for row, weight in zip(tile, weights, strict=True):
        old = _load(builder, row, offset)
        weighted = builder.fmul(weight, old) if weighted is None else _fma(builder, weight, old, weighted)
        _store(builder, row, offset, _fma(builder, weight, vector, old))
    return weighted


@primitive(_lanes)
def combine(builder: Any, weights: Value, rows: Value, start: Value) -> Value:
    """`start` plus the weighted sum of a tile's rows."""
    for weight, row in zip(weights, rows, strict=True):
        start = _fma(builder, weight, row, start)
    return start


def _room_for(size: int) -> int:
    """How many rows of a tile fit the registers, beside a sum for each of its rows."""
    return min(size, REGISTERS - size - _SPARE_REGISTERS)


@primitive(lambda tile, offset: types.UniTuple(_lanes, _room_for(len(tile))))
def hold(builder: Any, tile: Value, offset: Value) -> Value:
    """Load as many of a tile's rows as can stay in registers."""
    return [_load(builder, row, offset) for row in tile[: _room_for(len(tile))]]


@primitive(lambda held, tile, offset: like(tile, _lanes))
def refill(builder: Any, held: Value, tile: Value, offset: Value) -> Value:
    """The rows that `hold` loaded, and the rest from memory."""
    return held + [_load(builder, row, offset) for row in tile[len(held) :]]


@primitive(_scores)
def load_scores(builder: Any, where: Value, offset: Value) -> Value:
    """A float for each row of a full tile."""
    return _load(builder, where, offset, TILE)


@primitive(_scores)
def zero_scores(builder: Any) -> Value:
    return ir.VectorType(_FLOAT, TILE)(None)


@primitive(_scores)
def ones_at(builder: Any, bits: Value) -> Value:
    """1 in lane `i` where bit `i` is set, else 0."""
    mask = builder.bitcast(builder.trunc(bits, ir.IntType(TILE)), ir.VectorType(ir.IntType(1), TILE))
    kind = ir.VectorType(_FLOAT, TILE)
    return builder.select(mask, kind([1.0] * TILE), kind(None))


@primitive(lambda value, then, otherwise: value)
def where_positive(builder: Any, value: Value, then: Value, otherwise: Value) -> Value:
    is_positive = builder.fcmp_ordered(">", value, value.type(None))
    count = value.type.count
    return builder.select(is_positive, _splat(builder, then, count), _splat(builder, otherwise, count))


@primitive(lambda a, b: a)
def maximum(builder: Any, a: Value, b: Value) -> Value:
    b = _splat(builder, b, a.type.count)
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@primitive(lambda value: value)
def magnitude(builder: Any, value: Value) -> Value:
    return call(builder, f"llvm.fabs.v{value.type.count}f32", value.type, value)


@primitive(lambda x, coefficients: x)
def polynomial(builder: Any, x: Value, coefficients: Value) -> Value:
    """Horner's rule, highest power first."""
    value, *rest = (_splat(builder, coefficient, x.type.count) for coefficient in coefficients)
    for coefficient in rest:
        value = _fma(builder, value, x, coefficient)
    return value


@primitive(lambda value, biased: value)
def scale_by_power_of_two(builder: Any, value: Value, biased: Value) -> Value:
    """`value * 2 ** n`, where `n` is the whole number in the low bits of `biased`."""
    integers = ir.VectorType(_INT, value.type.count)
    exponent = builder.shl(builder.bitcast(biased, integers), integers([_MANTISSA_BITS] * value.type.count))
    return builder.bitcast(builder.add(builder.bitcast(value, integers), exponent), value.type)


@primitive(lambda value: types.UniTuple(value, 2))
def mantissa_and_exponent(builder: Any, value: Value) -> Value:
    """`m` from 1 to 2 and a whole `e`, such that a positive value is `m * 2 ** e`."""
    integers = ir.VectorType(_INT, value.type.count)
    one = integers([_BITS_OF_ONE] * integers.count)
    bits = builder.bitcast(value, integers)
    exponent = builder.ashr(builder.sub(bits, one), integers([_MANTISSA_BITS] * integers.count))
    mantissa = builder.or_(builder.and_(bits, integers([_MANTISSA_MASK] * integers.count)), one)
    return [builder.bitcast(mantissa, value.type), builder.sitofp(exponent, value.type)]


def _define_arithmetic(function: Any, instruction: str) -> None:
    """Let an operator take two vectors, or a vector and a scalar."""

    def result(*kinds: Any) -> Any:
        return next((kind for kind in kinds if isinstance(kind, FloatsType)), None)

    def emit(builder: Any, a: Value, b: Value) -> Value:
        count = a.type.count if isinstance(a.type, ir.VectorType) else b.type.count
        operation = getattr(builder, instruction)
        return operation(_splat(builder, a, count), _splat(builder, b, count), flags=_FUSE)

    for accepted in ((FloatsType, FloatsType), (FloatsType, types.Float), (types.Float, FloatsType)):
        define(function, emit, result, *accepted)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.iadd, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")
