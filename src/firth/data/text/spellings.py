"""The word of a vocabulary that a part of a normalized text stands for."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from firth.data.text.item_ids import ItemIds
from firth.data.text.tokenizer import Tokenizer

_FIRST_OF_SEVERAL = re.compile(r"^([^\n_ ]+)[_ ][^\n_ ]", re.MULTILINE)
_FIRST_TWO_PIECES = re.compile(r"^([^\n_ ]*)[_ ]([^\n_ ]*)", re.MULTILINE)


def without_case(text: str) -> str:
    """Lower case in which a letter does not depend on its neighbours, as a final sigma does."""
    return text.lower().replace("ς", "σ")


def first_piece(word: str) -> str:
    return word.partition("_")[0].partition(" ")[0]


class Spellings:
    """For words that did not come from the tokenizer. If the vocabulary `has_ids`, those are found only exactly."""

    def __init__(self, vocabulary: Collection[str], tokenizer: Tokenizer, has_ids: bool) -> None:
        self.vocabulary = vocabulary
        self.tokenizer = tokenizer
        self.ids = ItemIds(vocabulary) if has_ids else None

    def find(self, text: str) -> str | None:
        """The word as it is written, and else in lower case."""
        word = self._find_as_written(text)
        if word is not None:
            return word
        lower = text.lower()
        if lower == text or (self.ids and self.ids.needs_exact_case(text)):
            return None
        return self._find_as_written(lower)

    def find_joined(self, words: list[str]) -> str | None:
        """The one word that stands for several, such as `new_york`."""
        has_id = any(map(self.is_id, words))
        for joiner in "_ ":
            joined = joiner.join(words)
            word = self.find(joined) if has_id else self._find_in_any_case(joined)
            if word:
                return word
        return None

    def is_id(self, text: str) -> bool:
        return self.ids is not None and text in self.ids

    @cached_property
    def longest(self) -> int:
        """The length of the longest word, in characters."""
        return max(map(len, chain(self.vocabulary, self._other_spellings)), default=0)

    @cached_property
    def bigrams(self) -> frozenset[str]:
        """Every two characters that stand side by side in a word, without case."""
        return frozenset(self.bigram_keys.view("<U2").tolist())

    @cached_property
    def bigram_keys(self) -> NDArray[np.uint64]:
        """The same as numbers, in order."""
        words = without_case("\n".join(chain(self.vocabulary, self._other_spellings)))
        characters = np.frombuffer(words.encode("utf-32-le", "surrogatepass"), "<u4")
        return np.unique(np.column_stack([characters[:-1], characters[1:]]).view("<u8"))

    @cached_property
    def first_words(self) -> frozenset[str]:
        """The first word of each entry that has several, in lower case."""
        return frozenset(_FIRST_OF_SEVERAL.findall("\n".join(self.vocabulary).lower()))

    def leading_pairs(self) -> list[tuple[str, str]]:
        """The first two pieces of each entry that has several, without case."""
        return _FIRST_TWO_PIECES.findall(without_case("\n".join(chain(self.vocabulary, self._other_spellings))))

    def _find_as_written(self, text: str) -> str | None:
        return text if text in self.vocabulary else self._other_spellings.get(text)

    def _find_in_any_case(self, text: str) -> str | None:
        return self._find_as_written(text) or self._find_as_written(text.lower())

    @cached_property
    def _other_spellings(self) -> dict[str, str]:
        """The words that normalizing changes, and the parts of phrases, which may have no vector of their own."""
        pairs = chain.from_iterable(self.tokenizer.phrases)
        spellings = {part: part for pair in pairs for part in pair}
        words = [word for word in self.vocabulary if "\n" not in word]
        normal_words = self.tokenizer.normalize("\n".join(words)).split("\n")
        for word, normal in zip(words, normal_words, strict=False):  # an empty vocabulary still makes one line
            if normal != word:
                spellings.setdefault(normal, word)
        return spellings
