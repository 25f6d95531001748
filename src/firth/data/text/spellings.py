"""The word of a vocabulary that a stretch of normalized text stands for."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from firth.data.text.tokenizer import Span, Tokenizer

_CODE = re.compile(r"[A-Za-z0-9](?:[\w.:/#+@-]*[A-Za-z0-9])?", re.ASCII)
_DIGIT = re.compile(r"[0-9]")
_FIRST_OF_SEVERAL = re.compile(r"^([^\n_ ]+)[_ ][^\n_ ]", re.MULTILINE)


class Match(NamedTuple):
    word: str  # as the vocabulary spells it, if it has it
    start: int  # in the normalized text
    end: int
    parts: tuple["Match", ...] = ()  # of a phrase


def is_item_id(text: str) -> bool:
    """A code with a digit in it, such as `SKU-0301` or `17`."""
    return bool(_CODE.fullmatch(text) and _DIGIT.search(text))


def item_ids(text: str) -> list[Span]:
    return [code.span() for code in _CODE.finditer(text) if _DIGIT.search(code[0])]


def without_case(text: str) -> str:
    """A letter's lower case, whatever stands beside it."""
    return text.lower().replace("ς", "σ")


class Spellings:
    """For words that did not come from the tokenizer. If the vocabulary `has_ids`, those are found only exactly."""

    def __init__(self, vocabulary: Collection[str], tokenizer: Tokenizer, has_ids: bool) -> None:
        self.vocabulary = vocabulary
        self.tokenizer = tokenizer
        self.has_ids = has_ids

    def find(self, text: str) -> str | None:
        """As it is written, and else in lower case."""
        if text in self.vocabulary:
            return text
        if text in self._other_spellings:
            return self._other_spellings[text]
        lower = text.lower()
        return None if lower == text or self.is_id(text) else self.find(lower)

    def find_joined(self, words: list[str]) -> str | None:
        return self.find("_".join(words)) or self.find(" ".join(words))

    def is_id(self, text: str) -> bool:
        return self.has_ids and is_item_id(text)

    @cached_property
    def longest(self) -> int:
        """In characters."""
        return max(map(len, chain(self.vocabulary, self._other_spellings)), default=0)

    @cached_property
    def joints(self) -> frozenset[str]:
        """Every two characters that stand side by side in a word, without case."""
        words = without_case("\n".join(chain(self.vocabulary, self._other_spellings)))
        characters = np.frombuffer(words.encode("utf-32-le", "surrogatepass"), "<u4")
        pairs = np.column_stack([characters[:-1], characters[1:]]).view("<u8")
        return frozenset(np.unique(pairs).view("<U2").tolist())

    @cached_property
    def first_words(self) -> frozenset[str]:
        """Of those that are several words, in lower case."""
        return frozenset(_FIRST_OF_SEVERAL.findall("\n".join(self.vocabulary).lower()))

    @cached_property
    def _other_spellings(self) -> dict[str, str]:
        """The words that normalizing changes, and the parts of phrases, which may have no vector of their own."""
        spellings = {part: part for pairs in self.tokenizer.phrases for part in chain.from_iterable(pairs)}
        words = [word for word in self.vocabulary if "\n" not in word]
        normal_words = self.tokenizer.normalize("\n".join(words)).split("\n")
        for word, normal in zip(words, normal_words, strict=False):  # no words still make one line
            if normal != word:
                spellings.setdefault(normal, word)
        return spellings
