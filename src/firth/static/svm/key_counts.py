"""How many texts have each n-gram, added up block by block."""

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Int64s
from firth.models.linear.ngram_keys import KEY_BITS, Keys

LEAST_MERGED = 1 << 21


class KeyCounts:
    """A key and its count share one number, so that a plain sort brings equal keys together."""

    def __init__(self) -> None:
        self._parts: list[NDArray[np.uint64]] = [np.zeros(0, np.uint64)]

    def add(self, keys: Keys, counts: Int64s) -> None:
        self._parts.append((keys.astype(np.uint64) << KEY_BITS) | counts.astype(np.uint64))
        merged, *waiting = self._parts
        if sum(map(len, waiting)) > max(len(merged), LEAST_MERGED):
            self._merge()

    def totals(self) -> tuple[Keys, NDArray[np.uint32]]:
        """The distinct keys in order, and the count of each."""
        self._merge()
        (pairs,) = self._parts
        return (pairs >> KEY_BITS).astype(np.uint32), pairs.astype(np.uint32)

    def _merge(self) -> None:
        pairs = np.concatenate(self._parts)
        self._parts.clear()
        pairs.sort()
        is_repeat = np.zeros(len(pairs), bool)
        is_repeat[1:] = (pairs[1:] ^ pairs[:-1]) >> KEY_BITS == 0
        repeats = np.flatnonzero(is_repeat)
        distinct = pairs[~is_repeat]
        firsts = repeats - np.arange(len(repeats)) - 1  # among the distinct ones
        np.add.at(distinct, firsts, pairs[repeats].astype(np.uint32).astype(np.uint64))
        self._parts.append(distinct)
