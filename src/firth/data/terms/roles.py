"""What each word can be in a term."""

from collections.abc import Callable
from enum import IntEnum, auto
from functools import cache

import numpy as np
import regex

from firth.base.arrays import Int32s
from firth.data.terms import function_words
from firth.data.terms.punctuation import LINK
from firth.data.text.chinese import HAN
from firth.data.text.tokenizer import Tokenizer

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\d\u200c\u200d]*(?:[' ][\p{L}\p{M}\d]+)*")
_NUMERAL = "[〇零一二三四五六七八九十百千万亿两]"
_CHINESE_NUMBER = regex.compile(rf"第?{_NUMERAL}+")
_CHINESE_DATE = regex.compile(rf"(?:{_NUMERAL}+[年月日号时])+{_NUMERAL}*|(?:星期|周){_NUMERAL}|[今去明昨][年天].*")
_IDIOM_OF_ONE = regex.compile(rf"一(?!{_NUMERAL}).")  # 一路 and 一体 count nothing
_POSSESSIVE = "'s"


class Role(IntEnum):
    BOUNDARY = auto()  # punctuation, and most function words
    NUMBER = auto()  # or a date
    EXCLUDED = auto()  # is in no term, and does not show that one ends: such as a hyphen or a rare word
    CONNECTIVE = auto()  # stands only inside
    POSSESSIVE = auto()  # never stands last
    UNSURE = auto()  # may be a function word
    VERB = auto()  # of Chinese
    CONTENT = auto()


BOUNDARIES = (Role.BOUNDARY, Role.CONNECTIVE)
LAST = (Role.UNSURE, Role.VERB, Role.CONTENT)
FIRST = (*LAST, Role.POSSESSIVE)
JOINING = (*FIRST, Role.CONNECTIVE)


def roles_of(words: list[str], vocabulary: int, tokenizer: Tokenizer) -> Int32s:
    """Only the first `vocabulary` words may be in a term."""
    roles = (_role(word, tokenizer, is_rare=rank >= vocabulary) for rank, word in enumerate(words))
    return np.fromiter(roles, np.int32, len(words))


def _role(word: str, tokenizer: Tokenizer, is_rare: bool) -> Role:
    lower = word.lower()
    if word[:1].isnumeric() and not HAN.match(word):
        return Role.NUMBER
    if lower in function_words.ENGLISH_NUMBERS:
        return Role.NUMBER
    if not _WORD.fullmatch(word):
        return Role.EXCLUDED if word == LINK else Role.BOUNDARY
    if lower in function_words.CONNECTIVES:
        return Role.CONNECTIVE
    if word in tokenizer.stop_set:
        return Role.BOUNDARY
    if is_rare:
        return Role.EXCLUDED
    if HAN.search(word):
        simplified = _simplifier()(word)
        return _character_role(simplified) if tokenizer.name == "characters" else _chinese_role(simplified)
    if lower.removesuffix(_POSSESSIVE) in function_words.ENGLISH or lower.endswith(function_words.CONTRACTIONS):
        return Role.BOUNDARY
    return Role.POSSESSIVE if lower.endswith(_POSSESSIVE) else Role.CONTENT


def _character_role(character: str) -> Role:
    """Its tag as a word says little of a character within one."""
    if _CHINESE_NUMBER.fullmatch(character):
        return Role.NUMBER
    return Role.BOUNDARY if character in function_words.PARTICLES else Role.CONTENT


def _chinese_role(word: str) -> Role:
    """A function word of one character may be a piece of a name, so most of those are no boundary."""
    import rjieba

    if _CHINESE_NUMBER.fullmatch(word) or _CHINESE_DATE.fullmatch(word):
        return Role.NUMBER
    (_, tag), *other_parts = rjieba.tag(word, False)
    if other_parts:  # not in the dictionary
        has_particle = word[0] in function_words.OPENERS or word[-1] in function_words.PARTICLES
        return Role.EXCLUDED if has_particle else Role.CONTENT
    kind = tag[0]
    if kind in function_words.FUNCTION_TAGS or word in function_words.CHINESE:
        return Role.BOUNDARY if len(word) > 1 or word in function_words.PARTICLES else Role.EXCLUDED
    if kind == function_words.TIME_TAG or (kind in function_words.NUMBER_TAGS and not _IDIOM_OF_ONE.fullmatch(word)):
        return Role.NUMBER
    if kind in function_words.UNSURE_TAGS:
        return Role.UNSURE if len(word) > 1 else Role.EXCLUDED
    return Role.VERB if tag == function_words.VERB_TAG and len(word) > 1 else Role.CONTENT


@cache
def _simplifier() -> Callable[[str], str]:
    """jieba's dictionary is in Simplified characters."""
    import opencc

    return opencc.OpenCC("t2s").convert
