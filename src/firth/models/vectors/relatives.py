"""For a word outside the vocabulary, the words inside it that can stand in: by its stem, or by its characters."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from firth.base.arrays import Float32s
from firth.data.text.chinese import HAN
from firth.data.text.stems import stems_of
from firth.models.vectors.storage import Storage

MOST_WITH_CHARACTER = 64  # words, the first of the vocabulary


class Relatives:
    """Nothing of it is stored, so it fits a shrunk vocabulary, and any release of the stemmer."""

    def __init__(self, words: list[str]) -> None:
        self._words = words

    def rows_by_stem(self, unseen: list[str]) -> list[int | None]:
        """For each, the row of the first word that has its stem."""
        return [self._row_of_stem.get(stem) for stem in stems_of(unseen)]

    def vector_by_characters(self, unseen: str, storage: Storage) -> Float32s | None:
        """Of a Chinese word: each character stands for the mean of the words that have it. None if no word has any.

        Those of a common character cancel out, so a rare character decides.
        """
        characters = HAN.findall(unseen)
        groups = [self._rows_with[character] for character in characters if character in self._rows_with]
        if not groups:
            return None
        return np.sum([storage.rows(rows).mean(axis=0) for rows in groups], axis=0) / len(characters)

    @cached_property
    def _row_of_stem(self) -> dict[str, int]:
        stems = stems_of(self._words)
        return {stems[row]: row for row in reversed(range(len(stems)))}

    @cached_property
    def _rows_with(self) -> dict[str, list[int]]:
        """For each character of the words outside ASCII."""
        rows_with = defaultdict(list)
        for row, word in enumerate(self._words):
            if not word.isascii():
                for character in set(word):
                    rows_with[character].append(row)
        return {character: rows[:MOST_WITH_CHARACTER] for character, rows in rows_with.items()}
