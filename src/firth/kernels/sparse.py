"""The product of a sparse matrix and a block of columns, on several threads."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Float32s
from firth.kernels.compiler import kernel
from firth.kernels.rows import aligned_zeros
from firth.kernels.runner import run_blocks
from firth.kernels.simd import LANES, address, fma, load, store, zeros

COLUMNS = 32
ENTRIES_AT_ONCE = 1 << 19
_PARTS = tuple(range(COLUMNS // LANES))


def product(matrix: Any, block: Float32s, threads: int) -> Float32s:
    """`matrix @ block`, for a SciPy CSR array of float32 and up to `COLUMNS` columns."""
    source, result = aligned_zeros(len(block), COLUMNS), aligned_zeros(matrix.shape[0], COLUMNS)
    source[:, : block.shape[1]] = block
    cuts = [*matrix.indptr.searchsorted(np.arange(0, matrix.nnz, ENTRIES_AT_ONCE)).tolist(), matrix.shape[0]]
    parts = source.reshape(-1, LANES), result.reshape(-1, LANES)
    worker = partial(_multiply, matrix.indptr, matrix.indices, matrix.data, *parts)
    worker((0, 0))  # compiles on this thread
    run_blocks([worker] * min(threads, len(cuts)), pairwise(cuts))
    return result[:, : block.shape[1]]


@kernel
def _multiply(
    starts: NDArray[Any],
    columns: NDArray[Any],
    values: Float32s,
    source: Float32s,
    result: Float32s,
    span: tuple[int, int],
) -> None:
    """A row of the block is read as a tile of its parts, so that its sums stay in registers."""
    for row in range(span[0], span[1]):
        sums = zeros(_PARTS)
        for i in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            sums = fma(zeros(0) + values[i], load(address(source, _PARTS), columns[i] * COLUMNS), sums)
        store(address(result, _PARTS), row * COLUMNS, sums)
