"""The truncated SVD of a sparse matrix, by block Lanczos on the Gram matrix of its shorter side.

A randomized SVD keeps only its last block of vectors. Lanczos keeps them all, and so finds the close singular values
of text in far fewer passes over the matrix.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from firth.base.arrays import Float32s, Float64s
from firth.base.errors import option
from firth.kernels.sparse import COLUMNS, product
from firth.runtime.machine import require_memory
from firth.runtime.progress import Report, progress_bar
from firth.static.training.static_run import StaticRun

TOLERANCE = (
    0.01  # of a residual, to its eigenvalue; a singular value is then within half of that, and mostly far closer
)
ROUNDING = 1e-6  # of the largest eigenvalue; float32 cannot tell a smaller one from 0
SOLVED_WHOLE = 512  # rows


def word_vectors(
    matrix: csr_array, transposed: csr_array, dim: int, exponent: float, run: StaticRun
) -> tuple[Float32s, dict[str, Any]]:
    """`U S^exponent`, and what to record of it. Dimensions past the matrix's rank are zeros."""
    wide, tall = (matrix, transposed) if matrix.shape[0] <= matrix.shape[1] else (transposed, matrix)

    def gram(block: Float32s) -> Float32s:
        return product(wide, product(tall, block, run.threads), run.threads)

    with threadpool_limits(run.threads), progress_bar("Factorizing", dim, run.progress) as report:
        squares, vectors = _largest_eigenpairs(gram, wide.shape[0], dim, run.seed, report)
    real = squares > ROUNDING * squares[0]
    values = np.sqrt(squares * real)
    if wide is transposed:
        vectors = np.hstack(
            [product(matrix, vectors[:, at : at + COLUMNS], run.threads) for at in range(0, dim, COLUMNS)]
        )
    signs = np.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1, -1)
    vectors *= (signs * real * np.where(real, values, 1) ** (exponent - (wide is transposed))).astype(np.float32)
    explained = min(squares[real].sum() / np.einsum("i,i->", matrix.data, matrix.data, dtype=np.float64), 1)
    return vectors, {"variance_explained": float(explained), "singular_values": values.tolist()}


def _largest_eigenpairs(
    gram: Callable[[Float32s], Float32s], size: int, count: int, seed: int, report: Report
) -> tuple[Float64s, Float32s]:
    most = min(size, 8 * count + 40 * COLUMNS)
    require_memory(4 * most * size + 24 * most**2, f"An SVD of dim {count:,}", f"Lower {option('dim')} or max_words.")
    basis, projected = np.empty((most, size), np.float32), np.zeros((most, most))
    random = np.random.default_rng(seed)
    noise = random.random((size, COLUMNS), np.float32) - 0.5
    block, filled, next_check = noise, 0, most if size <= SOLVED_WHOLE else min(3 * count, most)
    while True:
        new = slice(filled, min(filled + COLUMNS, most))
        basis[new] = _orthonormal(block[:, : new.stop - filled], basis[:filled]).T
        block, filled = gram(basis[new].T), new.stop
        projected[:filled, new] = overlaps = basis[:filled] @ block
        block -= basis[:filled].T @ overlaps
        if filled >= next_check:
            values, mixes = (part[..., ::-1][..., :count] for part in np.linalg.eigh(projected[:filled, :filled], "U"))
            residuals = np.sqrt(np.abs((mixes[new] * ((block.T @ block) @ mixes[new])).sum(axis=0)))
            found = int((residuals <= TOLERANCE * values + ROUNDING * values[0]).sum())
            if found == count or filled == most:
                return np.maximum(values, 0), basis[:filled].T @ mixes.astype(np.float32)
            report(found, f"{found} of {count} directions")
            next_check = min(filled * 9 // 8, most)
        # Where the matrix has no more directions to give, noise keeps the block's columns independent.
        block += np.roll(noise, random.integers(noise.size)) * np.float32(ROUNDING * abs(overlaps).max() / size**0.5)


def _orthonormal(block: Float32s, basis: Float32s) -> Float32s:
    """Orthonormal columns, also to the basis. The second round removes what rounding left in the first."""
    for projects in (False, True):
        if projects:
            block = block - basis.T @ (basis @ block)
        exact = block.astype(np.float64)
        squares, axes = np.linalg.eigh(exact.T @ exact)
        block = (exact @ (axes / np.sqrt(np.maximum(squares, 1e-14 * squares[-1])))).astype(np.float32)
    return block
