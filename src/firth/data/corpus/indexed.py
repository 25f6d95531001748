"""Text as flat word ids, and the choice of which words get a vector."""

from collections import defaultdict
from collections.abc import Collection, Container, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.base.digests import digest
from firth.base.errors import InvalidValueError, check_integer, option
from firth.base.options import MIN_COUNT
from firth.data.text.tokenizer import Tokenizer
from firth.runtime.scratch import large_zeros, slices_of

LONGEST_TOKEN = 1_000  # characters
FORGOTTEN = ""  # the spelling of all words that counting pruned


@dataclass(frozen=True)
class VocabularyLimits:
    min_count: int = MIN_COUNT
    max_words: int | None = None

    def unless_given(self, min_count: int | None, max_words: int | None) -> "VocabularyLimits":
        return VocabularyLimits(
            min_count=self.min_count if min_count is None else check_integer("min_count", min_count),
            max_words=self.max_words if max_words is None else check_integer("max_words", max_words),
        )

    def rank(
        self, spellings: list[str], counts: Int64s, source: str, stop_set: Collection[str], known: Container[str] = ()
    ) -> tuple[Int64s, int]:
        """All words with the vocabulary first, by falling count, and its size. `known` words need no `min_count`."""
        lengths = lengths_of(spellings)
        fits = (lengths > 0) & (lengths <= LONGEST_TOKEN)
        if not fits.any():
            cure = f"Give it some text, or try another {option('tokenizer')}."
            raise InvalidValueError(f"The corpus is empty: there are 0 words in {source}. {cure}")
        if stop_set:
            fits &= np.array([word not in stop_set for word in spellings])
            if not fits.any():
                raise InvalidValueError(f"Every word of {source} is one of the {option('stop_words')}. Give fewer.")
        least = np.where([word in known for word in spellings], 1, self.min_count) if known else self.min_count
        eligible = fits & (counts >= least)
        if not eligible.any():
            no_word = "No word but stop words" if stop_set else "No word"
            raise InvalidValueError(
                f"{no_word} occurs {self.min_count} times in {source}: of {counts.sum():,} tokens and "
                f"{len(spellings):,} distinct words, the commonest has {counts[fits].max()}. "
                f"Lower {option('min_count')}, or add text."
            )
        # The rest are sorted too, so that another `min_count` leaves every id as it is.
        priorities = np.where(fits, counts, 0)
        priorities[eligible] += counts.max()
        size = min(int(eligible.sum()), self.max_words or len(counts))
        return np.argsort(-priorities, kind="stable"), size


@dataclass(frozen=True)
class IndexedText:
    spellings: list[str]  # of every id: the vocabulary, most frequent first, and then rare words and stop words
    counts: Int64s  # of the vocabulary
    tokenizer: Tokenizer
    limits: VocabularyLimits
    ids: Int32s  # the whole text, as places in `spellings`: so some lie past the vocabulary
    line_starts: Int64s  # offsets into `ids`, and then its length; no line is empty
    document_starts: Int64s  # the same for documents

    def __post_init__(self) -> None:
        for array in (self.counts, self.ids, self.line_starts, self.document_starts):
            array.flags.writeable = False  # as in a prepared corpus, so that one compiled kernel serves both

    @cached_property
    def words(self) -> list[str]:
        return self.spellings[: len(self.counts)]

    def digest(self) -> str:
        return digest(
            [self.ids, self.line_starts, self.document_starts, self.spellings, self.counts, self.tokenizer.choices()]
        )

    def facts(self) -> dict[str, Any]:
        """What a checkpoint must agree with. The options come first, so that a changed one is named.

        The digests are functions, since a run without checkpoints has no need of them.
        """
        return {
            "tokenizer": self.tokenizer.name,
            "lowercase": self.tokenizer.lowercase,
            "dictionary": lambda: digest(self.tokenizer.terms),
            "stop_words": lambda: digest(self.tokenizer.stop_words) if self.tokenizer.stop_words else None,
            "phrases": bool(self.tokenizer.phrases),
            **asdict(self.limits),
            "corpus": self.digest,
        }

    def rechosen(self, known: Container[str] = ()) -> "IndexedText":
        """The same text with its vocabulary chosen afresh."""
        counts = count_ids(self.ids, len(self.spellings))
        order, size = self.limits.rank(self.spellings, counts, "the corpus", self.tokenizer.stop_set, known)
        spellings = [self.spellings[i] for i in order.tolist()]
        return replace(self, spellings=spellings, counts=counts[order[:size]], ids=self._ids_in(order))

    def _ids_in(self, order: Int64s) -> Int32s:
        if np.array_equal(order, np.arange(len(order))):
            return self.ids
        places = places_in(order)
        ids = large_zeros(len(self.ids), np.int32)
        for part in slices_of(len(ids)):
            ids[part] = places.take(self.ids[part])
        return ids


def numbering(words: Sequence[str] = ()) -> defaultdict[str, int]:
    """Each word's id. A new word gets the next id when it is first looked up."""
    new_ids = count(len(words))
    return defaultdict(new_ids.__next__, zip(words, count()))


def lengths_of(words: Sequence[str]) -> Int64s:
    return np.fromiter(map(len, words), np.int64, len(words))


def count_ids(ids: Int32s, size: int) -> Int64s:
    counts = np.zeros(size, np.int64)
    for part in slices_of(len(ids)):
        np.add.at(counts, ids[part], 1)
    return counts


def places_in(order: Int64s) -> Int32s:
    """The inverse permutation."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places
