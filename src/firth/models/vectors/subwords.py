"""fastText's n-gram rows, which give a vector to a word that training never saw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Flags, Float32s, Int64s
from firth.data.text.ngrams import Hashed, Hashes, NGrams
from firth.models.vectors.storage import Dense, in_blocks

WORDS_AT_ONCE = 1 << 14
ROWS_AT_ONCE = 1 << 16


def find_sorted(table: NDArray[Any], keys: NDArray[Any]) -> tuple[Int64s, Flags]:
    """Where each key stands in a sorted table, and whether it does."""
    places = table.searchsorted(keys).clip(max=len(table) - 1)
    return places, table[places] == keys


@dataclass(frozen=True)
class Subwords:
    ngrams: NGrams
    buckets: Int64s  # those in use, in order; every other one is zeros
    storage: Dense  # a row for each
    seen: Hashes | None  # the n-grams of training, in order, to tell them from others in the same bucket

    def vectors(self, words: list[str]) -> tuple[Float32s, Flags]:
        """The mean of each word's n-grams, and whether any of them is known. If none is, the row is zeros."""
        sums, sizes, known = self.sums(self.ngrams.spell(words))
        sums *= (known / np.maximum(sizes, 1))[:, None]
        return sums, known

    def sums(self, spellings: list[bytes], line_end_too: bool = False) -> tuple[Float32s, Int64s, Flags]:
        """For each word, the sum of its n-grams' rows, their number, and whether any is known."""
        sums = np.zeros((len(spellings), self.storage.dim), np.float32)
        sizes = np.zeros(len(spellings), np.int64)
        known = np.zeros(len(spellings), bool)
        for start in range(0, len(spellings), WORDS_AT_ONCE):
            block = slice(start, start + WORDS_AT_ONCE)
            hashed = self.ngrams.hash(spellings[block], line_end_too)
            sizes[block] = np.diff(hashed.starts)
            self._add_up(hashed, sums[block], known[block])
        return sums, sizes, known

    def own_rows(self, spellings: list[bytes], vectors: Float32s) -> Float32s:
        """The rows that, averaged with each word's n-grams, give its vector."""
        sums, sizes, _ = self.sums(spellings)
        return (vectors * (sizes + 1)[:, None] - sums).astype(np.float32)

    def for_words(self, words: list[str]) -> "Subwords | None":
        """A copy with only the n-grams of these words; None if they have none."""
        hashes = np.unique(self.ngrams.hash(self.ngrams.spell(words)).hashes)
        places, used = find_sorted(self.buckets, self.ngrams.buckets_of(hashes))
        kept = np.unique(places[used])
        if not len(kept):
            return None
        return Subwords(self.ngrams, self.buckets[kept], self.storage.take(kept), seen=hashes[used])

    def joined(self, earlier: "Subwords") -> "Subwords":
        """With the buckets of an earlier table of the same n-grams, where this one lacks them."""
        buckets = np.union1d(earlier.buckets, self.buckets)
        rows = np.empty((len(buckets), self.storage.dim), np.float32)
        for part in (earlier, self):
            for block in in_blocks(len(part.buckets), part.storage.dim):
                rows[buckets.searchsorted(part.buckets[block])] = part.storage.rows(block)
        seen = None if earlier.seen is None or self.seen is None else np.union1d(earlier.seen, self.seen)
        return Subwords(self.ngrams, buckets, Dense(rows), seen)

    def _add_up(self, hashed: Hashed, sums: Float32s, known: Flags) -> None:
        """Add each n-gram's row to the sum of its word, and mark the words that have a known n-gram."""
        words = np.repeat(np.arange(len(sums)), np.diff(hashed.starts))  # of each n-gram
        places, used = find_sorted(self.buckets, self.ngrams.buckets_of(hashed.hashes))
        is_known = used
        if self.seen is not None:
            _, is_known = find_sorted(self.seen, hashed.hashes)
        known[words[is_known]] = True
        words = words[used]
        places = places[used]
        if len(words) <= ROWS_AT_ONCE:  # a query need not wait for SciPy to load
            np.add.at(sums, words, self.storage.rows(places))
            return

        from scipy.sparse import csr_array

        ones = np.ones(len(words), np.float32)
        bags = csr_array((ones, (words, places)), shape=(len(sums), len(self.buckets)))
        sums += self.storage.sums(bags)
