"""From a user's spelling to a vector: the word's own row, or else one from its relatives, n-grams or pieces."""

from collections.abc import Iterable
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Flags, Float32s
from firth.base.errors import UnknownWordError, brief, option, warn
from firth.data.text.vocabulary import Word, as_word_list
from firth.models.vectors.static_model import StaticModel

NO_ROW = -1


class FoundRows(NamedTuple):
    rows: dict[str, int]  # of the words that have a vector, numbered through the vocabulary and on through `unseen`
    unseen: Float32s  # the vectors that were made for words outside the vocabulary


class Lookup:
    def __init__(self, model: StaticModel) -> None:
        self._model = model

    def row(self, word: str) -> int | None:
        """A word is looked up as it is spelled, and then as the tokenizer would spell it."""
        rows = self._model.vocabulary.rows
        row = rows.get(word)
        return rows.get(self._model.tokenizer.spelling(word)) if row is None else row

    def find(self, words: Iterable[str]) -> FoundRows:
        rows = {}
        others = []
        for word in dict.fromkeys(words):
            row = self.row(word)
            if row is not None:
                rows[word] = row
            elif not self._is_stop_word(word):
                others.append(word)
        if self._model.has_stems and others:
            rows |= self._by_stem(others)
            others = [word for word in others if word not in rows]
        made, vectors = self._made_vectors(others)
        for row, word in enumerate(made, start=len(self._model.storage)):
            rows[word] = row
        return FoundRows(rows, vectors)

    def find_in_texts(self, texts: list[list[str]]) -> tuple[list[list[int]], Float32s]:
        """Each text's rows, without the words that have none; and the vectors of the unseen words among them."""
        rows, unseen = self.find(chain.from_iterable(texts))
        return [[rows[token] for token in tokens if token in rows] for tokens in texts], unseen

    def vectors(self, words: list[str]) -> tuple[Float32s, Flags]:
        """A row for each word, and whether it has a vector. If not, the row is zeros."""
        found = self.find(words)
        return self.gather(np.array([found.rows.get(word, NO_ROW) for word in words], np.int64), found.unseen)

    def gather(self, rows: NDArray[Any], unseen: Float32s) -> tuple[Float32s, Flags]:
        """The same, from rows that are numbered through the vocabulary and on through `unseen`."""
        storage = self._model.storage
        known = rows != NO_ROW
        is_unseen = rows >= len(storage)
        matrix = storage.rows(rows.clip(0, len(storage) - 1))
        matrix[~known] = 0
        matrix[is_unseen] = unseen[rows[is_unseen] - len(storage)]
        return matrix, known

    def required(self, words: list[str]) -> Float32s:
        """A row for each word. The first word without a vector is refused."""
        matrix, known = self.vectors(words)
        if not known.all():
            raise self.unknown(words[known.argmin()])
        return matrix

    def unknown(self, word: str) -> UnknownWordError:
        if self._is_stop_word(word):
            cure = f"To give it one, train without it among the {option('stop_words')}."
            return UnknownWordError(f"{brief(word)} is a stop word of this model, and has no vector. {cure}")
        return self._model.vocabulary.unknown(word, self._model.subwords is not None)

    def _by_stem(self, unseen: list[str]) -> dict[str, int]:
        rows = self._model.relatives.rows_by_stem([self._model.tokenizer.spelling(word) for word in unseen])
        return {word: row for word, row in zip(unseen, rows, strict=True) if row is not None}

    def _made_vectors(self, unseen: list[str]) -> tuple[list[str], Float32s]:
        """Those of the words for which a vector can be made, and their vectors."""
        model = self._model
        if model.speller and unseen:
            # fastText itself hashes a word as it is spelled, and its files must give its vectors.
            is_imported = not model.method
            spellings = unseen if is_imported else [model.tokenizer.spelling(word) for word in unseen]
            vectors, known = model.speller.vectors(spellings)
            return list(compress(unseen, known)), vectors[known]
        made = {}
        if model.has_stems:
            tried = {word: model.relatives.vector_by_characters(word, model.storage) for word in unseen}
            made = {word: vector for word, vector in tried.items() if vector is not None}
        return list(made), np.array(list(made.values()), np.float32).reshape(len(made), model.storage.dim)

    def _is_stop_word(self, unseen: str) -> bool:
        """In any letter case, so that no form of it gets a vector from n-grams."""
        stop_set = self._model.tokenizer.stop_set
        if not stop_set:
            return False
        normal = self._model.tokenizer.normalize(unseen)
        return not stop_set.isdisjoint([unseen, normal, normal.lower()])


def frozen_rows(model: StaticModel, freeze: bool | Iterable[Word] | None) -> Flags:
    """Whether training must leave each row as it is: all, none, or those of the given words."""
    if freeze is None or isinstance(freeze, bool | np.bool_):
        return np.full(len(model.storage), bool(freeze))
    lookup = Lookup(model)
    frozen = np.zeros(len(model.storage), bool)
    missing = []
    for word in as_word_list(freeze):
        row = lookup.row(word)
        if row is None:
            missing.append(word)
        else:
            frozen[row] = True
    if missing:
        warn(f"{len(missing):,} word(s) to freeze are not in the start, such as {brief(missing[0])}.")
    return frozen
