"""The contrastive loss, also called InfoNCE (van den Oord, Li and Vinyals 2018), and its gradient."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Flags, Float32s, Int64s
from firth.models.vectors.storage import inverse_norms


class BagBatch(NamedTuple):
    """Each query must find its target among the candidates."""

    bags: csr_array  # the weight of each of the table's rows in each query, and then in each candidate
    targets: Int64s  # for each query, a position among the candidates
    ignored: Flags | None = None  # queries by candidates: those that are neither its target nor wrong


def loss_and_gradients(texts: Float32s, batch: BagBatch, temperature: float) -> tuple[float, Float32s]:
    """The mean loss of the queries, and its gradient for the vector of each text. A zero vector gets none."""
    size = len(batch.targets)
    right = (np.arange(size), batch.targets)
    scales = inverse_norms(texts)[:, None]
    units = texts * scales
    queries, candidates = np.split(units, [size])

    scores = queries @ candidates.T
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
    gradients = np.concatenate([errors @ candidates, errors.T @ queries])
    along_units = np.einsum("ij,ij->i", gradients, units)
    gradients -= along_units[:, None] * units  # a cosine does not change with a vector's length
    gradients *= scales
    return float(loss), gradients
