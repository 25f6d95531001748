"""The words that have rows, and how often each was seen."""

import difflib
import math
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from firth.base.arrays import Int64s
from firth.base.errors import InvalidValueError, UnknownWordError, brief
from firth.base.files import listed

Word = str | int
"""An integer is an item id, the same word as its digits. It is never a row number."""

Text = str | Iterable[Word]
"""Raw text, or tokens that are taken as they are."""

Frame = Any
"""A pandas or Polars frame, an Arrow table or a Hugging Face data set."""

SUGGESTED_AMONG = 300_000  # commonest words
MOST_SUGGESTIONS = 5
MOST_CANDIDATES = 20
MOST_LENGTH_DIFFERENCE = 3
LEAST_LIKENESS = 0.7
LEAST_OTHER_LIKENESS = 0.5  # outside ASCII, where a word may have only two characters

_COLUMN_CLASSES = ("Series", "Column", "IterableColumn")  # of pandas and Polars, and of Hugging Face


def as_word(word: object) -> str:
    if isinstance(word, str | Integral) and not isinstance(word, bool):
        return str(word)
    raise InvalidValueError(f"A word is a string or an integer item id, not {brief(word)}.")


def as_words(tokens: Iterable[object]) -> list[str]:
    if type(tokens) is not list:
        _refuse_frame(tokens)
        if isinstance(tokens, bytes | bytearray | dict) or not isinstance(tokens, Iterable):
            raise InvalidValueError(f"A text is a string or a list of tokens, not {brief(tokens)}.")
    return [token if type(token) is str else as_word(token) for token in tokens]


def as_string(text: Text) -> str:
    return text if isinstance(text, str) else " ".join(as_words(text))


def as_word_list(words: Word | Iterable[Word]) -> list[str]:
    """One word is a list of one, never a list of letters."""
    if isinstance(words, str) or not isinstance(words, Iterable):
        return [as_word(words)]
    return as_words(words)


class TextsById:
    """A collection, as the layers below it know it. Going through it gives ids, which would pass for texts."""


def as_texts(texts: Iterable[Text]) -> Iterable[Text]:
    """One string is one text, never a list of letters."""
    if isinstance(texts, str):
        return [texts]
    _refuse_frame(texts)
    if isinstance(texts, TextsById):
        raise InvalidValueError(
            "Expected texts, not a collection. Give [collection[id] for id in collection], or to keep the ids in "
            "another collection, {id: collection[id] for id in collection}."
        )
    if isinstance(texts, bytes | dict) or not isinstance(texts, Iterable):  # a mapping would give its keys
        raise InvalidValueError(f"Expected a list or another iterable of texts, not {type(texts).__name__}.")
    is_column = type(texts).__name__ in _COLUMN_CLASSES
    return map(_empty_if_missing, texts) if is_column else texts


def _empty_if_missing(cell: Any) -> Any:
    """As in a file, so that each row has its result."""
    is_missing = cell is None or type(cell).__name__ == "NAType" or (isinstance(cell, float) and math.isnan(cell))
    return "" if is_missing else cell


def _refuse_frame(source: Any) -> None:
    """Going through a frame gives the names of its columns. Any class with `columns` counts, whoever made it."""
    attribute = next((name for name in ("column_names", "columns") if hasattr(type(source), name)), None)
    if attribute is None:
        return
    if isinstance(source, dict):
        raise InvalidValueError(f"The data set has the splits {listed(source)}. Give one of them, as data[name].")
    names = source.collect_schema() if hasattr(type(source), "collect_schema") else getattr(source, attribute)
    columns = "" if names is None else f", with the columns {listed(map(str, names))}"
    raise InvalidValueError(
        f"Expected texts, not a whole {type(source).__name__}{columns}. Give one column, as table[name]; "
        "or to train on it, firth.Corpus.read(table, column=name)."
    )


class Vocabulary:
    def __init__(self, words: list[str], counts: Int64s | None = None) -> None:
        self.words = words
        self.counts = counts

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def most_frequent(self, most: int | None = None) -> Int64s:
        """Rows by falling count. Words without counts are taken to stand in that order."""
        rows = np.arange(len(self)) if self.counts is None else np.argsort(-self.counts, kind="stable")
        return rows[:most]

    def ranks(self) -> Int64s:
        return np.argsort(self.most_frequent())

    def unknown(self, word: str, has_ngrams: bool) -> UnknownWordError:
        return UnknownWordError(_UnknownWordMessage(word, self.words, has_ngrams))


class _UnknownWordMessage:
    """A message that is worked out only if it is shown, so that catching the error costs nothing."""

    def __init__(self, word: str, words: list[str], has_ngrams: bool) -> None:
        self._word = word
        self._words = words
        self._has_ngrams = has_ngrams

    def __repr__(self) -> str:
        near = ", ".join(map(repr, near_spellings(self._word, self._words)))
        cure = f"Did you mean {near}?" if near else "It was not in the corpus, or under min_count."
        ngrams = ", and none of its n-grams is known" if self._has_ngrams else ""
        return f"{brief(self._word)} is not in the vocabulary{ngrams}. {cure}"


def near_spellings(word: str, words: list[str]) -> list[str]:
    word = word.casefold()
    spellings_of: dict[str, list[str]] = {}  # each case-folded form's
    for other in words[:SUGGESTED_AMONG]:
        if abs(len(other) - len(word)) <= MOST_LENGTH_DIFFERENCE:
            spellings_of.setdefault(other.casefold(), []).append(other)
    cutoff = LEAST_LIKENESS if word.isascii() else LEAST_OTHER_LIKENESS
    close = difflib.get_close_matches(word, spellings_of, n=MOST_CANDIDATES, cutoff=cutoff)
    # Among equally near spellings, the more frequent word is the likelier one.
    rank = {form: i for i, form in enumerate(spellings_of)}
    close.sort(key=lambda form: (-difflib.SequenceMatcher(None, form, word).ratio(), rank[form]))
    return [spelling for form in close for spelling in spellings_of[form]][:MOST_SUGGESTIONS]
