"""Explicit SIMD for kernels, in LLVM's portable instructions.

A row is read `LANES` floats at a time through its address. A tile is a tuple of up to `TILE` addresses; `load`,
`fma` and the rest work on all of its rows at once, unrolled, so that they stay in registers. The scores of an
input against a tile fill one vector of `TILE` lanes. Vectors take `+ - * /`, with scalars too.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features

from firth.kernels.primitive import FloatsType, Value, call, define, primitive

Floats = Any
Address = Any
Tile = Any

FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in FEATURES else 8  # elsewhere a tile of 16-float vectors would not fit the registers
TILE = 8
REGISTERS = 32 if LANES == 16 else 16
CACHE_LINE = 16  # floats
ROUNDER = 1.5 * 2**23  # adding it to a float32 leaves the nearest whole number in the low bits

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_lanes, _scores = FloatsType(LANES), FloatsType(TILE)
_FUSE = ("contract",)


def _like(shape: Any, kind: Any) -> Any:
    return types.UniTuple(kind, len(shape)) if isinstance(shape, types.BaseTuple) else kind


def each(emit: Callable[..., Value], *values: Value) -> Value:
    """Apply `emit` along the values that are tuples."""
    sizes = [len(value) for value in values if isinstance(value, list)]
    if not sizes:
        return emit(*values)
    return [emit(*(value[i] if isinstance(value, list) else value for value in values)) for i in range(sizes[0])]


def shuffle(builder: Any, first: Value, second: Value, order: list[int]) -> Value:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(order))


def _splat(builder: Any, value: Value, count: int) -> Value:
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


def _row(builder: Any, array: Value, index: Value) -> Value:
    for axis in range(1, array.shape.type.count):
        index = builder.mul(index, builder.extract_value(array.shape, axis))
    return builder.gep(array.data, [index])


@primitive(lambda array, index: _like(index, types.CPointer(array.dtype)))
def address(builder: Any, array: Value, index: Value) -> Value:
    """Where `array[index]` begins, for a C-contiguous array. A tuple of indices gives a tile."""
    return each(lambda i: _row(builder, array, i), index)


@primitive(lambda matrix, rows, at, shape: _like(shape, types.CPointer(matrix.dtype)))
def tile_of(builder: Any, matrix: Value, rows: Value, at: Value, shape: Value) -> Value:
    """The tile of `matrix[rows[at]]`, `matrix[rows[at + 1]]` and so on, as long as the tuple `shape`."""
    indices = [builder.load(builder.gep(rows, [builder.add(at, at.type(i))])) for i in range(len(shape))]
    return [_row(builder, matrix, builder.sext(index, at.type)) for index in indices]


@primitive(lambda where, offset: _like(where, _lanes))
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


@primitive(types.void)
def prefetch(builder: Any, where: Value, offset: Value) -> None:
    """Start to fetch a cache line that will be written."""

    def fetch(row: Value) -> None:
        line = builder.bitcast(builder.gep(row, [offset]), ir.IntType(8).as_pointer())
        call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(1), _INT(3), _INT(1))

    each(fetch, where)


@primitive(lambda shape: _like(shape, _lanes))
def zeros(builder: Any, shape: Value) -> Value:
    """A vector of zeros for a row, or one for each row of a tile."""
    return each(lambda _: ir.VectorType(_FLOAT, LANES)(None), shape)


@primitive(lambda where, offset, shape: _like(shape, _lanes))
def spread(builder: Any, where: Value, offset: Value, shape: Value) -> Value:
    """Successive floats, one for each row of a tile, each copied to all lanes."""
    first = builder.gep(where, [offset])
    return [_splat(builder, builder.load(builder.gep(first, [_INT(i)])), LANES) for i in range(len(shape))]


@primitive(lambda a, b, c: c)
def fma(builder: Any, a: Value, b: Value, c: Value) -> Value:
    """`a * b + c`, for each row of a tile."""
    return each(lambda *values: _fma(builder, *values), a, b, c)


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
    return min(size, REGISTERS - size - 3)


@primitive(lambda tile, offset: types.UniTuple(_lanes, _room_for(len(tile))))
def hold(builder: Any, tile: Value, offset: Value) -> Value:
    """Load as many of a tile's rows as fit the registers beside a sum for each row, and three spare."""
    return [_load(builder, row, offset) for row in tile[: _room_for(len(tile))]]


@primitive(lambda held, tile, offset: _like(tile, _lanes))
def refill(builder: Any, held: Value, tile: Value, offset: Value) -> Value:
    """The rows that `hold` loaded, and the rest from memory."""
    return held + [_load(builder, row, offset) for row in tile[len(held) :]]


@primitive(types.float32)
def total(builder: Any, value: Value) -> Value:
    name = f"llvm.vector.reduce.fadd.v{value.type.count}f32"
    return call(builder, name, _FLOAT, _FLOAT(-0.0), value, fastmath=("reassoc",))


@primitive(types.float32)
def largest(builder: Any, value: Value) -> Value:
    return call(builder, f"llvm.vector.reduce.fmax.v{value.type.count}f32", _FLOAT, value)


@primitive(_scores)
def totals(builder: Any, vectors: Value) -> Value:
    """The total of each vector of a tile, as one vector: a transposed reduction, within groups of four lanes first."""
    vectors = vectors + [vectors[0].type(None)] * (TILE - len(vectors))
    groups = range(0, LANES, 4)
    for low in ((0, LANES, 1, LANES + 1), (0, 1, LANES, LANES + 1)):
        halves = [[group + half + lane for group in groups for lane in low] for half in (0, 2)]
        vectors = [
            builder.fadd(*(shuffle(builder, a, b, half) for half in halves))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    parts = [[start + group + lane for start in (0, LANES) for lane in range(4)] for group in groups]
    return reduce(builder.fadd, [shuffle(builder, vectors[0], vectors[1], part) for part in parts])


@primitive(_scores)
def load_scores(builder: Any, where: Value, offset: Value) -> Value:
    return _load(builder, where, offset, TILE)


@primitive(_scores)
def ones_at(builder: Any, bits: Value) -> Value:
    """1 in lane `i` where bit `i` is set, else 0."""
    mask = builder.bitcast(builder.trunc(bits, ir.IntType(TILE)), ir.VectorType(ir.IntType(1), TILE))
    kind = ir.VectorType(_FLOAT, TILE)
    return builder.select(mask, kind([1.0] * TILE), kind(None))


@primitive(lambda value, then, otherwise: value)
def where_positive(builder: Any, value: Value, then: Value, otherwise: Value) -> Value:
    choices = (_splat(builder, choice, value.type.count) for choice in (then, otherwise))
    return builder.select(builder.fcmp_ordered(">", value, value.type(None)), *choices)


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
    exponent = builder.shl(builder.bitcast(biased, integers), integers([23] * value.type.count))
    return builder.bitcast(builder.add(builder.bitcast(value, integers), exponent), value.type)


@primitive(lambda value: types.UniTuple(value, 2))
def mantissa_and_exponent(builder: Any, value: Value) -> Value:
    """`m` from 1 to 2 and a whole `e`, such that a positive value is `m * 2 ** e`."""
    integers = ir.VectorType(_INT, value.type.count)
    bits, (fraction, one, shift) = (
        builder.bitcast(value, integers),
        (integers([n] * integers.count) for n in ((1 << 23) - 1, 127 << 23, 23)),
    )
    exponent = builder.sitofp(builder.ashr(builder.sub(bits, one), shift), value.type)
    return [builder.bitcast(builder.or_(builder.and_(bits, fraction), one), value.type), exponent]


def _define_arithmetic(function: Any, instruction: str) -> None:
    def result(*kinds: Any) -> Any:
        return next((kind for kind in kinds if isinstance(kind, FloatsType)), None)

    def emit(builder: Any, *values: Value) -> Value:
        count = max(getattr(value.type, "count", 0) for value in values)
        return getattr(builder, instruction)(*(_splat(builder, value, count) for value in values), flags=_FUSE)

    for accepted in ((FloatsType, FloatsType), (FloatsType, types.Float), (types.Float, FloatsType)):
        define(function, emit, result, *accepted)


for _function, _instruction in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define_arithmetic(_function, _instruction)
