"""Raw text as the units that tasks tag and cut at. Unlike a corpus's words, they include punctuation."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import regex

from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer

Offsets = list[tuple[int, int]]

_VISIBLE_CHARACTER = regex.compile(r"(?!\s)\X")
_HAN = regex.compile(r"\p{Han}")
_POSSESSIVE = re.compile(r".+(['’][sS])")


@cache
def plain_words(rules: int) -> Tokenizer:
    return Tokenizer("words", lowercase=False, rules=rules)


def character_offsets(text: str) -> Offsets:
    return _characters_between(text, 0, len(text))


def word_offsets(text: str, splitter: Tokenizer | WordMatcher, cuts_possessives: bool = True) -> Offsets:
    """The splitter's words, and each visible character between them. `'s` stands alone, as in treebanks."""
    _, words = splitter.split_with_offsets(text)
    offsets: Offsets = []
    done = 0
    for start, end in words:
        cuts = [max(start, done)]  # the splitter's words may overlap
        offsets += _characters_between(text, done, cuts[0])
        possessive = _POSSESSIVE.fullmatch(text, start, end) if cuts_possessives else None
        if possessive:
            cuts.append(possessive.start(1))
        done = max(end, done)
        cuts.append(done)
        offsets += [(first, last) for first, last in pairwise(cuts) if last > first]
    return offsets + _characters_between(text, done, len(text))


def answer_offsets(text: str, rules: int) -> Offsets:
    """Each Han character stands alone, as punctuation does: a segmenter's mistake must not rule an answer out."""
    return word_offsets(_HAN.sub("·", text), plain_words(rules))


def cut_at(offsets: Offsets, places: Iterable[int]) -> Offsets:
    """Cuts each word at those of the places that lie within it."""
    cuts = set(places)
    pieces: Offsets = []
    for start, end in offsets:
        inside = [place for place in range(start + 1, end) if place in cuts]
        pieces += pairwise([start, *inside, end])
    return pieces


def _characters_between(text: str, start: int, end: int) -> Offsets:
    return [match.span() for match in _VISIBLE_CHARACTER.finditer(text, start, end)]
