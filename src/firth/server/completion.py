"""The words that begin with what a user has typed."""

from bisect import bisect_left

import numpy as np

from firth.base.arrays import Int64s

LAST_CHARACTER = "\U0010ffff"


class Completer:
    def __init__(self, words: list[str], ranks: Int64s) -> None:
        """`ranks` has each word's place by frequency."""
        self.words = words
        self._alphabetical = np.array(sorted(range(len(words)), key=self._folded), np.int64)
        self._ranks = ranks[self._alphabetical]

    def complete(self, prefix: str, k: int) -> list[str]:
        """The most frequent words that begin so, in any letter case."""
        prefix = prefix.casefold()
        start = bisect_left(self._alphabetical, prefix, key=self._folded)
        end = bisect_left(self._alphabetical, prefix + LAST_CHARACTER, key=self._folded)
        rows = self._alphabetical[start:end]
        ranks = self._ranks[start:end]
        best = np.argpartition(ranks, k)[:k] if k < len(ranks) else np.arange(len(ranks))
        most_frequent_first = best[np.argsort(ranks[best])]
        return [self.words[row] for row in rows[most_frequent_first]]

    def _folded(self, row: int) -> str:
        return self.words[row].casefold()
