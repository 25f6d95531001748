"""Text as flat word ids, and the choice of which words get a vector."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from firth.arrays import Int32s, Int64s
from firth.errors import InvalidValueError, option
from firth.text.tokenizer import Tokenizer

LONGEST_TOKEN = 1_000  # characters


@dataclass(frozen=True)
class Limits:
    min_count: int
    max_words: int | None

    def rank(self, spellings: list[str], counts: Int64s, source: str, known: Container[str] = ()) -> tuple[Int64s, int]:
        """All words with the vocabulary first, by falling count, and its size. `known` words need no `min_count`."""
        fits = np.fromiter(map(len, spellings), np.int64, len(spellings)) <= LONGEST_TOKEN
        if not fits.any():
            cure = f"Give it some text, or try another {option('tokenizer')}."
            raise InvalidValueError(f"The corpus is empty: there are 0 words in {source}. {cure}")
        least = np.where([word in known for word in spellings], 1, self.min_count) if known else self.min_count
        eligible = fits & (counts >= least)
        if not eligible.any():
            raise InvalidValueError(
                f"No word occurs {self.min_count} times in {source}: of {counts.sum():,} tokens and {len(spellings):,} "
                f"distinct words, the commonest has {counts[fits].max()}. Lower {option('min_count')}, or add text."
            )
        return np.argsort(-counts * eligible, kind="stable"), min(int(eligible.sum()), self.max_words or len(counts))


@dataclass(frozen=True)
class IndexedText:
    spellings: list[str]  # of every id: the vocabulary, most frequent first, and then the words left out
    counts: Int64s  # of the vocabulary
    tokenizer: Tokenizer
    limits: Limits
    ids: Int32s
    line_starts: Int64s  # offsets into `ids`, and then its length; none is empty
    document_starts: Int64s  # the same

    def __post_init__(self) -> None:
        self.counts.flags.writeable = False

    @cached_property
    def words(self) -> list[str]:
        return self.spellings[: len(self.counts)]

    def rechosen(self, known: Container[str] = ()) -> "IndexedText":
        """The same text with its vocabulary chosen afresh."""
        counts = count_ids([self.ids], len(self.spellings))
        order, size = self.limits.rank(self.spellings, counts, "the corpus", known)
        spellings = [self.spellings[i] for i in order.tolist()]
        return replace(self, spellings=spellings, counts=counts[order[:size]], ids=renumbered([self.ids], order))


def count_ids(blocks: list[Int32s], size: int) -> Int64s:
    counts = np.zeros(size, np.int64)
    for block in blocks:
        np.add.at(counts, block, 1)
    return counts


def renumbered(blocks: list[Int32s], order: Int64s) -> Int32s:
    """The blocks as one array, with each id's place in `order`. The list is emptied on the way, to save memory."""
    places, ids = np.empty(len(order), np.int32), np.empty(sum(map(len, blocks)), np.int32)
    places[order] = np.arange(len(order))
    end = len(ids)
    while blocks:
        block = blocks.pop()
        ids[end - len(block) : end] = places[block]
        end -= len(block)
    return ids
