"""Forward maximum matching: the longest words of a vocabulary in a text, from left to right.

It serves words that did not come from the tokenizer. A word is a row of whole tokens, with what stands between them and
the symbols at its ends: `e-mail`, `C++`, `T恤`. Only a token that the vocabulary lacks is cut further.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, product
from typing import NamedTuple

from firth.data.text.chinese import HAN
from firth.data.text.spans import Span, WordMatch, locate
from firth.data.text.spellings import Spellings, without_case
from firth.data.text.symbols import known_symbols
from firth.data.text.tokenizer import BETWEEN_SPACES

MOST_SEGMENTS = 12  # in one word
MOST_SYMBOLS = 3  # at one end of a word
MOST_CACHED = 200_000  # chunks
LONGEST_CACHED = 40  # characters

_PUNCTUATION = frozenset(".,;:!?'\"()[]{}<>“”«»。、《》「」『』【】")
_WORD_IN_PUNCTUATION = re.compile(r"""[("'\[“«]*([^\W_]+)[.,!?'")\]”»]*[:;]?""")  # of which no emoticon is made
_LINES = re.compile(r".+|\n")


class _Segment(NamedTuple):
    """A token, or one of the parts of a token that the vocabulary lacks."""

    start: int
    end: int
    token: Span
    segments_in_token: int


class LongestWords:
    """Searches a text chunk by chunk, where a chunk is what stands between spaces. Newlines are words too.

    `parts_of` gives the spans into which a missing token of a text may be cut.
    """

    def __init__(self, spellings: Spellings, parts_of: Callable[[str, Span], list[Span]]) -> None:
        self.spellings = spellings
        self.parts_of = parts_of
        self._chunk_pattern = _LINES if spellings.tokenizer.kept_whole else BETWEEN_SPACES  # a term may hold a space
        self._has_plain_words = spellings.tokenizer.name == "words" and not spellings.tokenizer.kept_whole
        self._cache: dict[str, list[WordMatch]] = {}

    def words(self, text: str) -> list[str]:
        return [match.word for chunk in self._chunk_pattern.findall(text) for match in self._in_chunk(chunk)]

    def matches(self, text: str) -> list[WordMatch]:
        return [
            WordMatch(match.word, chunk.start() + match.start, chunk.start() + match.end)
            for chunk in self._chunk_pattern.finditer(text)
            for match in self._in_chunk(chunk[0])
        ]

    def join_across_spaces(self, matches: list[WordMatch], text: str) -> Iterator[WordMatch]:
        """Make one match of `New York`, for a vocabulary that has `New_York` or `new york`."""
        at = 0
        while at < len(matches):
            match, taken = self._longest_across_spaces(matches[at : at + MOST_SEGMENTS], text)
            yield match
            at += taken

    def _longest_across_spaces(self, matches: list[WordMatch], text: str) -> tuple[WordMatch, int]:
        """The word that begins with the first match, and how many matches it takes."""
        words = self._adjacent_words(matches, text)
        for taken in range(len(words), 1, -1):
            word = self.spellings.find_joined(words[:taken])
            if word:
                return WordMatch(word, matches[0].start, matches[taken - 1].end), taken
        return matches[0], 1

    def _adjacent_words(self, matches: list[WordMatch], text: str) -> list[str]:
        """The first words, for as long as nothing but spaces stands between them."""
        if matches[0].word.lower() not in self.spellings.first_words:
            return []
        words = []
        done = matches[0].start
        for match in matches:
            word = text[match.start : match.end]
            between = text[done : match.start]
            if word == "\n" or between.strip() or self.spellings.is_id(word):
                break
            words.append(word)
            done = match.end
        return words

    def _in_chunk(self, chunk: str) -> list[WordMatch]:
        matches = self._cache.get(chunk)
        if matches is not None:
            return matches
        matches = self.find_in(chunk)
        if len(self._cache) >= MOST_CACHED:
            self._cache.clear()
        if len(chunk) <= LONGEST_CACHED:
            self._cache[chunk] = matches
        return matches

    def find_in(self, chunk: str) -> list[WordMatch]:
        is_listed_token = self.spellings.ids is not None and chunk in self.spellings.vocabulary
        if is_listed_token or chunk == "\n":
            return [WordMatch(chunk, 0, len(chunk))]
        return self._lone_word(chunk) or list(self._search(chunk))

    def _lone_word(self, chunk: str) -> list[WordMatch] | None:
        """Most chunks are one word, perhaps in punctuation, and those need not even the tokenizer."""
        lone = _WORD_IN_PUNCTUATION.fullmatch(chunk) if self._has_plain_words else None
        if lone is None:
            return None
        written = lone[1]
        if not written.isascii() and (self.spellings.ids is not None or HAN.search(written)):
            return None
        word = self.spellings.find(written)
        if word is None and chunk == written and chunk.isascii():
            word = written
        return None if word is None else [WordMatch(word, *lone.span(1))]

    def _search(self, chunk: str) -> Iterator[WordMatch]:
        """Most tokens are words that no longer word can hold, and those need no search."""
        uncased = without_case(chunk)
        if len(uncased) != len(chunk):
            yield from self.search_among(chunk, self._tokens(chunk))
            return
        bigrams = self.spellings.bigrams
        vocabulary = self.spellings.vocabulary
        unsettled: list[Span] = []
        for start, end in self._tokens(chunk):
            token = chunk[start:end]
            may_extend = uncased[start - 1 : start + 1] in bigrams or uncased[end - 1 : end + 1] in bigrams
            if may_extend or token not in vocabulary:
                unsettled.append((start, end))
                continue
            if unsettled:
                yield from self.search_among(chunk, unsettled)
                unsettled = []
            yield WordMatch(token, start, end)
        if unsettled:
            yield from self.search_among(chunk, unsettled)

    def _tokens(self, chunk: str) -> list[Span]:
        """The tokenizer's tokens, except that each item id and each known symbol is one token."""
        split = self.spellings.tokenizer.split_normalized
        spans = []
        done = 0
        for start, end in self.whole_spans(chunk):
            spans += locate(split(chunk[done:start]), chunk, done)
            spans.append((start, end))
            done = end
        return spans + locate(split(chunk[done:]), chunk, done)

    def whole_spans(self, text: str) -> list[Span]:
        """The item ids and the known symbols, without those that overlap an earlier one."""
        whole = self.spellings.ids.spans(text) if self.spellings.ids else []
        if not text.isalnum():
            whole = sorted([*whole, *known_symbols(text, self.spellings.find)])
        spans: list[Span] = []
        for span in whole:
            if not spans or span[0] >= spans[-1][1]:
                spans.append(span)
        return spans

    def search_among(self, chunk: str, tokens: list[Span]) -> Iterator[WordMatch]:
        segments = [segment for token in tokens for segment in self._segments_of(chunk, token)]
        missed: list[_Segment] = []
        at = 0
        free_from = 0
        while at < len(segments):
            match, taken = self._longest_from(chunk, segments, at, free_from)
            if match is None:
                missed.append(segments[at])
                free_from = segments[at].end
            else:
                if missed:
                    yield from _unknown_words(chunk, missed)
                    missed = []
                yield match
                free_from = match.end
            at += taken
        if missed:
            yield from _unknown_words(chunk, missed)

    def _segments_of(self, chunk: str, token: Span) -> list[_Segment]:
        parts = [token]
        if not self.spellings.find(chunk[slice(*token)]):
            parts = self.parts_of(chunk, token) or parts
        return [_Segment(start, end, token, len(parts)) for start, end in parts]

    def _longest_from(
        self, chunk: str, segments: list[_Segment], first: int, free_from: int
    ) -> tuple[WordMatch | None, int]:
        """The word that begins with a segment, and how many segments it takes."""
        start = segments[first].start
        lefts = range(self._widened_left(chunk, start, free_from), start + 1)
        for last in reversed(range(first, min(first + MOST_SEGMENTS, len(segments)))):
            end = segments[last].end
            if end - start > self.spellings.longest:
                continue
            free_to = segments[last + 1].start if last + 1 < len(segments) else len(chunk)
            rights = range(self._widened_right(chunk, end, free_to), end - 1, -1)
            for left, right in product(lefts, rights):
                word = self.spellings.find(chunk[left:right])
                if word and not self._has_stray_ends(chunk, outer=(left, right), inner=(start, end)):
                    return WordMatch(word, left, right), last - first + 1
        return None, 1

    def _widened_left(self, chunk: str, start: int, free_from: int) -> int:
        least = max(free_from, start - MOST_SYMBOLS)
        while start > least and self._may_be_inside_word(chunk, start):
            start -= 1
        return start

    def _widened_right(self, chunk: str, end: int, free_to: int) -> int:
        most = min(free_to, end + MOST_SYMBOLS)
        while end < most and self._may_be_inside_word(chunk, end):
            end += 1
        return end

    def _may_be_inside_word(self, chunk: str, place: int) -> bool:
        pair = without_case(chunk[place - 1 : place + 1])
        return len(pair) > 2 or pair in self.spellings.bigrams  # the lower case of İ has two characters

    def _has_stray_ends(self, chunk: str, outer: Span, inner: Span) -> bool:
        """Vectors often hold `dog.` or `-known` beside the plain word. But `.NET` and `U.S.` are words of their own."""
        left, right = outer
        start, end = inner
        plain = chunk[start:end]
        if outer == inner or not self.spellings.find(plain):
            return False
        before = chunk[left:start]
        after = chunk[end:right]
        if before == "." and left == 0:  # .NET
            before = ""
        if after == "." and plain[-2:-1] == ".":  # U.S.
            after = ""
        follows_word = bool(before) and _is_latin(chunk[left - 1 : left])
        precedes_word = after.endswith(("-", "/")) and right < len(chunk)
        return follows_word or precedes_word or not _PUNCTUATION.isdisjoint(before + after)


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalnum()


def _unknown_words(chunk: str, missed: list[_Segment]) -> Iterator[WordMatch]:
    """What is left of a token stays together."""
    for token, group in groupby(missed, key=lambda segment: segment.token):
        segments = list(group)
        is_whole_token = len(segments) == segments[0].segments_in_token
        start, end = token if is_whole_token else (segments[0].start, segments[-1].end)
        yield WordMatch(chunk[start:end], start, end)
