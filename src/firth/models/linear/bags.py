"""How often each text has each n-gram. One sort counts those of many texts, and leaves them ready to be looked up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Float32s, Int32s, Int64s
from firth.models.linear.ngram_keys import KEY_BITS, Keys, SymbolRows, characters_of, unspaced_words_of, words_of
from firth.models.linear.tokens import Tokens


class Bags(NamedTuple):
    """A sparse matrix of owners by keys, column by column."""

    keys: Keys  # sorted
    starts: Int64s  # key `i` has `owners[starts[i]:starts[i + 1]]`
    owners: Int32s
    frequencies: Float32s  # 1 + log(count), since a repeat says less than the first mention
    owner_count: int

    @staticmethod
    def of(*kinds: SymbolRows) -> "Bags":
        """Several kinds must have the same owners."""
        pairs = [_packed(runs.keys, runs.owners) for sequences in kinds for runs in sequences.runs()]
        return Bags.of_pairs(np.concatenate([np.zeros(0, np.uint64), *pairs]), len(kinds[0].lengths))

    @staticmethod
    def of_pairs(pairs: NDArray[np.uint64], owner_count: int) -> "Bags":
        pairs.sort()
        edges = _edges_of_repeats(pairs)
        distinct = pairs[edges[:-1]]
        keys = (distinct >> KEY_BITS).astype(np.uint32)
        starts = _edges_of_repeats(keys)
        frequencies = 1 + np.log(np.diff(edges).astype(np.float32))
        return Bags(keys[starts[:-1]], starts, distinct.astype(np.int32), frequencies, owner_count)

    @property
    def sizes(self) -> Int64s:
        """How many owners each key has."""
        return np.diff(self.starts)


class TextBags(NamedTuple):
    words: Bags
    characters: Bags
    tokens: Bags  # its keys are places in a lexicon, through which a text gets its subwords

    @staticmethod
    def of(tokens: Tokens) -> "TextBags":
        texts = len(tokens.lengths)
        pairs = _packed(tokens.ids, np.repeat(np.arange(texts), tokens.lengths))
        characters = characters_of(tokens.unspaced)
        words = Bags.of(words_of(tokens), unspaced_words_of(characters))
        return TextBags(words, Bags.of(characters), Bags.of_pairs(pairs, texts))


def _packed(keys: Keys | Int32s, owners: Int64s) -> NDArray[np.uint64]:
    return (keys.astype(np.uint64) << KEY_BITS) | owners.view(np.uint64)


def _edges_of_repeats(ordered: NDArray[np.unsignedinteger]) -> Int64s:
    """Where each distinct value begins, and where the last one ends."""
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    return np.flatnonzero(is_edge)
