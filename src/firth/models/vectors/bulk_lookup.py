"""The rows of many texts' words, by the corpus reader's kernels. Each distinct word is looked up once."""

from array import array
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int32s
from firth.data.corpus.bulk_matcher import BulkMatcher, MatchedTexts
from firth.data.text.matching import WordMatcher
from firth.data.text.vocabulary import Text
from firth.models.vectors.lookup import NO_ROW, Lookup
from firth.models.vectors.static_model import StaticModel

MOST_WORDS = 1 << 19  # that are remembered
MOST_UNSEEN_NUMBERS = 1 << 24


class FoundTexts(NamedTuple):
    matched: MatchedTexts
    rows: Int32s  # of each token, numbered through the vocabulary and on through `unseen`; or `NO_ROW`
    unseen: Float32s


class BulkLookup:
    """It remembers what it has met, and serves one caller at a time."""

    def __init__(self, model: StaticModel, matcher: WordMatcher, finds_offsets: bool) -> None:
        self._model = model
        self._lookup = Lookup(model)
        self._size = len(model.storage)
        self._matcher = BulkMatcher(matcher, finds_offsets)
        self._rows = array("i")  # of each of the matcher's tokens
        self._room = np.zeros((0, model.storage.dim), np.float32)  # for the vectors of unseen words
        self._unseen = self._room

    @property
    def is_full(self) -> bool:
        return len(self._matcher) > MOST_WORDS or self._unseen.size > MOST_UNSEEN_NUMBERS

    def find(self, batches: Iterator[list[Text]], threads: int) -> Iterator[FoundTexts]:
        """Once it is full, it takes no more batches. Unless it is run to its end, it must not be used again."""
        for matched in self._matcher.match(self._until_full(batches), threads):
            self._look_up(matched.new_tokens)
            rows = np.frombuffer(self._rows, np.int32).take(matched.tokens)
            yield FoundTexts(matched, rows, self._unseen)

    def _until_full(self, batches: Iterator[list[Text]]) -> Iterator[list[Text]]:
        for batch in batches:
            yield batch
            if self.is_full:
                return

    def _look_up(self, tokens: list[str]) -> None:
        rows = np.fromiter(map(self._model.vocabulary.rows.get, tokens, repeat(NO_ROW)), np.int32, len(tokens))
        places = np.flatnonzero(rows == NO_ROW).tolist()
        missing = [tokens[at] for at in places]
        finds_unseen = self._model.speller or self._model.has_stems
        found = self._lookup.find(missing if finds_unseen else self._model.tokenizer.respelled(missing))
        if found.rows:
            rows[places] = [found.rows.get(token, NO_ROW) for token in missing]
        rows[rows >= self._size] += len(self._unseen)
        self._rows.frombytes(rows.tobytes())
        self._add_unseen(found.unseen)

    def _add_unseen(self, vectors: Float32s) -> None:
        """The rows that are there never change, since other threads may be reading them."""
        start = len(self._unseen)
        end = start + len(vectors)
        if end > len(self._room):
            self._room = np.empty((2 * end, vectors.shape[1]), np.float32)
            self._room[:start] = self._unseen
        self._room[start:end] = vectors
        self._unseen = self._room[:end]
