"""How sure a score is: the paired bootstrap (Koehn 2004). Every model meets the same resamples of the items."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Flags

RESAMPLES, LEVEL = 1000, 0.05
COUNTS_AT_ONCE = 1 << 21

Numbers = NDArray[Any]


class Outcome(NamedTuple):
    """For each item: its points out of `possible`; or without those, a cosine to rank against its rating."""

    values: Numbers
    covered: Flags
    possible: Numbers | None = None
    ratings: Numbers | None = None


def draws(items: int, seed: int) -> list[NDArray[np.uint8]]:
    """How often each resample holds each item, in blocks. The first row is the benchmark itself."""
    random, step = np.random.default_rng(seed), max(COUNTS_AT_ONCE // items, 1)
    counts = np.ones((RESAMPLES + 1, items), np.uint8)
    for row in counts[1:]:
        row[:] = np.bincount(random.integers(items, size=items), minlength=items)
    return [counts[start : start + step] for start in range(0, len(counts), step)]


def scores(outcome: Outcome, blocks: list[NDArray[np.uint8]]) -> list[float]:
    """Of each resample. A pair without vectors is ranked in the middle, where it says nothing."""
    values, covered, possible, ratings = outcome
    if ratings is None:
        columns = np.stack([values, np.ones(len(values)) if possible is None else possible], 1).astype(np.float32)
        won, most = np.concatenate([counts.astype(np.float32) @ columns for counts in blocks]).astype(float).T
        return (won / np.maximum(most, 1)).tolist()
    cosines = np.where(covered, values, np.median(values[covered]))
    return np.concatenate([_spearman(cosines, ratings, counts) for counts in blocks]).tolist()


def interval(resampled: list[float]) -> list[float]:
    return np.quantile(resampled, [LEVEL / 2, 1 - LEVEL / 2]).tolist()


def p_values(best: list[float], others: list[list[float]]) -> list[float]:
    """Two-sided, that each does as well as the best; raised by Holm's rule, because there are several."""
    gaps = np.array(best) - np.array(others).reshape(-1, len(best))
    plain = 2 * ((gaps <= 0).sum(axis=1) + 1) / (len(best) + 1)
    order, raised = np.argsort(plain, kind="stable"), np.empty(len(plain))
    raised[order] = np.maximum.accumulate(plain[order] * np.arange(len(plain), 0, -1))
    return raised.clip(max=1).tolist()


def _spearman(first: Numbers, second: Numbers, counts: NDArray[np.uint8]) -> Numbers:
    """0 where all values tie."""
    a, b = _centred_ranks(first, counts), _centred_ranks(second, counts)
    shared, of_a, of_b = (np.einsum("ri,ri,ri->r", counts, *pair) for pair in ((a, b), (a, a), (b, b)))
    return shared / np.sqrt(np.maximum(of_a * of_b, 1e-12))


def _centred_ranks(values: Numbers, counts: NDArray[np.uint8]) -> Numbers:
    """From one sort, since a resample only changes how often each value stands."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(counts[:, np.argsort(groups)], np.cumsum(sizes) - sizes, axis=1, dtype=np.float64)
    return (np.cumsum(tied, axis=1) - tied / 2 - len(values) / 2)[:, groups]
