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
from firth.neural.tasks.backbone import overlapping


class Words(NamedTuple):
    """With the punctuation. Even an empty text has one."""

    written: list[str]
    spellings: list[str]  # as the model's vocabulary has them
    offsets: Offsets


def words_of(texts: list[Text], model: Encoder, rules: int) -> list[Words]:
    """A task model of the first rules learnt from its tokenizer's words, whatever else the vocabulary has."""
    tokenizer = model.tokenizer
    if rules > FIRST_RULES:
        matcher = model.matcher
    else:
        matcher = WordMatcher(replace(tokenizer, rules=FIRST_RULES, matching="exact"), (), spells=False)
    return [_words(text, matcher, cuts_possessives=tokenizer.name == "words") for text in texts]


def _words(text: Text, matcher: WordMatcher, cuts_possessives: bool) -> Words:
    if isinstance(text, str):
        offsets = word_offsets(text, matcher, cuts_possessives)
        written = [text[start:end] for start, end in offsets]
    else:
        _, written, offsets = split_text(text, matcher)
    if not written:
        return Words(["."], ["."], [(0, 0)])
    return Words(written, list(map(matcher.spelling, written)), offsets)


class Overlaps(NamedTuple):
    """For each unit of some texts, the run of a model's own words that overlap it."""

    firsts: Int64s
    counts: Int64s

    @staticmethod
    def between(own: list[Words], units: list[Words]) -> "Overlaps":
        firsts, counts = [], []
        done = 0
        for words, text in zip(own, units, strict=True):
            if words.offsets == text.offsets:
                first = last = np.arange(len(words.offsets))
            else:
                first, last = overlapping(np.array(words.offsets), text.offsets)
            firsts.append(done + first)
            counts.append(last - first + 1)
            done += len(words.offsets)
        return Overlaps(np.concatenate(firsts), np.concatenate(counts))

    def sums(self, rows: np.ndarray) -> np.ndarray:
        return self._combined(np.add, rows)

    def greatest(self, rows: np.ndarray) -> np.ndarray:
        return self._combined(np.maximum, rows)

    def _combined(self, combine: np.ufunc, rows: np.ndarray) -> np.ndarray:
        result = rows[self.firsts]
        for unit in np.flatnonzero(self.counts > 1):
            result[unit] = combine.reduce(rows[self.firsts[unit] :][: self.counts[unit]])
        return result
