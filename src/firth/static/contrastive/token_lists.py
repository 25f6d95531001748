"""Many texts as numbered tokens, end to end."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Int32s, Int64s, bounds_of
from firth.models.vectors.pooling import SortedRows
from firth.runtime.scratch import Spool

TEXTS_AT_ONCE = 1 << 13


class TokenLists(NamedTuple):
    ids: Int32s
    starts: Int64s  # text `i` has `ids[starts[i]:starts[i + 1]]`

    @staticmethod
    def of(texts: Iterable[Sequence[int]]) -> "TokenLists":
        ids = Spool(np.int32)
        starts = [0]
        for text in texts:
            ids.append(text)
            starts.append(ids.size)
        return TokenLists(ids.finish(), np.array(starts, np.int64))

    @property
    def size(self) -> int:
        """The number of texts."""
        return len(self.starts) - 1

    def lengths(self) -> Int64s:
        return np.diff(self.starts)

    def take(self, numbers: Int64s) -> "TokenLists":
        lengths = self.starts[numbers + 1] - self.starts[numbers]
        starts = bounds_of(lengths)
        places = np.arange(starts[-1]) + np.repeat(self.starts[numbers] - starts[:-1], lengths)
        return TokenLists(self.ids[places], starts)

    def followed_by(self, others: "TokenLists") -> "TokenLists":
        starts = np.concatenate([self.starts, others.starts[1:] + len(self.ids)])
        return TokenLists(np.concatenate([self.ids, others.ids]), starts)

    def texts_with_each(self, row_of_id: Int32s, rows: int) -> Int64s:
        """For each row, the number of texts that have a token of it. A negative row is none."""
        found = np.zeros(rows, np.int64)
        for first in range(0, self.size, TEXTS_AT_ONCE):
            starts = self.starts[first : first + TEXTS_AT_ONCE + 1]
            ids = self.ids[starts[0] : starts[-1]]
            bags = SortedRows.of(row_of_id[ids], starts - starts[0]).bags(rows)
            found += np.bincount(bags.indices, minlength=rows)
        return found
