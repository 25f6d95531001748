"""Item ids in a text. An id is never cut, so that an unknown one does not get the vector of another item."""

from collections.abc import Collection
from functools import cached_property
from itertools import product

import regex

from firth.data.text.rules import UNSPACED
from firth.data.text.spans import Span

LONGEST_NAME = 8  # Chinese characters on one side of a number

_ALPHANUMERIC = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}\p{{Lm}}]]"
_JOINER = r"[_.:/#+@\-]"
_CODE = regex.compile(rf"(?!\p{{M}}){_ALPHANUMERIC}+(?:{_JOINER}+{_ALPHANUMERIC}+)*", regex.V1)
_JOINER_IN_WORD = regex.compile(rf"{_JOINER}(?<=\p{{L}}.)(?={_ALPHANUMERIC})", regex.V1)
_NUMBER = regex.compile(r"\d+")
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
_NAME_BEFORE = regex.compile(f"[{UNSPACED}]{{0,{LONGEST_NAME}}}", regex.REVERSE)
_NAME_AFTER = regex.compile(f"[{UNSPACED}]{{0,{LONGEST_NAME}}}")


def is_numbered_code(text: str) -> bool:
    """Whether this is a code with a digit in it, such as `SKU-0301` or `17`."""
    return bool(_NUMBER.search(text) and _CODE.fullmatch(text))


class ItemIds:
    """What counts as an id beside the vocabulary of some token lists.

    A code with a digit always does. The vocabulary shows what else its lists kept in one token: beside `red-shoes`,
    `blue-shoes` is an id, and beside `商品17`, so is `商品18`.
    """

    def __init__(self, vocabulary: Collection[str]) -> None:
        self._vocabulary = vocabulary

    def __contains__(self, text: str) -> bool:
        if _CODE.fullmatch(text):
            return bool(_NUMBER.search(text)) or self._is_compound(text)
        return bool(self._shapes) and _shape(text) in self._shapes

    def needs_exact_case(self, text: str) -> bool:
        """Prose may capitalize a compound, as in `E-mail`. Any other change of case makes another id."""
        is_capitalized = text in (text.capitalize(), text.title()) and not _NUMBER.search(text)
        return not is_capitalized and text in self

    def spans(self, text: str) -> list[Span]:
        spans: list[Span] = []
        for code in _CODE.finditer(text):
            if _NUMBER.search(code[0]):
                free_from = spans[-1][1] if spans else 0
                spans.append(self._with_name(text, code.span(), free_from))
            elif self._is_compound(code[0]):
                spans.append(code.span())
        return spans

    def _is_compound(self, code: str) -> bool:
        return not self._joiners.isdisjoint(code)

    def _with_name(self, text: str, code: Span, free_from: int) -> Span:
        """A numbered code with the Chinese characters that belong to it. No space shows where those end."""
        if not self._templates:
            return code
        start, end = code
        first = _NAME_BEFORE.match(text, free_from, start).start()
        last = _NAME_AFTER.match(text, end).end()
        if _shape(text[first:last]) in self._shapes:
            return first, last
        for left, right in product(range(first, start + 1), range(last, end - 1, -1)):
            if _template(text[left:right]) in self._templates:
                return left, right
        return code

    @cached_property
    def _joiners(self) -> frozenset[str]:
        return frozenset(_JOINER_IN_WORD.findall("\n".join(self._vocabulary)))

    @cached_property
    def _templates(self) -> frozenset[str]:
        numbered = (word for word in self._vocabulary if not word.isascii() and _NUMBER.search(word))
        return frozenset(_template(word) for word in numbered if _UNSPACED_LETTER.search(word))

    @cached_property
    def _shapes(self) -> frozenset[str]:
        return frozenset(map(_shape, self._templates))


def _template(text: str) -> str:
    """The same for `商品17` and `商品18`."""
    return _NUMBER.sub("0", text)


def _shape(text: str) -> str:
    """The same for `商品17` and `用户18`."""
    return _UNSPACED_LETTER.sub("字", _template(text))
