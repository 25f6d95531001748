"""The longest words of a vocabulary in a text, from left to right, for words that did not come from the tokenizer.

A word is a row of whole tokens, with what stands between them and the symbols at its ends: `e-mail`, `C++`, `T恤`.
Only a token that the vocabulary lacks is cut further.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, product
from typing import NamedTuple

from firth.data.text.spellings import Match, Spellings, item_ids, without_case
from firth.data.text.tokenizer import BETWEEN_SPACES, Span, located

MOST_UNITS = 12  # in one word
MOST_SYMBOLS = 3  # at one end of a word
MOST_CACHED, LONGEST_CACHED = 200_000, 40  # chunks, and characters in each
_PUNCTUATION = frozenset(".,;:!?'\"()[]{}<>“”«»。、《》「」『』【】")
_LINES = re.compile(r".+|\n")


class Unit(NamedTuple):
    start: int
    end: int
    token: Span  # that it is, or is a part of
    token_units: int


class LongestWords:
    """Newlines are words too. `parts_of` gives the spans into which a missing token of a text may be cut."""

    def __init__(self, spellings: Spellings, parts_of: Callable[[str, Span], list[Span]]) -> None:
        self._spellings = spellings
        self._parts_of = parts_of
        self._chunk_pattern = _LINES if spellings.tokenizer.terms else BETWEEN_SPACES  # a term may hold a space
        self._chunks: dict[str, list[Match]] = {}

    def words(self, text: str) -> list[str]:
        return [match.word for chunk in self._chunk_pattern.findall(text) for match in self._in_chunk(chunk)]

    def matches(self, text: str) -> list[Match]:
        return [
            Match(match.word, chunk.start() + match.start, chunk.start() + match.end)
            for chunk in self._chunk_pattern.finditer(text)
            for match in self._in_chunk(chunk[0])
        ]

    def across_spaces(self, matches: list[Match], text: str) -> Iterator[Match]:
        """`New York`, for a vocabulary that has `New_York` or `new york`."""
        at = 0
        while at < len(matches):
            words = self._run_of_words(matches[at : at + MOST_UNITS], text)
            word = None
            while len(words) > 1 and not (word := self._spellings.find_joined(words)):
                words.pop()
            if word:
                yield Match(word, matches[at].start, matches[at + len(words) - 1].end)
                at += len(words)
            else:
                yield matches[at]
                at += 1

    def _run_of_words(self, matches: list[Match], text: str) -> list[str]:
        """As many as have nothing but spaces between them."""
        words: list[str] = []
        if matches[0].word.lower() in self._spellings.first_words:
            done = matches[0].start
            for match in matches:
                word = text[match.start : match.end]
                if word == "\n" or text[done : match.start].strip() or self._spellings.is_id(word):
                    break
                words.append(word)
                done = match.end
        return words

    def _in_chunk(self, chunk: str) -> list[Match]:
        matches = self._chunks.get(chunk)
        if matches is None:
            is_given = chunk == "\n" or (self._spellings.has_ids and chunk in self._spellings.vocabulary)
            matches = [Match(chunk, 0, len(chunk))] if is_given else list(self._search(chunk))
            if len(self._chunks) >= MOST_CACHED:
                self._chunks.clear()
            if len(chunk) <= LONGEST_CACHED:
                self._chunks[chunk] = matches
        return matches

    def _search(self, chunk: str) -> Iterator[Match]:
        """Most tokens are words that no longer word can hold, and those need no search."""
        plain = without_case(chunk)
        if len(plain) != len(chunk):
            yield from self._search_among(chunk, self._tokens(chunk))
            return
        joints = self._spellings.joints
        vocabulary = self._spellings.vocabulary
        open_tokens: list[Span] = []
        for start, end in self._tokens(chunk):
            token = chunk[start:end]
            if plain[start - 1 : start + 1] in joints or plain[end - 1 : end + 1] in joints or token not in vocabulary:
                open_tokens.append((start, end))
                continue
            if open_tokens:
                yield from self._search_among(chunk, open_tokens)
                open_tokens = []
            yield Match(token, start, end)
        if open_tokens:
            yield from self._search_among(chunk, open_tokens)

    def _search_among(self, chunk: str, tokens: list[Span]) -> Iterator[Match]:
        units = self._units(chunk, tokens)
        missed: list[Unit] = []
        at = 0
        free_from = 0
        while at < len(units):
            match, taken = self._longest_from(chunk, units, at, free_from)
            if match is None:
                missed.append(units[at])
            else:
                if missed:
                    yield from _unknown_words(chunk, missed)
                    missed = []
                yield match
            free_from = match.end if match else units[at].end
            at += taken
        if missed:
            yield from _unknown_words(chunk, missed)

    def _units(self, chunk: str, tokens: list[Span]) -> list[Unit]:
        units = []
        for token in tokens:
            is_known = self._spellings.find(chunk[slice(*token)])
            parts = [token] if is_known else self._parts_of(chunk, token) or [token]
            units += [Unit(start, end, token, len(parts)) for start, end in parts]
        return units

    def _tokens(self, chunk: str) -> list[Span]:
        """An item id is one token, so that `SKU-17` never finds the item `17`."""
        split = self._spellings.tokenizer.split_normalized
        spans = []
        done = 0
        for start, end in item_ids(chunk) if self._spellings.has_ids else ():
            spans += located(split(chunk[done:start]), chunk, done)
            spans.append((start, end))
            done = end
        return spans + located(split(chunk[done:]), chunk, done)

    def _longest_from(self, chunk: str, units: list[Unit], first: int, free_from: int) -> tuple[Match | None, int]:
        """The word that begins with a unit, and how many units it takes."""
        start = units[first].start
        lefts = range(self._widened_left(chunk, start, free_from), start + 1)
        for last in reversed(range(first, min(first + MOST_UNITS, len(units)))):
            end = units[last].end
            if end - start > self._spellings.longest:
                continue
            free_to = units[last + 1].start if last + 1 < len(units) else len(chunk)
            rights = range(self._widened_right(chunk, end, free_to), end - 1, -1)
            for left, right in product(lefts, rights):
                word = self._spellings.find(chunk[left:right])
                if word and not self._has_stray_ends(chunk, (left, right), (start, end)):
                    return Match(word, left, right), last - first + 1
        return None, 1

    def _widened_left(self, chunk: str, start: int, free_from: int) -> int:
        least = max(free_from, start - MOST_SYMBOLS)
        while start > least and self._is_joint(chunk, start):
            start -= 1
        return start

    def _widened_right(self, chunk: str, end: int, free_to: int) -> int:
        most = min(free_to, end + MOST_SYMBOLS)
        while end < most and self._is_joint(chunk, end):
            end += 1
        return end

    def _is_joint(self, chunk: str, place: int) -> bool:
        pair = without_case(chunk[place - 1 : place + 1])
        return len(pair) > 2 or pair in self._spellings.joints

    def _has_stray_ends(self, chunk: str, outer: Span, inner: Span) -> bool:
        """Vectors often hold `dog.` or `-known` beside the plain word. But `.NET` and `U.S.` are words of their own."""
        plain = chunk[slice(*inner)]
        if outer == inner or not self._spellings.find(plain):
            return False
        before = chunk[outer[0] : inner[0]]
        after = chunk[inner[1] : outer[1]]
        if before == "." and outer[0] == 0:
            before = ""
        if after == "." and plain[-2:-1] == ".":
            after = ""
        follows_word = bool(before) and _is_latin(chunk[outer[0] - 1 : outer[0]])
        precedes_word = after.endswith(("-", "/")) and outer[1] < len(chunk)
        return follows_word or precedes_word or not _PUNCTUATION.isdisjoint(before + after)


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalnum()


def _unknown_words(chunk: str, missed: list[Unit]) -> Iterator[Match]:
    """What is left of a token stays together."""
    for token, group in groupby(missed, key=lambda unit: unit.token):
        units = list(group)
        start, end = token if len(units) == units[0].token_units else (units[0].start, units[-1].end)
        yield Match(chunk[start:end], start, end)
