"""Bit masks, choices without branches, and wide reads of text."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from firth.kernels.compiler import inline
from firth.kernels.primitive import Value, primitive

_ZERO_IS_DEFINED = ir.IntType(1)(0)


@inline
def low_bits(count: int) -> int:
    """A mask of the lowest `count` bits."""
    return (1 << count) - 1


@inline
def bit_at(mask: int, place: int) -> int:
    """1 or 0."""
    return (mask >> place) & 1


@inline
def push_bit(mask: int, bit: int) -> int:
    """Move all bits up by one place, and put `bit` below them."""
    return (mask << 1) | bit


@inline
def wrapped(number: int, size: int) -> int:
    """`number % size` without a division, for a size that is a power of two."""
    return number & (size - 1)


@primitive(types.int64)
def set_bits(builder: Any, value: Value) -> Value:
    """How many bits are 1."""
    return builder.ctpop(value)


@primitive(types.int64)
def lowest_bit(builder: Any, value: Value) -> Value:
    """The place of the lowest set bit, or 64."""
    return builder.cttz(value, _ZERO_IS_DEFINED)


@primitive(types.int64)
def highest_bit(builder: Any, value: Value) -> Value:
    """The place of the highest set bit, or -1."""
    return builder.sub(value.type(63), builder.ctlz(value, _ZERO_IS_DEFINED))


@primitive(types.int64)
def one_if(builder: Any, condition: Value) -> Value:
    """1 or 0, to count without a branch where the processor cannot predict the condition."""
    return builder.zext(condition, ir.IntType(64))


@primitive(types.int64)
def lesser(builder: Any, a: Value, b: Value) -> Value:
    """`min` of two whole numbers. Numba's own takes a compile for each pair of types."""
    return builder.select(builder.icmp_signed("<", a, b), a, b)


@primitive(types.int64)
def greater(builder: Any, a: Value, b: Value) -> Value:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


@primitive(types.int64)
def choose(builder: Any, condition: Value, then: Value, otherwise: Value) -> Value:
    """A choice that is never compiled to a branch, for a condition that the processor cannot predict."""
    choice = builder.select(condition, then, otherwise)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


@primitive(types.int64)
def first_bytes(builder: Any, data: Value, offset: Value, length: Value) -> Value:
    """`data[offset:offset + 8]` as one little-endian number, with zeros past `length` bytes, however many that is."""
    whole = length.type
    mask = builder.not_(builder.shl(whole(-1), builder.mul(length, whole(8))))
    mask = builder.select(builder.icmp_signed(">=", length, whole(8)), whole(-1), mask)
    mask = builder.select(builder.icmp_signed("<=", length, whole(0)), whole(0), mask)
    return builder.and_(_read(builder, data, offset, whole), mask)


@primitive(types.void)
def copy_bytes(builder: Any, target: Value, source: Value, length: Value) -> None:
    """From one address to another. LLVM takes long to compile a loop that does so."""
    cgutils.raw_memcpy(builder, target, source, length, 1)


@primitive(types.int64)
def bytes_up_to(builder: Any, data: Value, offset: Value, limit: Value) -> Value:
    """A bit for each of the 64 bytes from `offset` on that is `limit` or less."""
    kind = ir.VectorType(ir.IntType(8), 64)
    values = _read(builder, data, offset, kind)
    single = builder.insert_element(kind(ir.Undefined), builder.trunc(limit, kind.element), ir.IntType(32)(0))
    limits = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), 64)(None))
    return builder.bitcast(builder.icmp_unsigned("<=", values, limits), ir.IntType(64))


def _read(builder: Any, data: Value, offset: Value, kind: Any) -> Value:
    place = builder.gep(data.data, [offset])
    return builder.load(builder.bitcast(place, kind.as_pointer()), align=1)
