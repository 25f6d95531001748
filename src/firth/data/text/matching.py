"""How a text finds the words that a model has.

Where the vocabulary has a longer word than the tokenizer makes, that word is used. Where it lacks a joined word, such
as a phrase or a dictionary term, the parts are.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import regex

from firth.data.text.item_ids import is_numbered_code
from firth.data.text.longest_in_bulk import AS, LongestInBulk
from firth.data.text.longest_words import LongestWords
from firth.data.text.rules import UNSPACED
from firth.data.text.spans import Span, WordMatch, locate
from firth.data.text.spellings import Spellings
from firth.data.text.tokenizer import Tokenizer, phrase_of
from firth.data.text.vocabulary import Text, as_words

_JOINED = regex.compile(r"_|\p{Han}[a-zA-Z]|[a-zA-Z]\p{Han}")
_BY_SCRIPT = regex.compile(r"\p{Han}+|[^\p{Han}_]+")
_BY_CHARACTER = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^{UNSPACED}_]+")
_CLITIC = regex.compile(r"(?:(?P<negation>n't)|'(?:s|m|d|re|ve|ll))$", regex.IGNORECASE)
_CONTROL = regex.compile(r"[\x00-\x1f]")


class WordMatcher:
    """Splits texts for one vocabulary. A model that `spells` has vectors for unseen words, so it cuts fewer of them."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Collection[str], spells: bool) -> None:
        self._is_exact = tokenizer.matching == "exact"
        self.finds_longest = tokenizer.matching == "longest"
        # A model of token lists has never split a text, so it has no way of its own to do that.
        is_of_lists = self.finds_longest and tokenizer.name == "whitespace"
        self.tokenizer = replace(tokenizer, name="words", stop_words=()) if is_of_lists else tokenizer
        self._without_terms = replace(self.tokenizer, terms=(), stop_words=())
        if tokenizer.stop_words:  # they are found whole too, or their parts would stand in for them
            vocabulary = dict.fromkeys([*vocabulary, *sorted(tokenizer.stop_set)])
        self._terms = frozenset(tokenizer.terms)
        self._vocabulary = vocabulary
        self._spells = spells
        self._spellings = Spellings(vocabulary, self.tokenizer, has_ids=is_of_lists)
        self._longest = LongestWords(self._spellings, self._parts_of)
        self._longest_in_bulk = LongestInBulk(self._longest)

    def tokens(self, text: Text) -> list[str]:
        if self._is_exact:
            return self.tokenizer.tokens(text)
        if not isinstance(text, str):
            return self._listed_tokens(as_words(text))
        normal = self.tokenizer.normalize(text)
        tokens = self._quick_longest_words(normal) if self.finds_longest else self._quick_tokens(normal)
        if tokens is None:
            tokens = [match.word for match in self._matches(normal)]
        if "\n" in normal:
            return [token for token in tokens if token != "\n"]
        return tokens

    def split_with_offsets(self, text: str) -> tuple[list[str], list[Span]]:
        if self._is_exact:
            return self.tokenizer.split_with_offsets(text)
        normal, origin_of = self.tokenizer.aligned(text)
        matches = [match for match in self._matches(normal) if match.word != "\n"]
        words = [match.word for match in matches]
        offsets = [origin_of((match.start, match.end)) for match in matches]
        return words, offsets

    def spelling(self, word: str) -> str:
        """A word of a text as the vocabulary spells it, for a model that is given words one by one."""
        if not self.finds_longest or word in self._vocabulary:
            return word
        return self._spellings.find_joined(self.tokenizer.normalize(word).split()) or word

    @property
    def vocabulary_size(self) -> int:
        return len(self._vocabulary)

    @cached_property
    def splits_by_chunks(self) -> bool:
        """Whether a text may be cut at spaces first. The next methods are the stages of `tokens` for that."""
        kept_whole = self.tokenizer.kept_whole
        if self.finds_longest and kept_whole:
            return False
        parts = (part for pairs in self.tokenizer.phrases for pair in pairs for part in pair)
        return not _CONTROL.search("".join(kept_whole)) and "\n" not in parts

    def space_words(self, normal: str) -> str:
        """The words of each line, before phrases are joined and missing words are cut. See `respellings`."""
        if not self.finds_longest:
            return self.tokenizer.space_normalized(normal)
        return self._longest_in_bulk.spaced(normal)

    def respellings(self, words: list[str]) -> tuple[list[str], list[str]]:
        """Words from `space_words`, as the vocabulary spells them and as the text does."""
        if not self.finds_longest:
            return words, words
        return [word.rpartition(AS)[0] or word for word in words], [word.rpartition(AS)[2] for word in words]

    def cut_words(self, words: list[str]) -> dict[int, list[str]]:
        """By their places in the list, the words that the vocabulary lacks and that give way to their parts."""
        if self._is_exact or self.finds_longest:
            return {}
        may_be_joined = (
            (at, word) for at, word in enumerate(words) if "_" in word or not word.isascii() or word in self._terms
        )
        parts = ((at, self._word_or_parts(word)) for at, word in may_be_joined if word not in self._vocabulary)
        return {at: tokens for at, tokens in parts if tokens != [words[at]]}

    def phrase_tokens(self, phrase: WordMatch) -> list[str]:
        """The phrase, or its parts if the vocabulary lacks it."""
        if self._is_exact:
            return [phrase.word]
        parts = self._phrase_or_parts(phrase)
        return [token for part in parts for token in ([part.word] if part.parts else self._word_or_parts(part.word))]

    def leading_pairs(self) -> list[tuple[str, str]]:
        """The first two pieces, without case, of each word that a text may spell with spaces."""
        return self._spellings.leading_pairs() if self.finds_longest and self._spellings.first_words else []

    def may_begin_word(self, word: str) -> bool:
        """Whether the search for a word with spaces starts at this one."""
        return word.lower() in self._spellings.first_words

    def _listed_tokens(self, words: list[str]) -> list[str]:
        if not self.tokenizer.phrases:
            return words
        matches = [WordMatch(word, start=0, end=0) for word in words]
        return [match.word for match in self._with_phrases(matches)]

    def _quick_longest_words(self, normal: str) -> list[str] | None:
        """The words, found without offsets. None if several of them may make one."""
        if self.tokenizer.phrases:
            return None
        words = self._longest.words(normal)
        first_words = self._spellings.first_words
        if first_words and not first_words.isdisjoint(map(str.lower, words)):
            return None
        return words

    def _quick_tokens(self, normal: str) -> list[str] | None:
        """The tokens, found without offsets. None if a missing one may have to be cut."""
        tokens = self.tokenizer.join_phrases(self.tokenizer.split_normalized(normal))
        may_have_joined = self._terms or self.tokenizer.phrases or "_" in normal or not normal.isascii()
        if may_have_joined and any(self._is_joined(token) for token in tokens if token not in self._vocabulary):
            return None
        return tokens

    def _matches(self, normal: str) -> list[WordMatch]:
        if self.finds_longest:
            matches = self._with_phrases(self._longest.matches(normal))
            return list(self._longest.join_across_spaces(matches, normal))
        tokens = self.tokenizer.split_normalized(normal)
        matches = [WordMatch(token, *span) for token, span in zip(tokens, locate(tokens, normal), strict=True)]
        return [part for match in self._with_phrases(matches) for part in self._token_or_parts(match, normal)]

    def _with_phrases(self, matches: list[WordMatch]) -> list[WordMatch]:
        if not self.tokenizer.phrases:
            return matches
        words = [match.word for match in matches]
        _, joined = self.tokenizer.join_with_items(words, matches, phrase_match)
        return [part for match in joined for part in self._phrase_or_parts(match)]

    def _phrase_or_parts(self, match: WordMatch) -> list[WordMatch]:
        if not match.parts or match.word in self._vocabulary:
            return [match]
        parts = [inner for part in match.parts for inner in self._phrase_or_parts(part)]
        if self._spells and not self._has_any(parts):
            return [match]
        return parts

    def _word_or_parts(self, word: str) -> list[str]:
        if not self._is_joined(word):
            return [word]
        return [part.word for part in self._token_or_parts(WordMatch(word, 0, len(word)), word)]

    def _token_or_parts(self, match: WordMatch, normal: str) -> list[WordMatch]:
        if match.parts or match.word in self._vocabulary or not self._is_joined(match.word):
            return [match]
        spans = self._parts_of(normal, (match.start, match.end))
        parts = [WordMatch(normal[start:end], start, end) for start, end in spans]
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
        if self._spells or not self.finds_longest:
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

    def _has_any(self, matches: list[WordMatch]) -> bool:
        return any(match.word in self._vocabulary for match in matches)


def phrase_match(first: WordMatch, second: WordMatch) -> WordMatch:
    return WordMatch(phrase_of(first.word, second.word), first.start, second.end, parts=(first, second))
