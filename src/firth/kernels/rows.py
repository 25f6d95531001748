"""Matrices whose rows are whole SIMD vectors, and what kernels do with one such row."""

import numpy as np

from firth.base.arrays import Float32s
from firth.kernels.addresses import prefetch
from firth.kernels.compiler import inline
from firth.kernels.simd import CACHE_LINE, LANES, Address, add_to, load, store, zeros

USUAL_WIDTHS = range(48, 513)

CompiledWidth = tuple[tuple[()], ...]
"""An item for each vector of a row. The compiler knows a tuple's length, and unrolled loops are 15% faster."""


def padded(dim: int) -> int:
    """The width of a row that holds `dim` numbers."""
    return (dim + LANES - 1) // LANES * LANES


def aligned_zeros(rows: int, dim: int) -> Float32s:
    """A matrix whose rows are whole, aligned vectors. Training leaves the padding at zero."""
    size = rows * padded(dim)
    memory = np.zeros(size + CACHE_LINE, np.float32)
    floats_before = memory.ctypes.data // memory.itemsize
    start = -floats_before % CACHE_LINE
    return memory[start : start + size].reshape(rows, padded(dim))


def compiled_width(matrix: Float32s) -> CompiledWidth:
    """Each width takes a compile of its own, so the unusual ones get an empty tuple and share one kernel."""
    width = matrix.shape[1]
    if width not in USUAL_WIDTHS:
        return ()
    return ((),) * (width // LANES)


@inline
def width_of(matrix: Float32s, compiled: CompiledWidth) -> int:
    """A constant to the compiler, unless the width is unusual."""
    return len(compiled) * LANES if len(compiled) else matrix.shape[1]


@inline
def prefetch_row(row: Address, width: int) -> None:
    for d in range(0, width, CACHE_LINE):
        prefetch(row, d)


@inline
def clear_row(row: Address, width: int) -> None:
    for d in range(0, width, LANES):
        store(row, d, zeros(row))


@inline
def add_row(row: Address, other: Address, factor: float, width: int) -> None:
    """`row += other * factor`"""
    for d in range(0, width, LANES):
        add_to(row, d, load(other, d) * factor)


@inline
def copy_row(row: Address, other: Address, width: int) -> None:
    """`row = other`"""
    for d in range(0, width, LANES):
        store(row, d, load(other, d))
