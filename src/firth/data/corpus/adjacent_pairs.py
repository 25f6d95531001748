"""Where given pairs of words stand side by side, in a text of numbered words."""

from array import array
from collections.abc import Iterable

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.data.corpus.indexed import numbering

_IN_NO_PAIR = -1


def pair_keys(firsts: Int32s | Int64s, seconds: Int32s | Int64s) -> Int64s:
    return firsts.astype(np.int64) << 32 | seconds


def pair_of(key: int) -> tuple[int, int]:
    return divmod(key, 1 << 32)


class AdjacentPairs:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._first_ids = numbering()
        self._second_ids = numbering()
        ids = np.fromiter(((self._first_ids[a], self._second_ids[b]) for a, b in pairs), (np.int32, 2))
        self._keys = np.sort(pair_keys(ids[:, 0], ids[:, 1]))
        self._as_first = array("i")  # of each numbered word
        self._as_second = array("i")

    def add_words(self, as_first: Iterable[str], as_second: Iterable[str]) -> None:
        """The words with the next numbers, as they are spelled in either place of a pair."""
        self._as_first.extend(self._first_ids.get(word, _IN_NO_PAIR) for word in as_first)
        self._as_second.extend(self._second_ids.get(word, _IN_NO_PAIR) for word in as_second)

    def places(self, words: Int32s, line_ends: Int64s) -> Int64s:
        """Of the first word of each pair that stands within a line. Pairs may overlap."""
        firsts = np.frombuffer(self._as_first, np.int32)[words[:-1]]
        seconds = np.frombuffer(self._as_second, np.int32)[words[1:]]
        may_pair = (firsts != _IN_NO_PAIR) & (seconds != _IN_NO_PAIR)
        inner_ends = line_ends[(line_ends > 0) & (line_ends < len(words))]
        may_pair[inner_ends - 1] = False
        places = np.flatnonzero(may_pair)
        keys = pair_keys(firsts[places], seconds[places])
        nearest = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return places[self._keys[nearest] == keys]


def without_overlaps(places: Int64s) -> Int64s:
    """Pairs are taken from left to right, so of those that follow each other at once, every other one is."""
    begins_run = np.diff(places, prepend=-2) > 1
    run_starts = np.maximum.accumulate(np.where(begins_run, places, 0))
    return places[(places - run_starts) % 2 == 0]
