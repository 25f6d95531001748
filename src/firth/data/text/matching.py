"""How a text finds the words that a model has.

Where the vocabulary has a longer word than the tokenizer makes, that word is used. Where it lacks a joined word, such
as a phrase or a dictionary term, the parts are.
"""

from collections.abc import Collection
from dataclasses import replace

import regex

from firth.data.text.longest_words import LongestWords
from firth.data.text.rules import UNSEGMENTED
from firth.data.text.spellings import Match, Spellings, is_item_id
from firth.data.text.tokenizer import Span, Tokenizer, located, phrase_of
from firth.data.text.vocabulary import Text, as_words

_UNSPACED = rf"\p{{Han}}{UNSEGMENTED}"
_JOINT = regex.compile(r"_|\p{Han}[a-zA-Z]|[a-zA-Z]\p{Han}")
_BY_SCRIPT = regex.compile(r"\p{Han}+|[^\p{Han}_]+")
_BY_CHARACTER = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|'[sS]$|(?:(?!'[sS]$)[^{_UNSPACED}_])+")


class WordMatcher:
    """Splits texts for one vocabulary. A model that `spells` has vectors for unseen words, so it cuts fewer of them."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Collection[str], spells: bool) -> None:
        self._is_exact = tokenizer.matching == "exact"
        self._finds_longest = tokenizer.matching == "longest"
        # A model of token lists has never split a text, so it has no way of its own to do that.
        is_of_lists = self._finds_longest and tokenizer.name == "whitespace"
        self._tokenizer = replace(tokenizer, name="words") if is_of_lists else tokenizer
        self._without_terms = replace(self._tokenizer, terms=())
        self._terms = frozenset(tokenizer.terms)
        self._vocabulary = vocabulary
        self._spells = spells
        self._spellings = Spellings(vocabulary, self._tokenizer, has_ids=is_of_lists)
        self._longest = LongestWords(self._spellings, self._parts_of)

    def tokens(self, text: Text) -> list[str]:
        if self._is_exact:
            return self._tokenizer.tokens(text)
        if not isinstance(text, str):
            words = as_words(text)
            if self._tokenizer.phrases:
                return [match.word for match in self._with_phrases([Match(word, 0, 0) for word in words])]
            return words
        normal = self._tokenizer.normalize(text)
        tokens = self._quick_tokens(normal)
        if tokens is None:
            tokens = [match.word for match in self._matches(normal)]
        return [token for token in tokens if token != "\n"] if "\n" in normal else tokens

    def split_with_offsets(self, text: str) -> tuple[list[str], list[Span]]:
        if self._is_exact:
            return self._tokenizer.split_with_offsets(text)
        normal, origin_of = self._tokenizer.aligned(text)
        matches = [match for match in self._matches(normal) if match.word != "\n"]
        return [match.word for match in matches], [origin_of((match.start, match.end)) for match in matches]

    def spelling(self, word: str) -> str:
        """A word as a text spells it, for a model that is given words one by one."""
        if not self._finds_longest or word in self._vocabulary:
            return word
        return self._spellings.find_joined(self._tokenizer.normalize(word).split()) or word

    def _quick_tokens(self, normal: str) -> list[str] | None:
        """Most texts need no offsets to be matched. None for one that does."""
        if self._finds_longest:
            if self._tokenizer.phrases:
                return None
            tokens = self._longest.words(normal)
            first_words = self._spellings.first_words
            return None if first_words and not first_words.isdisjoint(map(str.lower, tokens)) else tokens
        tokens = self._tokenizer.join_phrases(self._tokenizer.split_normalized(normal))
        can_be_joined = self._terms or self._tokenizer.phrases or "_" in normal or not normal.isascii()
        missing = (token for token in tokens if token not in self._vocabulary)
        return None if can_be_joined and any(map(self._is_joined, missing)) else tokens

    def _matches(self, normal: str) -> list[Match]:
        if self._finds_longest:
            return list(self._longest.across_spaces(self._with_phrases(self._longest.matches(normal)), normal))
        tokens = self._tokenizer.split_normalized(normal)
        matches = [Match(token, *span) for token, span in zip(tokens, located(tokens, normal), strict=True)]
        return [part for match in self._with_phrases(matches) for part in self._token_or_parts(match, normal)]

    def _with_phrases(self, matches: list[Match]) -> list[Match]:
        def phrase(first: Match, second: Match) -> Match:
            return Match(phrase_of(first.word, second.word), first.start, second.end, (first, second))

        if not self._tokenizer.phrases:
            return matches
        _, joined = self._tokenizer.join_with_items([match.word for match in matches], matches, phrase)
        return [part for match in joined for part in self._phrase_or_parts(match)]

    def _phrase_or_parts(self, match: Match) -> list[Match]:
        if not match.parts or match.word in self._vocabulary:
            return [match]
        parts = [inner for part in match.parts for inner in self._phrase_or_parts(part)]
        return [match] if self._spells and not self._has_any(parts) else parts

    def _token_or_parts(self, match: Match, normal: str) -> list[Match]:
        if match.parts or match.word in self._vocabulary or not self._is_joined(match.word):
            return [match]
        spans = self._parts_of(normal, (match.start, match.end))
        parts = [Match(normal[start:end], start, end) for start, end in spans]
        return parts if self._has_any(parts) else [match]

    def _parts_of(self, text: str, span: Span) -> list[Span]:
        """The smallest parts by which a missing token may be found."""
        token = text[slice(*span)]
        spans = [span]
        if token in self._terms:
            spans = located(self._without_terms.split_normalized(token), text, span[0])
        pattern = _BY_CHARACTER if self._finds_longest and not self._spells else _BY_SCRIPT
        parts = []
        for start, end in spans:
            if text[start:end] in self._vocabulary or is_item_id(text[start:end]):
                parts.append((start, end))
            else:
                parts += [part.span() for part in pattern.finditer(text, start, end)]
        return parts

    def _is_joined(self, token: str) -> bool:
        return token in self._terms or bool(_JOINT.search(token))

    def _has_any(self, matches: list[Match]) -> bool:
        return any(match.word in self._vocabulary for match in matches)
