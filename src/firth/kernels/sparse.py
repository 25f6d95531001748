"""The product of a sparse matrix and a block of columns, on several threads."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Float32s
from firth.kernels.addresses import address
from firth.kernels.compiler import kernel
from firth.kernels.rows import aligned_zeros
from firth.kernels.runner import run_blocks
from firth.kernels.simd import LANES, fma, load, store, zeros

COLUMNS = 32
ENTRIES_AT_ONCE = 1 << 19
_PARTS = tuple(range(COLUMNS // LANES))


class _CsrArrays(NamedTuple):
    starts: NDArray[Any]
    columns: NDArray[Any]
    values: Float32s


def product(matrix: Any, block: Float32s, threads: int) -> Float32s:
    """`matrix @ block`, for a SciPy CSR array of float32 and up to `COLUMNS` columns."""
    source = aligned_zeros(len(block), COLUMNS)
    source[:, : block.shape[1]] = block
    result = aligned_zeros(matrix.shape[0], COLUMNS)
    first_rows = matrix.indptr.searchsorted(np.arange(0, matrix.nnz, ENTRIES_AT_ONCE))
    cuts = [*first_rows.tolist(), matrix.shape[0]]
    arrays = _CsrArrays(starts=matrix.indptr, columns=matrix.indices, values=matrix.data)
    worker = partial(_multiply, arrays, source.reshape(-1, LANES), result.reshape(-1, LANES))
    worker((0, 0))  # compiles on this thread
    run_blocks([worker] * min(threads, len(cuts)), pairwise(cuts))
    return result[:, : block.shape[1]]


@kernel
def _multiply(matrix: _CsrArrays, source: Float32s, result: Float32s, rows: tuple[int, int]) -> None:
    """A row of the block is read as a tile of its parts, so that its sums stay in registers."""
    first, end = rows
    for row in range(first, end):
        sums = zeros(_PARTS)
        for i in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
            in_every_lane = zeros(0) + matrix.values[i]
            source_row = load(address(source, _PARTS), matrix.columns[i] * COLUMNS)
            sums = fma(in_every_lane, source_row, sums)
        store(address(result, _PARTS), row * COLUMNS, sums)
