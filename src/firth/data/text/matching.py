"""How a text finds the words that a model has.

Where the vocabulary has a longer word than the tokenizer makes, that word is used. Where it lacks a joined word, such
as a phrase or a dictionary term, the parts are.
"""

from collections.abc import Collection
from dataclasses import replace

import regex

from firth.data.text.item_ids import is_numbered_code
from firth.data.text.longest_words import LongestWords
from firth.data.text.rules import UNSPACED
from firth.data.text.spans import Match, Span, locate
from firth.data.text.spellings import Spellings
from firth.data.text.tokenizer import Tokenizer, phrase_of
from firth.data.text.vocabulary import Text, as_words

_JOINED = regex.compile(r"_|\p{Han}[a-zA-Z]|[a-zA-Z]\p{Han}")
_BY_SCRIPT = regex.compile(r"\p{Han}+|[^\p{Han}_]+")
_BY_CHARACTER = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^{UNSPACED}_]+")
_CLITIC = regex.compile(r"(?:(?P<negation>n't)|'(?:s|m|d|re|ve|ll))$", regex.IGNORECASE)


class WordMatcher:
    """Splits texts for one vocabulary. A model that `spells` has vectors for unseen words, so it cuts fewer of them."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Collection[str], spells: bool) -> None:
        self._is_exact = tokenizer.matching == "exact"
        self._finds_longest = tokenizer.matching == "longest"
        # A model of token lists has never split a text, so it has no way of its own to do that.
        is_of_lists = self._finds_longest and tokenizer.name == "whitespace"
        self._tokenizer = replace(tokenizer, name="words", stop_words=()) if is_of_lists else tokenizer
        self._without_terms = replace(self._tokenizer, terms=(), stop_words=())
        if tokenizer.stop_words:  # they are found whole too, or their parts would stand in for them
            vocabulary = dict.fromkeys([*vocabulary, *sorted(tokenizer.stop_set)])
        self._terms = frozenset(tokenizer.terms)
        self._vocabulary = vocabulary
        self._spells = spells
        self._spellings = Spellings(vocabulary, self._tokenizer, has_ids=is_of_lists)
        self._longest = LongestWords(self._spellings, self._parts_of)

    def tokens(self, text: Text) -> list[str]:
        if self._is_exact:
            return self._tokenizer.tokens(text)
        if not isinstance(text, str):
            return self._listed_tokens(as_words(text))
        normal = self._tokenizer.normalize(text)
        tokens = self._quick_longest_words(normal) if self._finds_longest else self._quick_tokens(normal)
        if tokens is None:
            tokens = [match.word for match in self._matches(normal)]
        if "\n" in normal:
            return [token for token in tokens if token != "\n"]
        return tokens

    def split_with_offsets(self, text: str) -> tuple[list[str], list[Span]]:
        if self._is_exact:
            return self._tokenizer.split_with_offsets(text)
        normal, origin_of = self._tokenizer.aligned(text)
        matches = [match for match in self._matches(normal) if match.word != "\n"]
        words = [match.word for match in matches]
        offsets = [origin_of((match.start, match.end)) for match in matches]
        return words, offsets

    def spelling(self, word: str) -> str:
        """A word of a text as the vocabulary spells it, for a model that is given words one by one."""
        if not self._finds_longest or word in self._vocabulary:
            return word
        return self._spellings.find_joined(self._tokenizer.normalize(word).split()) or word

    def _listed_tokens(self, words: list[str]) -> list[str]:
        if not self._tokenizer.phrases:
            return words
        matches = [Match(word, start=0, end=0) for word in words]
        return [match.word for match in self._with_phrases(matches)]

    def _quick_longest_words(self, normal: str) -> list[str] | None:
        """The words, found without offsets. None if several of them may make one."""
        if self._tokenizer.phrases:
            return None
        words = self._longest.words(normal)
        first_words = self._spellings.first_words
        if first_words and not first_words.isdisjoint(map(str.lower, words)):
            return None
        return words

    def _quick_tokens(self, normal: str) -> list[str] | None:
        """The tokens, found without offsets. None if a missing one may have to be cut."""
        tokens = self._tokenizer.join_phrases(self._tokenizer.split_normalized(normal))
        may_have_joined = self._terms or self._tokenizer.phrases or "_" in normal or not normal.isascii()
        if may_have_joined and any(self._is_joined(token) for token in tokens if token not in self._vocabulary):
            return None
        return tokens

    def _matches(self, normal: str) -> list[Match]:
        if self._finds_longest:
            matches = self._with_phrases(self._longest.matches(normal))
            return list(self._longest.join_across_spaces(matches, normal))
        tokens = self._tokenizer.split_normalized(normal)
        matches = [Match(token, *span) for token, span in zip(tokens, locate(tokens, normal), strict=True)]
        return [part for match in self._with_phrases(matches) for part in self._token_or_parts(match, normal)]

    def _with_phrases(self, matches: list[Match]) -> list[Match]:
        if not self._tokenizer.phrases:
            return matches
        words = [match.word for match in matches]
        _, joined = self._tokenizer.join_with_items(words, matches, _phrase_match)
        return [part for match in joined for part in self._phrase_or_parts(match)]

    def _phrase_or_parts(self, match: Match) -> list[Match]:
        if not match.parts or match.word in self._vocabulary:
            return [match]
        parts = [inner for part in match.parts for inner in self._phrase_or_parts(part)]
        if self._spells and not self._has_any(parts):
            return [match]
        return parts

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
            spans = locate(self._without_terms.split_normalized(token), text, span[0])
        return [part for start, end in spans for part in self._cut(text, start, end)]

    def _cut(self, text: str, start: int, end: int) -> list[Span]:
        word = text[start:end]
        if word in self._vocabulary or is_numbered_code(word) or self._spellings.is_id(word):
            return [(start, end)]
        if self._spells or not self._finds_longest:
            return [part.span() for part in _BY_SCRIPT.finditer(text, start, end)]
        stem_end = start + self._stem_length(word)
        parts = [part.span() for part in _BY_CHARACTER.finditer(text, start, stem_end)]
        if stem_end < end:
            parts.append((stem_end, end))
        return parts

    def _stem_length(self, word: str) -> int:
        """Treebank tokenizers cut `John's` and `don't` in two. But `do` without its `n't` would say the opposite."""
        clitic = _CLITIC.search(word) if "'" in word else None
        if clitic is None or (clitic["negation"] and not self._spellings.find(clitic[0])):
            return len(word)
        return clitic.start()

    def _is_joined(self, token: str) -> bool:
        return token in self._terms or bool(_JOINED.search(token))

    def _has_any(self, matches: list[Match]) -> bool:
        return any(match.word in self._vocabulary for match in matches)


def _phrase_match(first: Match, second: Match) -> Match:
    return Match(phrase_of(first.word, second.word), first.start, second.end, parts=(first, second))
