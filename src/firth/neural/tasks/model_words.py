"""The words that a frozen model finds in a text, and how those of two models line up."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Int64s
from firth.base.options import FIRST_RULES
from firth.data.labelled.word_offsets import Offsets, word_offsets
from firth.data.text.matching import WordMatcher
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoder, split_text
from firth.neural.tasks.units import overlapping

EMPTY_TEXT = "."  # stands in for it, since a BiLSTM needs a word


class ModelWords(NamedTuple):
    """The words of one text, and its punctuation."""

    written: list[str]
    spellings: list[str]  # as the model's vocabulary has them
    offsets: Offsets


def words_of(texts: list[Text], model: Encoder, rules: int) -> list[ModelWords]:
    """A task model of the first rules learnt from its tokenizer's words, whatever else the vocabulary has."""
    tokenizer = model.tokenizer
    if rules > FIRST_RULES:
        matcher = model.matcher
    else:
        matcher = WordMatcher(replace(tokenizer, rules=FIRST_RULES, matching="exact"), (), spells=False)
    return [_split(text, matcher, cuts_possessives=tokenizer.name == "words") for text in texts]


def _split(text: Text, matcher: WordMatcher, cuts_possessives: bool) -> ModelWords:
    if isinstance(text, str):
        offsets = word_offsets(text, matcher, cuts_possessives)
        written = [text[start:end] for start, end in offsets]
    else:
        _, written, offsets = split_text(text, matcher)
    if not written:
        return ModelWords([EMPTY_TEXT], [EMPTY_TEXT], [(0, 0)])
    return ModelWords(written, [matcher.spelling(word) for word in written], offsets)


class Overlaps(NamedTuple):
    """For each unit of some texts, the run of a model's own words that overlap it."""

    firsts: Int64s  # counted through all the texts
    counts: Int64s

    @staticmethod
    def between(own: list[ModelWords], units: list[ModelWords]) -> "Overlaps":
        firsts = []
        counts = []
        earlier_words = 0
        for text_words, text_units in zip(own, units, strict=True):
            if text_words.offsets == text_units.offsets:
                first = last = np.arange(len(text_words.offsets))
            else:
                first, last = overlapping(np.array(text_words.offsets), text_units.offsets)
            firsts.append(earlier_words + first)
            counts.append(last - first + 1)
            earlier_words += len(text_words.offsets)
        return Overlaps(np.concatenate(firsts), np.concatenate(counts))

    def sums(self, rows: np.ndarray) -> np.ndarray:
        return self._combined(np.add, rows)

    def greatest(self, rows: np.ndarray) -> np.ndarray:
        return self._combined(np.maximum, rows)

    def _combined(self, combine: np.ufunc, rows: np.ndarray) -> np.ndarray:
        """From a row for each word to a row for each unit."""
        combined = rows[self.firsts]
        for unit in np.flatnonzero(self.counts > 1):
            first = self.firsts[unit]
            combined[unit] = combine.reduce(rows[first : first + self.counts[unit]])
        return combined
