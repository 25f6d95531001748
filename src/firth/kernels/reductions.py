"""From the lanes of a vector to one number."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types

from firth.kernels.primitive import FloatsType, Value, call, primitive
from firth.kernels.simd import LANES, TILE, shuffle

_FLOAT = ir.FloatType()
_GROUP = 4  # lanes, within which shuffles are cheapest


@primitive(types.float32)
def total(builder: Any, value: Value) -> Value:
    """The sum of a vector's lanes."""
    name = f"llvm.vector.reduce.fadd.v{value.type.count}f32"
    return call(builder, name, _FLOAT, _FLOAT(-0.0), value, fastmath=("reassoc",))


@primitive(types.float32)
def largest(builder: Any, value: Value) -> Value:
    return call(builder, f"llvm.vector.reduce.fmax.v{value.type.count}f32", _FLOAT, value)


@primitive(FloatsType(TILE))
def tile_totals(builder: Any, vectors: Value) -> Value:
    """The total of each vector of a tile, as one vector of `TILE` lanes."""
    vectors = vectors + [vectors[0].type(None)] * (TILE - len(vectors))
    first_four, last_four = _sum_groups(builder, vectors)
    groups = []
    for start in range(0, LANES, _GROUP):
        lanes = [*range(start, start + _GROUP), *range(LANES + start, LANES + start + _GROUP)]
        groups.append(shuffle(builder, first_four, last_four, lanes))
    return reduce(builder.fadd, groups)


@primitive(FloatsType(LANES))
def totals(builder: Any, vectors: Value) -> Value:
    """The total of each of `LANES` vectors, as one vector."""
    vectors = _sum_groups(builder, vectors)
    even_groups = [start + lane for start in range(0, 2 * LANES, 2 * _GROUP) for lane in range(_GROUP)]
    while len(vectors) > 1:
        vectors = _fold_pairs(builder, vectors, even_groups, distance=_GROUP)
    return vectors[0]


def _sum_groups(builder: Any, vectors: list[Value]) -> list[Value]:
    """Make one vector of each four. In every group of lanes, the sums of their four groups stand side by side."""
    for picked in ((0, LANES, 1, LANES + 1), (0, 1, LANES, LANES + 1)):
        lanes = [start + lane for start in range(0, LANES, _GROUP) for lane in picked]
        vectors = _fold_pairs(builder, vectors, lanes, distance=2)
    return vectors


def _fold_pairs(builder: Any, vectors: list[Value], lanes: list[int], *, distance: int) -> list[Value]:
    """Make one vector of each two: the given lanes of both, plus those that are `distance` further on."""
    further = [lane + distance for lane in lanes]
    pairs = zip(vectors[::2], vectors[1::2], strict=True)
    return [builder.fadd(shuffle(builder, a, b, lanes), shuffle(builder, a, b, further)) for a, b in pairs]
