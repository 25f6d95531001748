"""The ids of a corpus, numbered by first appearance, with a bound on the distinct words that are kept meanwhile."""

from collections import defaultdict
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.base.errors import option, warn
from firth.data.corpus.indexed import FORGOTTEN, places_in
from firth.runtime.scratch import Spool, stretches

MOST_WORDS = 4_000_000  # or twice `max_words`


class Pruning(NamedTuple):
    tokens: int  # that had been read
    words: int  # before it
    kept: slice  # where the ids that stayed are listed
    highest_count: int  # of a word that went


class Tally:
    """At the bound, the rarer half of the words or more is forgotten, and the rest are numbered afresh."""

    def __init__(self, max_words: int | None) -> None:
        self.id_of: defaultdict[str, int] = defaultdict(count().__next__)
        self._bound, self._counts = max(MOST_WORDS, 2 * (max_words or 0)), np.zeros(0, np.int64)
        self._ids, self._kept, self._prunings = Spool(np.int32), Spool(np.int32), list[Pruning]()

    @property
    def size(self) -> int:
        return self._ids.size

    @property
    def generation(self) -> int:
        """Ids from an earlier one are void."""
        return len(self._prunings)

    def add(self, ids: Int32s) -> None:
        if len(self._counts) < len(self.id_of):
            self._counts = np.pad(self._counts, (0, len(self.id_of)))
        np.add.at(self._counts, ids, 1)
        self._ids.append(ids)
        if len(self.id_of) > self._bound:
            self._prune()

    def words(self) -> tuple[list[str], Int64s]:
        """With their counts. If any were forgotten, a last word stands for them all."""
        words, counts = list(self.id_of), self._counts[: len(self.id_of)]
        self.id_of.clear()
        if not self._prunings:
            return words, counts
        lost, highest = self.size - counts.sum(), [pruning.highest_count for pruning in self._prunings]
        warn(
            f"The text has over {self._bound:,} distinct words, so counting pruned those seen up to {max(highest):,} "
            f"time(s) so far. {lost:,} of {self.size:,} tokens are left out, and a count may be short by up to "
            f"{sum(highest):,}. To keep more, set {option('max_words')} above {self._bound // 2:,}."
        )
        return [*words, FORGOTTEN], np.append(counts, lost)

    def renumbered(self, order: Int64s) -> Int32s:
        """Each token's place in an order of `words`. The tally is used up."""
        ids, kept, places = self._ids.finish(), self._kept.finish(), places_in(order)
        forgotten, end = places[-1], len(ids)
        for pruning in reversed([Pruning(0, 0, slice(0), 0), *self._prunings]):
            since = ids[pruning.tokens : end]
            for part in stretches(len(since)):
                since[part] = places.take(since[part])
            earlier, stayed = np.full(pruning.words, forgotten), kept[pruning.kept]
            earlier[stayed] = places[: len(stayed)]
            places, end = earlier, pruning.tokens
        return ids

    def _prune(self) -> None:
        counts, place = self._counts[: len(self.id_of)], -1 - self._bound // 2
        stays = counts > (highest := int(np.partition(counts, place)[place]))
        words, listed = list(compress(self.id_of, stays.tolist())), self._kept.size
        self._kept.append(np.flatnonzero(stays))
        self._prunings.append(Pruning(self.size, len(counts), slice(listed, self._kept.size), highest))
        self.id_of.clear()
        self.id_of, self._counts = defaultdict(count(len(words)).__next__, zip(words, count())), counts[stays]
