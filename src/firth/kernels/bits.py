"""Bit counting and eight-byte reads, for kernels that work on masks and on text."""

from typing import Any

from llvmlite import ir
from numba import types

from firth.kernels.primitive import Value, primitive

_ZERO_IS_DEFINED = ir.IntType(1)(0)


@primitive(types.int64)
def set_bits(builder: Any, value: Value) -> Value:
    return builder.ctpop(value)


@primitive(types.int64)
def lowest_bit(builder: Any, value: Value) -> Value:
    """The place of the lowest set bit, or 64."""
    return builder.cttz(value, _ZERO_IS_DEFINED)


@primitive(types.int64)
def highest_bit(builder: Any, value: Value) -> Value:
    return builder.sub(value.type(63), builder.ctlz(value, _ZERO_IS_DEFINED))


@primitive(types.int64)
def choose(builder: Any, condition: Value, then: Value, otherwise: Value) -> Value:
    """A choice that is never compiled to a branch, for a condition that the processor cannot predict."""
    choice = builder.select(condition, then, otherwise)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


@primitive(types.int64)
def eight_bytes(builder: Any, data: Value, offset: Value) -> Value:
    """`data[offset:offset + 8]` as one number. Numba runs on little-endian processors only."""
    return builder.load(builder.bitcast(builder.gep(data.data, [offset]), ir.IntType(64).as_pointer()), align=1)


@primitive(types.int64)
def bytes_up_to(builder: Any, data: Value, offset: Value, limit: Value) -> Value:
    """A bit for each of the 64 bytes from `offset` on that is `limit` or less."""
    kind = ir.VectorType(ir.IntType(8), 64)
    values = builder.load(builder.bitcast(builder.gep(data.data, [offset]), kind.as_pointer()), align=1)
    single = builder.insert_element(kind(ir.Undefined), builder.trunc(limit, kind.element), ir.IntType(32)(0))
    limits = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), 64)(None))
    return builder.bitcast(builder.icmp_unsigned("<=", values, limits), ir.IntType(64))
