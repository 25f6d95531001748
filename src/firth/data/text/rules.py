"""What a word is to the `words` tokenizer. A stored model names its version of the rules, so none may ever change.

1. A point or a comma between digits is inside a number, and Han characters never share a word with Latin letters.
2. A comma is inside a number only between thousands, and jieba may join a few Latin letters to Han, as in T恤.
"""

import re
import string
from functools import cache
from typing import NamedTuple

import regex

LETTER = r"[[\p{L}\p{M}\p{N}_]--\p{Han}]"
KANA = r"\p{Hiragana}\p{Katakana}"
UNSEGMENTED = rf"{KANA}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}"  # written without spaces, and not cut here
UNSPACED = rf"\p{{Han}}{UNSEGMENTED}"

_POINT = r"\.(?<=\d\.)(?=\d)"
_THOUSANDS = r",(?<=\d,)(?<!\d{4},)(?<!\.\d,)(?<!\.\d\d,)(?<!\.\d{3},)(?=\d{3}(?!\d))"
_FEW_LETTERS = rf"[0-9]?[A-Za-z]{{1,4}}(?!{LETTER}|['\u200c\u200d]{LETTER})"

# By the version of the rules.
_INSIDE_NUMBER = {1: r"(?<=\d)[.,](?=\d)", 2: f"{_POINT}|{_THOUSANDS}"}
_HAN_RUN = {1: r"\p{Han}+", 2: rf"(?:{_FEW_LETTERS})?\p{{Han}}+(?:{_FEW_LETTERS}\p{{Han}}*)*"}


class WordPatterns(NamedTuple):
    """Each finds newlines too."""

    words: "regex.Pattern[str]"
    ascii_words: re.Pattern[str]  # the same, four times as fast
    runs_and_words: "regex.Pattern[str]"  # a run of Han characters is for jieba to cut


class ByteRules(NamedTuple):
    """Tables for `bytes.translate`, which settle most ASCII text alike under all versions of the rules."""

    spelling: bytes  # a space for whatever is no part of a word
    is_letter: bytes
    may_join: bytes  # two letters
    is_hard: bytes


@cache
def byte_rules(keeps_signs: bool, lowercase: bool) -> ByteRules:
    """Of the `words` tokenizer, or with `keeps_signs` of the `whitespace` one."""
    letters = string.ascii_letters + string.digits
    every_byte = bytes(range(256))
    spelling = every_byte.lower() if lowercase else every_byte
    if keeps_signs:
        return ByteRules(spelling, is_letter=_flags(letters), may_join=_flags(""), is_hard=_flags(""))
    spelling = bytes(byte if chr(byte) in f"{letters}\n" else ord(" ") for byte in spelling)
    return ByteRules(spelling, is_letter=_flags(letters), may_join=_flags("'.,"), is_hard=_flags("_"))


def _flags(characters: str) -> bytes:
    return bytes(chr(byte) in characters for byte in range(256))


@cache
def word_patterns(rules: int) -> WordPatterns:
    """An apostrophe or a zero-width joiner may stand inside any word."""
    inside_number = _INSIDE_NUMBER[rules]
    han_run = _HAN_RUN[rules]
    word = rf"_*[{LETTER}--[\p{{M}}_]]{LETTER}*(?:(?:['\u200c\u200d]|{inside_number}){LETTER}+)*"
    return WordPatterns(
        words=regex.compile(rf"{word}|\n", regex.V1),
        ascii_words=re.compile(rf"_*[^\W_]\w*(?:(?:'|{inside_number})\w+)*|\n", re.ASCII),
        runs_and_words=regex.compile(rf"({han_run})|({word}|\n)", regex.V1),
    )
