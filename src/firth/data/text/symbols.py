"""Emoji, signs and emoticons. The tokenizer drops them with the punctuation, but other tools' vectors have them."""

from collections.abc import Callable, Iterator

import regex

from firth.data.text.rules import LETTER
from firth.data.text.spans import Span

_SIGN = r"(?=[\p{So}\p{Sc}[\p{Sm}--\p{ASCII}]])\X"  # 😀 € →
_SIDEWAYS_FACE = r"[:;=][-'^]?[)(\]\[|/\\*]{1,8}"  # :) ;-(
_FACE_WITH_LETTER = rf"(?<!{LETTER})(?:[:;=]-?[DdPpOo]|</?3)"  # :D <3
_UPRIGHT_FACE = r"[\^>;-]_{1,8}[\^<;-]|\^-?\^"  # ^_^
_EMOTICON = rf"(?:{_SIDEWAYS_FACE}|{_FACE_WITH_LETTER}|{_UPRIGHT_FACE})(?!{LETTER}|/)"
_SYMBOL = regex.compile(rf"{_SIGN}|{_EMOTICON}", regex.V1)

LONGEST_SYMBOL = 16  # characters


def known_symbols(text: str, find: Callable[[str], str | None]) -> Iterator[Span]:
    """The symbols that `find` has a word for. An unknown one may begin with a known one, as `:)))` or `👍🏽` does."""
    for symbol in _SYMBOL.finditer(text):
        start = symbol.start()
        for end in range(min(symbol.end(), start + LONGEST_SYMBOL), start, -1):
            if _SYMBOL.fullmatch(text[start:end]) and find(text[start:end]):
                yield start, end
                break
