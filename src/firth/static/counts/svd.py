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
from firth.runtime.run import Run

TOLERANCE = 0.01  # of a residual, to its eigenvalue. A singular value is then within half of that
ROUNDING = 1e-6  # of the largest eigenvalue; float32 cannot tell a smaller one from 0
DOUBLE_ROUNDING = 1e-14  # the same for float64
SOLVED_WHOLE = 512  # rows

# The size of the basis.
FIRST_CHECK = 3  # times the wanted vectors; it then grows by an eighth between checks
MOST_PER_VECTOR = 8
SPARE_BLOCKS = 40


def word_vectors(
    matrix: csr_array, transposed: csr_array, run: Run, *, dim: int, exponent: float
) -> tuple[Float32s, dict[str, Any]]:
    """`U S^exponent`, and what to record of it. Dimensions past the matrix's rank are zeros."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = transposed if is_tall else matrix
    tall = matrix if is_tall else transposed

    def gram(block: Float32s) -> Float32s:
        return product(wide, product(tall, block, run.threads), run.threads)

    with threadpool_limits(run.threads), progress_bar("Factorizing", dim, run.progress) as report:
        squares, vectors = _largest_eigenpairs(gram, size=wide.shape[0], count=dim, seed=run.seed, report=report)
    in_rank = squares > ROUNDING * squares[0]
    singular_values = np.sqrt(squares * in_rank)

    if is_tall:  # these vectors are `V`, and `matrix @ V` is `U S`
        blocks = [product(matrix, vectors[:, at : at + COLUMNS], run.threads) for at in range(0, dim, COLUMNS)]
        vectors = np.hstack(blocks)
        del blocks
        exponent -= 1
    signs = np.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1, -1)  # each column's largest entry is positive
    scales = np.where(in_rank, singular_values, 1) ** exponent
    vectors *= (signs * in_rank * scales).astype(np.float32)

    squared_norm = np.einsum("i,i->", matrix.data, matrix.data, dtype=np.float64)
    explained = min(squares[in_rank].sum() / squared_norm, 1)
    return vectors, {"variance_explained": float(explained), "singular_values": singular_values.tolist()}


def _largest_eigenpairs(
    gram: Callable[[Float32s], Float32s], *, size: int, count: int, seed: int, report: Report
) -> tuple[Float64s, Float32s]:
    """Of the matrix by which `gram` multiplies. The basis grows a block at a time, until it holds them all."""
    most = min(size, MOST_PER_VECTOR * count + SPARE_BLOCKS * COLUMNS)
    require_memory(4 * most * size + 24 * most**2, f"An SVD of dim {count:,}", f"Lower {option('dim')} or max_words.")
    basis = np.empty((most, size), np.float32)
    projected = np.zeros((most, most))  # the upper triangle of the matrix, in that basis
    random = np.random.default_rng(seed)
    noise = random.random((size, COLUMNS), np.float32) - 0.5

    block = noise
    filled = 0
    next_check = most if size <= SOLVED_WHOLE else min(FIRST_CHECK * count, most)
    while True:
        new = slice(filled, min(filled + COLUMNS, most))
        basis[new] = _orthonormal(block[:, : new.stop - filled], basis[:filled]).T
        filled = new.stop
        block = gram(basis[new].T)
        overlaps = basis[:filled] @ block
        projected[:filled, new] = overlaps
        block -= basis[:filled].T @ overlaps

        if filled >= next_check:
            values, mixes = _ritz_pairs(projected[:filled, :filled], count)
            found = _count_converged(values, mixes[new], remainder=block)
            if found == count or filled == most:
                return np.maximum(values, 0), basis[:filled].T @ mixes.astype(np.float32)
            report(found, f"{found} of {count} directions")
            next_check = min(filled + filled // 8, most)

        # Where the matrix has no more directions to give, noise keeps the block's columns independent.
        noise_level = np.float32(ROUNDING * abs(overlaps).max() / size**0.5)
        block += np.roll(noise, random.integers(noise.size)) * noise_level


def _ritz_pairs(projected: Float64s, count: int) -> tuple[Float64s, Float64s]:
    """The largest eigenvalues within the basis, and the mix of the basis that makes each one's vector."""
    values, mixes = np.linalg.eigh(projected, "U")  # the smallest first
    return values[::-1][:count], mixes[:, ::-1][:, :count]


def _count_converged(values: Float64s, last_mixes: Float64s, *, remainder: Float32s) -> int:
    """Only the last block's product reaches outside the basis, so its `remainder` gives every residual."""
    squared_residuals = (last_mixes * ((remainder.T @ remainder) @ last_mixes)).sum(axis=0)
    residuals = np.sqrt(np.abs(squared_residuals))
    return int(np.count_nonzero(residuals <= TOLERANCE * values + ROUNDING * values[0]))


def _orthonormal(block: Float32s, basis: Float32s) -> Float32s:
    """Columns that are orthonormal, also to the basis. The second pass removes what rounding left in the first."""
    block = _whitened(block)
    block = block - basis.T @ (basis @ block)
    return _whitened(block)


def _whitened(block: Float32s) -> Float32s:
    exact = block.astype(np.float64)
    squares, axes = np.linalg.eigh(exact.T @ exact)
    lengths = np.sqrt(np.maximum(squares, DOUBLE_ROUNDING * squares[-1]))
    return (exact @ (axes / lengths)).astype(np.float32)
