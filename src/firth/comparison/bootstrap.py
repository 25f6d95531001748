"""How sure a score is: the paired bootstrap (Koehn 2004). Every model meets the same resamples of the items."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Flags

RESAMPLES = 1000
SIGNIFICANCE_LEVEL = 0.05
COUNTS_AT_ONCE = 1 << 21

Numbers = NDArray[Any]
Counts = NDArray[np.uint8]
"""Resamples by items: how often each resample holds each item."""


class Outcome(NamedTuple):
    """How a model did on each item: with `ratings`, its cosine; and else its points, out of `possible` or of 1."""

    values: Numbers
    covered: Flags
    possible: Numbers | None = None
    ratings: Numbers | None = None


def draw_resamples(items: int, seed: int) -> list[Counts]:
    """In blocks, which bound the memory of scoring. The first row is the benchmark itself."""
    random = np.random.default_rng(seed)
    counts = np.ones((RESAMPLES + 1, items), np.uint8)
    for row in counts[1:]:
        row[:] = np.bincount(random.integers(items, size=items), minlength=items)
    step = max(COUNTS_AT_ONCE // items, 1)
    return [counts[start : start + step] for start in range(0, len(counts), step)]


def scores(outcome: Outcome, blocks: list[Counts]) -> list[float]:
    """Of each resample. A pair without vectors is ranked in the middle, where it says nothing."""
    if outcome.ratings is None:
        return _shares_of_points(outcome, blocks).tolist()
    middle = np.median(outcome.values[outcome.covered])
    cosines = np.where(outcome.covered, outcome.values, middle)
    return np.concatenate([_spearman(cosines, outcome.ratings, counts) for counts in blocks]).tolist()


def interval(resampled: list[float]) -> list[float]:
    tail = SIGNIFICANCE_LEVEL / 2
    return np.quantile(resampled, [tail, 1 - tail]).tolist()


def p_values(best: list[float], others: list[list[float]]) -> list[float]:
    """Two-sided, that each does as well as the best; raised by Holm's rule, because there are several."""
    leads = np.array(best) - np.array(others).reshape(-1, len(best))
    without_lead = (leads <= 0).sum(axis=1)
    plain = 2 * (without_lead + 1) / (len(best) + 1)
    smallest_first = np.argsort(plain, kind="stable")
    tests_left = np.arange(len(plain), 0, -1)
    adjusted = np.empty(len(plain))
    adjusted[smallest_first] = np.maximum.accumulate(plain[smallest_first] * tests_left)
    return adjusted.clip(max=1).tolist()


def _shares_of_points(outcome: Outcome, blocks: list[Counts]) -> Numbers:
    possible = np.ones(len(outcome.values)) if outcome.possible is None else outcome.possible
    columns = np.stack([outcome.values, possible], axis=1).astype(np.float32)
    sums = np.concatenate([counts.astype(np.float32) @ columns for counts in blocks])
    won, most = sums.astype(float).T
    return won / np.maximum(most, 1)


def _spearman(first: Numbers, second: Numbers, counts: Counts) -> Numbers:
    """0 where all values tie."""

    def summed_products(a: Numbers, b: Numbers) -> Numbers:
        return np.einsum("ri,ri,ri->r", counts, a, b)

    first_ranks = _centred_ranks(first, counts)
    second_ranks = _centred_ranks(second, counts)
    covariance = summed_products(first_ranks, second_ranks)
    variances = summed_products(first_ranks, first_ranks) * summed_products(second_ranks, second_ranks)
    return covariance / np.sqrt(np.maximum(variances, 1e-12))


def _centred_ranks(values: Numbers, counts: Counts) -> Numbers:
    """From one sort, since a resample only changes how often each value stands. Equal values share their mean rank."""
    _, group_of_item, group_sizes = np.unique(values, return_inverse=True, return_counts=True)
    group_starts = np.cumsum(group_sizes) - group_sizes
    sorted_counts = counts[:, np.argsort(group_of_item)]
    group_counts = np.add.reduceat(sorted_counts, group_starts, axis=1, dtype=np.float64)
    mean_ranks = np.cumsum(group_counts, axis=1) - group_counts / 2
    return (mean_ranks - len(values) / 2)[:, group_of_item]
