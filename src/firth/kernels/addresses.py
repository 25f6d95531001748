"""Where rows are: addresses, tiles of them, and fetching them ahead of need. No bounds are checked."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from firth.kernels.primitive import Value, call, primitive
from firth.kernels.simd import LANES, each, like

_INT = ir.IntType(32)

# The arguments of LLVM's prefetch.
_FOR_READING = _INT(0)
_FOR_WRITING = _INT(1)
_INTO_ALL_CACHES = _INT(3)
_AS_DATA = _INT(1)


def _row(builder: Any, array: Value, index: Value) -> Value:
    for axis in range(1, array.shape.type.count):
        index = builder.mul(index, builder.extract_value(array.shape, axis))
    return builder.gep(array.data, [index])


@primitive(lambda array, index: like(index, types.CPointer(array.dtype)))
def address(builder: Any, array: Value, index: Value) -> Value:
    """Where `array[index]` begins, for a C-contiguous array. A tuple of indices gives a tile."""
    return each(lambda i: _row(builder, array, i), index)


@primitive(lambda where, offset: like(offset, where))
def shifted(builder: Any, where: Value, offset: Value) -> Value:
    """The address `offset` items further on. A tuple of offsets gives a tile."""
    return each(lambda items: builder.gep(where, [items]), offset)


@primitive(lambda where, shape: like(shape, where.dtype))
def items_of(builder: Any, where: Value, shape: Value) -> Value:
    """Successive items, as many as the tuple `shape` has: the compiler knows a tuple's length."""
    return [builder.load(builder.gep(where, [_INT(i)])) for i in range(len(shape))]


@primitive(lambda matrix, rows, places: like(places, types.CPointer(matrix.dtype)))
def tile_of(builder: Any, matrix: Value, rows: Value, places: Value) -> Value:
    """The tile of `matrix[rows[place]]` for each of a tuple of places."""
    indices = [builder.load(builder.gep(rows, [place])) for place in places]
    return [_row(builder, matrix, builder.sext(index, ir.IntType(64))) for index in indices]


@primitive(lambda spare, vectors: spare)
def private_row(builder: Any, spare: Value, vectors: Value) -> Value:
    """Room for a row of as many vectors as the tuple has items, until the calling function ends.

    Nothing else can point to it, so the compiler keeps it in registers. An empty tuple gets the `spare` row.
    """
    if not vectors:
        return spare
    room = cgutils.alloca_once(builder, ir.ArrayType(ir.VectorType(ir.FloatType(), LANES), len(vectors)))
    return builder.bitcast(room, spare.type)


@primitive(types.void)
def prefetch(builder: Any, where: Value, offset: Value) -> None:
    """Start to fetch a cache line that will be written. It is taken from the other cores' caches."""
    each(lambda row: _prefetch(builder, row, offset, _FOR_WRITING), where)


@primitive(types.void)
def prefetch_to_read(builder: Any, where: Value, offset: Value) -> None:
    """Start to fetch a cache line that the other cores may keep."""
    each(lambda row: _prefetch(builder, row, offset, _FOR_READING), where)


def _prefetch(builder: Any, address: Value, offset: Value, purpose: Value) -> None:
    line = builder.bitcast(builder.gep(address, [offset]), ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), line, purpose, _INTO_ALL_CACHES, _AS_DATA)
