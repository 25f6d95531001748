"""The n-grams that a model has weights for, and the TF-IDF rows that texts get from them.

A text's words have length 1, and so have its characters and subwords together. For that length its distinct tokens
count as sharing no subword. The subwords can then stay a product of two small matrices, texts by tokens and tokens by
subwords, which takes a tenth of the memory.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from firth.base.arrays import Float32s, Float64s, Int32s, Int64s
from firth.models.linear.bags import Bags, TextBags
from firth.models.linear.ngram_keys import Keys

UNKNOWN = -1


class WeightedRows(NamedTuple):
    matrix: csr_array  # owners by features
    squares: Float64s  # each row's squared length, with the n-grams that the table lacks


class NgramRows(NamedTuple):
    """A text's row is `words + characters + tokens @ subwords`."""

    words: csr_array
    characters: csr_array
    tokens: csr_array
    subwords: csr_array


@dataclass(frozen=True)
class FeatureTable:
    keys: Keys  # sorted. A feature is a place among them
    counts: Int32s  # of the training texts that have each
    texts: int

    def __len__(self) -> int:
        return len(self.keys)

    def features_of(self, keys: Keys) -> Int64s:
        """`UNKNOWN` for a key that it lacks."""
        places = self.keys.searchsorted(keys).clip(max=len(self) - 1)
        return np.where(self.keys[places] == keys, places, UNKNOWN)

    def idf(self, counts: Int32s) -> Float32s:
        return 1 + np.log((1 + self.texts) / (1 + counts), dtype=np.float32)

    def take(self, features: Int64s) -> "FeatureTable":
        return FeatureTable(self.keys[features], self.counts[features], self.texts)

    def weighted(self, bags: Bags) -> WeightedRows:
        """An unknown n-gram adds to the length as the rarest would, so a strange text gets a less certain result."""
        features = self.features_of(bags.keys)
        is_known = features != UNKNOWN
        sizes = bags.sizes
        values = bags.frequencies * np.repeat(self.idf(np.where(is_known, self.counts[features], 1)), sizes)
        squares = np.bincount(bags.owners, values * values, bags.owner_count).astype(float, copy=False)

        is_kept = np.repeat(is_known, sizes)
        starts = np.append(0, sizes[is_known].cumsum())
        matrix = _by_rows(
            values[is_kept], bags.owners[is_kept], starts, features[is_known], bags.owner_count, len(self)
        )
        return WeightedRows(matrix, squares)

    def rows(self, bags: TextBags, subwords: WeightedRows) -> NgramRows:
        """`subwords` has a row for each token of the lexicon."""
        words = self.weighted(bags.words)
        characters = self.weighted(bags.characters)
        own = bags.tokens
        tokens = _by_rows(own.frequencies, own.owners, own.starts, own.keys, own.owner_count, len(subwords.squares))
        token_squares = own.frequencies**2 * np.repeat(subwords.squares[own.keys], own.sizes)
        squares = characters.squares + np.bincount(own.owners, token_squares, own.owner_count)
        _divide_rows(words.matrix, words.squares)
        _divide_rows(characters.matrix, squares)
        _divide_rows(tokens, squares)
        return NgramRows(words.matrix, characters.matrix, tokens, subwords.matrix)


def _by_rows(
    values: Float32s, rows: Int32s, starts: Int64s, columns: Int64s | Keys, height: int, width: int
) -> csr_array:
    """From a few of a wide matrix's columns, in a time that does not depend on its width."""
    narrow = csc_array((values, rows, starts.astype(np.int32)), shape=(height, len(columns))).tocsr()
    return csr_array((narrow.data, columns.astype(np.int32)[narrow.indices], narrow.indptr), shape=(height, width))


def _divide_rows(matrix: csr_array, squares: Float64s) -> None:
    matrix.data /= np.repeat(np.sqrt(squares, dtype=np.float32), np.diff(matrix.indptr))
