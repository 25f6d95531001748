"""Which texts are held out, to tune and to calibrate on."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Int64s

FOLDS = 5
ENOUGH_HELD_OUT = 4000  # further folds are not trained
MOST_HELD_OUT = 10_000
NEVER = -1


class Fold(NamedTuple):
    train: Int64s
    held_out: Int64s

    def among(self, is_kept: Flags) -> "Fold":
        return Fold(self.train[is_kept[self.train]], self.held_out[is_kept[self.held_out]])


def folds_of(groups: Iterable[Hashable], labels: Int64s, seed: int) -> list[Fold]:
    """Each label is shared evenly among the folds, and texts of one group stay together.

    A label's only group is never held out, since nothing could be learnt of it. So there may be no fold.
    """
    first_of: dict[Hashable, int] = {}
    firsts = np.array([first_of.setdefault(group, text) for text, group in enumerate(groups)])
    leaders = np.random.default_rng(seed).permutation(np.unique(firsts))
    leaders = leaders[np.argsort(labels[leaders], kind="stable")]
    leaders = leaders[np.bincount(labels[leaders])[labels[leaders]] > 1]

    fold_count = max(FOLDS, math.ceil(len(labels) / MOST_HELD_OUT))
    fold_of_leader = np.full(len(labels), NEVER)
    fold_of_leader[leaders] = np.arange(len(leaders)) % fold_count
    fold_of_text = fold_of_leader[firsts]

    folds: list[Fold] = []
    for number in range(min(fold_count, len(leaders))):
        folds.append(Fold(np.flatnonzero(fold_of_text != number), np.flatnonzero(fold_of_text == number)))
        if len(held_out_of(folds)) >= ENOUGH_HELD_OUT:
            break
    return folds


def held_out_of(folds: list[Fold]) -> Int64s:
    return np.concatenate([np.zeros(0, np.int64), *(fold.held_out for fold in folds)])
