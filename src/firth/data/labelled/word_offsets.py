"""Raw text as the units that tasks tag and cut at. Unlike a corpus's words, they include punctuation."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import regex

from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer

Offsets = list[tuple[int, int]]

_CHARACTERS = regex.compile(r"(?!\s)\X")
_HAN_AS_DOT = regex.compile(r"\p{Han}")
_POSSESSIVE = re.compile(r".+(['’][sS])")


@cache
def plain_words(rules: int) -> Tokenizer:
    return Tokenizer("words", lowercase=False, rules=rules)


def character_offsets(text: str) -> Offsets:
    return [match.span() for match in _CHARACTERS.finditer(text)]


def word_offsets(text: str, splitter: Tokenizer | WordMatcher, cuts_possessives: bool = True) -> Offsets:
    """The splitter's words, and each visible character between them. `'s` stands alone, as in treebanks."""
    offsets, done = Offsets(), 0
    for start, end in [*splitter.split_with_offsets(text)[1], (len(text), len(text))]:
        offsets += [match.span() for match in _CHARACTERS.finditer(text, done, max(start, done))]
        possessive = _POSSESSIVE.fullmatch(text, start, end) if cuts_possessives else None
        cuts = [max(start, done), *([possessive.start(1)] if possessive else []), done := max(end, done)]
        offsets += [(first, last) for first, last in pairwise(cuts) if last > first]
    return offsets


def answer_offsets(text: str, rules: int) -> Offsets:
    """Words, but single Han characters: a segmenter's mistake must not rule an answer out."""
    return word_offsets(_HAN_AS_DOT.sub("·", text), plain_words(rules))


def cut_at(offsets: Offsets, places: Iterable[int]) -> Offsets:
    cuts = set(places)
    return [pair for start, end in offsets for pair in pairwise([start, *sorted(cuts & {*range(start + 1, end)}), end])]
