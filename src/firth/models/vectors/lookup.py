"""From a user's spelling to a vector: the word's own row, or else the mean of its n-grams or pieces."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.base.errors import brief, warn
from firth.data.text.vocabulary import Word, as_word_list
from firth.models.vectors.static_model import StaticModel


class Found(NamedTuple):
    rows: dict[str, int]  # of the words that have a vector; those past the vocabulary's are in `unseen`
    unseen: Float32s


class Lookup:
    def __init__(self, model: StaticModel) -> None:
        self._model = model

    def row(self, word: str) -> int | None:
        """A word is looked up as it is spelled, and then as the tokenizer would spell it."""
        rows = self._model.vocabulary.rows
        row = rows.get(word)
        return rows.get(self._model.tokenizer.spelling(word)) if row is None else row

    def find(self, words: Iterable[str]) -> Found:
        model, rows = self._model, {word: self.row(word) for word in dict.fromkeys(words)}
        seen = {word: row for word, row in rows.items() if row is not None}
        if model.speller is None or len(seen) == len(rows):
            return Found(seen, np.zeros((0, model.storage.dim), np.float32))
        others = [word for word in rows if word not in seen]
        # fastText itself hashes a word as it is spelled, and its files must give its vectors.
        vectors, known = model.speller.vectors(list(map(model.tokenizer.spelling, others)) if model.method else others)
        numbered = enumerate((word for word, has in zip(others, known, strict=True) if has), len(model.storage))
        return Found(seen | {word: row for row, word in numbered}, vectors[known])

    def find_in_texts(self, texts: list[list[str]]) -> tuple[list[list[int]], Float32s]:
        rows, unseen = self.find(chain.from_iterable(texts))
        return [[rows[token] for token in tokens if token in rows] for tokens in texts], unseen

    def vectors(self, words: list[str]) -> tuple[Float32s, Flags]:
        """A row for each word, and whether it has a vector. If not, the row is zeros."""
        storage, found = self._model.storage, self.find(words)
        rows = np.array([found.rows.get(word, -1) for word in words], np.int64)
        matrix = storage.rows(rows.clip(0, len(storage) - 1))
        matrix[rows < 0] = 0
        matrix[rows >= len(storage)] = found.unseen[rows[rows >= len(storage)] - len(storage)]
        return matrix, rows >= 0

    def required(self, words: list[str]) -> Float32s:
        matrix, known = self.vectors(words)
        if not known.all():
            raise self._model.vocabulary.unknown(words[known.argmin()], self._model.subwords is not None)
        return matrix


def frozen_rows(model: StaticModel, freeze: bool | Iterable[Word] | None) -> Flags:
    """All rows, none, or those of the given words."""
    if freeze is None or isinstance(freeze, bool | np.bool_):
        return np.full(len(model.storage), bool(freeze))
    frozen, words = np.zeros(len(model.storage), bool), as_word_list(freeze)
    rows = list(map(Lookup(model).row, words))
    if None in rows:
        warn(f"{rows.count(None):,} word(s) to freeze are not in the start, such as {brief(words[rows.index(None)])}.")
    frozen[[row for row in rows if row is not None]] = True
    return frozen
