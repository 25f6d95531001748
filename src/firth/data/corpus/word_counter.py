"""The ids of a corpus, numbered by first appearance, with a bound on the distinct words that are kept meanwhile."""

from collections import defaultdict
from itertools import compress
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.base.errors import option, warn
from firth.data.corpus.indexed import FORGOTTEN, numbering, places_in
from firth.runtime.scratch import Spool, slices_of

MOST_WORDS = 4_000_000  # or twice `max_words`


class _Pruning(NamedTuple):
    tokens: int  # that had been read
    words: int  # before it
    survivors: slice  # where the ids that stayed are listed
    highest_count: int  # of a word that went


class WordCounter:
    """At the bound, the rarer half of the words or more is forgotten, and the rest are numbered afresh."""

    def __init__(self, max_words: int | None) -> None:
        self.id_of: defaultdict[str, int] = numbering()
        self._bound = max(MOST_WORDS, 2 * (max_words or 0))
        self._counts = np.zeros(0, np.int64)
        self._ids = Spool(np.int32)
        self._survivors = Spool(np.int32)
        self._prunings: list[_Pruning] = []

    @property
    def tokens(self) -> int:
        return self._ids.size

    @property
    def generation(self) -> int:
        """It rises with each pruning. Ids from an earlier generation are void."""
        return len(self._prunings)

    def add(self, ids: Int32s) -> None:
        if len(self._counts) < len(self.id_of):
            self._counts = np.pad(self._counts, (0, len(self.id_of)))
        np.add.at(self._counts, ids, 1)
        self._ids.append(ids)
        if len(self.id_of) > self._bound:
            self._prune()

    def words_and_counts(self) -> tuple[list[str], Int64s]:
        """If any words were forgotten, a last one stands for them all. Nothing can be added afterwards."""
        words = list(self.id_of)
        counts = self._counts[: len(words)]
        self.id_of.clear()
        if not self._prunings:
            return words, counts
        lost = self.tokens - counts.sum()
        highest = [pruning.highest_count for pruning in self._prunings]
        warn(
            f"The text has over {self._bound:,} distinct words, so counting pruned those seen up to {max(highest):,} "
            f"time(s) so far. {lost:,} of {self.tokens:,} tokens are left out, and a count may be short by up to "
            f"{sum(highest):,}. To keep more, set {option('max_words')} above {self._bound // 2:,}."
        )
        return [*words, FORGOTTEN], np.append(counts, lost)

    def renumbered(self, order: Int64s) -> Int32s:
        """Each token's place in an order of the words. The ids change in place, from the last generation back."""
        ids = self._ids.finish()
        all_survivors = self._survivors.finish()
        places = places_in(order)
        forgotten = places[-1]
        end = len(ids)
        for pruning in reversed(self._prunings):
            _renumber(ids[pruning.tokens : end], places)
            survivors = all_survivors[pruning.survivors]
            earlier_places = np.full(pruning.words, forgotten)
            earlier_places[survivors] = places[: len(survivors)]
            places = earlier_places
            end = pruning.tokens
        _renumber(ids[:end], places)
        return ids

    def _prune(self) -> None:
        counts = self._counts[: len(self.id_of)]
        first_to_go = -1 - self._bound // 2
        highest_count = int(np.partition(counts, first_to_go)[first_to_go])
        stays = counts > highest_count

        listed_before = self._survivors.size
        self._survivors.append(np.flatnonzero(stays))
        survivors = slice(listed_before, self._survivors.size)
        self._prunings.append(_Pruning(self.tokens, len(counts), survivors, highest_count))

        words = list(compress(self.id_of, stays.tolist()))
        self.id_of.clear()  # frees its memory before the new one is built
        self.id_of = numbering(words)
        self._counts = counts[stays]


def _renumber(ids: Int32s, places: Int32s) -> None:
    for part in slices_of(len(ids)):
        ids[part] = places.take(ids[part])
