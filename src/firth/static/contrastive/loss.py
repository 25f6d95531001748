"""The contrastive loss, also called InfoNCE (van den Oord, Li and Vinyals 2018), and its gradient."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Flags, Float32s, Int64s
from firth.models.vectors.storage import inverse_norms

ROWS_AT_ONCE = 128  # of a product. It is the same for any number of threads, and so is the rounding


class BagBatch(NamedTuple):
    """Each query must find its target among the candidates."""

    bags: csr_array  # the weight of each of the table's rows in each query, and then in each candidate
    targets: Int64s  # for each query, a position among the candidates
    ignored: Flags | None = None  # queries by candidates: those that are neither its target nor wrong


def loss_and_gradients(texts: Float32s, batch: BagBatch, temperature: float, pool: Executor) -> tuple[float, Float32s]:
    """The mean loss of the queries, and its gradient for the vector of each text. A zero vector gets none."""
    size = len(batch.targets)
    right = (np.arange(size), batch.targets)
    scales = inverse_norms(texts)[:, None]
    units = texts * scales
    queries, candidates = np.split(units, [size])

    scores = _product(queries, candidates.T, pool)
    if batch.ignored is not None:
        scores[batch.ignored] = -np.inf
    scores -= scores.max(axis=1, keepdims=True)
    scores /= temperature
    chances = np.exp(scores)
    totals = chances.sum(axis=1)
    loss = np.mean(np.log(totals) - scores[right])

    errors = chances / totals[:, None]
    errors[right] -= 1
    errors /= size * temperature
    gradients = np.concatenate([_product(errors, candidates, pool), _product(errors.T, queries, pool)])
    along_units = np.einsum("ij,ij->i", gradients, units)
    gradients -= along_units[:, None] * units  # a cosine does not change with a vector's length
    gradients *= scales
    return float(loss), gradients


def _product(left: Float32s, right: Float32s, pool: Executor) -> Float32s:
    product = np.empty((len(left), right.shape[1]), np.float32)
    blocks = [slice(start, start + ROWS_AT_ONCE) for start in range(0, len(left), ROWS_AT_ONCE)]
    list(pool.map(lambda block: np.matmul(left[block], right, out=product[block]), blocks))
    return product
