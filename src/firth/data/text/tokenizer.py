"""The three ways to split text. A model keeps its tokenizer, and treats queries as it treated its corpus."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, pairwise
from operator import ne
from typing import Any, Literal, TypeVar, get_args

import regex

from firth.base.errors import InvalidValueError, check_choice, option
from firth.base.files import PathLike
from firth.base.options import FIRST_RULES, RULES, TokenizerName
from firth.data.text.chinese import HAN, segment
from firth.data.text.dictionary import read_terms
from firth.data.text.rules import ByteRules, byte_rules, word_patterns
from firth.data.text.spans import Span, covering, locate, same_span
from firth.data.text.term_finder import TermFinder
from firth.data.text.vocabulary import Text, as_words
from firth.formats.saving.pickling import Copyable

_CHARACTERS = regex.compile(r"(?![\s\x00-\x20])\X|\n")
BETWEEN_SPACES = re.compile(r"[^\s\x00-\x20]+|\n")
_CLUSTERS = regex.compile(r"[^\S\n]+|\X")
_IN_CLUSTER = regex.compile(r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=CR}\p{GCB=LF}\p{GCB=LV}\p{GCB=LVT}]")
_PREPENDED = regex.compile(r"\p{GCB=Prepend}")
_SPACE_WITHIN_HAN = regex.compile(r"(?<=\p{Han}) (?=\p{Han})")
_IRREGULAR_SPACE = re.compile(r"[^\S\n]{2,}|[^\S\n ]")

# Curly apostrophes become straight and invisible marks go. Left to NFKC, "Apple™" would be "appletm".
_REPLACEMENTS = {"’": "'", "‘": "'", "ʼ": "'", "\u00ad": "", "\u2060": "", "\ufeff": "", "™": " ", "℠": " "}
# NFKC would do these too, but it is slow on any line of Chinese that it has to change.
_REPLACEMENTS |= dict(zip("，：；（）！？％", ",:;()!?%", strict=True))
NO_BREAK_SPACE = "\u00a0"
_CHINESE_COMMA_IN_NUMBERS = re.compile(r"，(?<=\d，)(?=\d)")  # it lists numbers, and never marks thousands

Phrases = tuple[tuple[str, str], ...]
"""The pairs of tokens that one round joins."""
Item = TypeVar("Item")
Matching = Literal["exact", "parts", "longest"]
"""How a text finds the model's words: by its tokens alone; by the parts of a missing one too; or, where the words did
not come from this tokenizer, also by the longest that the vocabulary has."""


def phrase_of(first: str, second: str) -> str:
    return f"{first}_{second}"


def spaced_tokens(tokens: Iterable[str]) -> str:
    """With ASCII whitespace between the tokens, and none in them: a space there becomes a no-break space."""
    return "\t".join(tokens).replace(" ", NO_BREAK_SPACE)


def takes_next_space(cluster: str) -> bool:
    """A few signs, such as the Arabic number sign, make one cluster with whatever follows them."""
    return bool(_PREPENDED.match(cluster[-1]))


@dataclass(frozen=True)
class Tokenizer(Copyable):
    name: TokenizerName = "words"
    lowercase: bool = True
    terms: tuple[str, ...] = ()
    phrases: tuple[Phrases, ...] = ()  # for each round
    rules: int = RULES  # a version in rules.py
    matching: Matching = "parts"
    stop_words: tuple[str, ...] = ()  # tokens like any other, which get no vector

    @staticmethod
    def create(
        name: TokenizerName,
        lowercase: bool | None = None,
        dictionary: PathLike | Iterable[str] | None = None,
        encoding: str | None = None,
    ) -> "Tokenizer":
        check_choice("tokenizer", name, get_args(TokenizerName))
        if lowercase is None:
            lowercase = name != "whitespace"
        plain = Tokenizer(name, bool(lowercase))
        return plain if dictionary is None else plain.with_terms(read_terms(dictionary, encoding))

    def with_terms(self, terms: Iterable[str]) -> "Tokenizer":
        if self.name == "whitespace":
            cure = f"Leave out {option('dictionary')}, or use the words tokenizer."
            raise InvalidValueError(f"The whitespace tokenizer takes tokens as they are, without a dictionary. {cure}")
        spellings = {" ".join(self.normalize(term).split()) for term in terms}
        return replace(self, terms=tuple(sorted({*self.terms, *spellings} - {""})))

    def with_stop_words(self, entries: Iterable[str]) -> "Tokenizer":
        """With these too, spelled as its tokens are."""
        return self.with_stop_tokens(map(self._stop_spelling, entries))

    def with_stop_tokens(self, tokens: Iterable[str]) -> "Tokenizer":
        return replace(self, stop_words=tuple(sorted({*self.stop_words, *tokens} - {""})))

    def without_stop_words(self) -> "Tokenizer":
        """It makes the same tokens."""
        return replace(self, terms=self.kept_whole, stop_words=())

    @cached_property
    def stop_set(self) -> frozenset[str]:
        """The tokens that are stop words. In cased prose, a word is the same one at the start of a sentence."""
        if self.lowercase or self.name != "words":
            return frozenset(self.stop_words)
        return frozenset([*self.stop_words, *map(_capitalized, self.stop_words)])

    @cached_property
    def kept_whole(self) -> tuple[str, ...]:
        """The terms, and stop words such as `as well as`. A Chinese one might begin inside a word, so jieba decides."""
        if self.name != "words" or not self.stop_words:
            return self.terms
        several = [word for word in self.stop_set if not HAN.search(word) and len(self._split_plain(word)) > 1]
        return tuple(sorted({*self.terms, *several}))

    @cached_property
    def has_spaced_terms(self) -> bool:
        return any(" " in term for term in self.kept_whole)

    @staticmethod
    def from_settings(settings: dict[str, Any]) -> "Tokenizer":
        phrases = tuple(tuple((first, second) for first, second in pairs) for pairs in settings["phrases"])
        rules = settings["rules"]
        if rules not in range(FIRST_RULES, RULES + 1):
            raise ValueError(f"there is no version {rules} of the tokenizer's rules")
        return Tokenizer(
            name=settings["name"],
            lowercase=settings["lowercase"],
            terms=tuple(settings["terms"]),
            phrases=phrases,
            rules=rules,
            matching=settings["matching"],
            stop_words=tuple(settings["stop_words"]),
        )

    def settings(self) -> dict[str, Any]:
        return self.choices() | {"rules": self.rules, "matching": self.matching, "stop_words": self.stop_words}

    def choices(self) -> dict[str, Any]:
        """The user's options that decide how a text is split."""
        return {"name": self.name, "lowercase": self.lowercase, "terms": self.terms, "phrases": self.phrases}

    def info(self) -> dict[str, Any]:
        sizes = {"terms": len(self.terms), "phrases": sum(map(len, self.phrases)), "stop_words": len(self.stop_words)}
        return self.settings() | sizes

    def normalize(self, text: str) -> str:
        """One spelling for composed and decomposed accents, full-width letters, apostrophes and letter case."""
        if self.name != "whitespace" and not text.isascii():
            if self.name == "words" and self.rules > FIRST_RULES:
                text = _CHINESE_COMMA_IN_NUMBERS.sub("、", text)
            for character, replacement in _REPLACEMENTS.items():
                text = text.replace(character, replacement)
            text = "\n".join([unicodedata.normalize("NFKC", line) for line in text.split("\n")])
        if self.has_spaced_terms:
            text = _IRREGULAR_SPACE.sub(" ", text)
        return text.lower() if self.lowercase else text

    def spelling(self, word: str) -> str:
        """A query's word as the vocabulary would have it: `New York` is `new_york`, if that is a phrase."""
        normal = self.normalize(word)
        if not self.phrases:
            return normal
        tokens = self.split_normalized(normal)
        joined = self.join_phrases(tokens)
        is_one_phrase = len(tokens) > 1 and len(joined) == 1
        return joined[0] if is_one_phrase else normal

    def respelled(self, words: list[str]) -> list[str]:
        """Of many tokens, those whose `spelling` may be another."""
        normal_words = self.normalize("\n".join(words)).split("\n")
        changed = list(compress(words, map(ne, words, normal_words)))
        may_be_phrases = [word for word in words if not (word.isascii() and word.isalnum())] if self.phrases else []
        return changed + may_be_phrases

    def split(self, text: str) -> list[str]:
        return [token for token in self.join_phrases(self.split_lines(text)) if token != "\n"]

    def tokens(self, text: Text) -> list[str]:
        return self.split(text) if isinstance(text, str) else self.join_phrases(as_words(text))

    def join(self, tokens: list[str]) -> str:
        """Text as people write it: Chinese has no spaces, unless the corpus was prepared with them."""
        if self.name == "characters":
            return "".join(tokens)
        text = " ".join(tokens)
        return _SPACE_WITHIN_HAN.sub("", text) if self.name == "words" else text

    def join_phrases(self, tokens: list[str]) -> list[str]:
        joined, _ = self.join_with_items(tokens, tokens, phrase_of)
        return joined

    def split_lines(self, text: str) -> list[str]:
        """The tokens of all lines in one list, in which each newline is a token too. Phrases are not joined yet."""
        return self.split_normalized(self.normalize(text))

    def space_lines(self, text: str) -> str:
        """The same tokens as one string, which `spaced_tokens` explains."""
        return self.space_normalized(self.normalize(text))

    def split_with_offsets(self, text: str) -> tuple[list[str], list[Span]]:
        """The tokens, and where each starts and ends in `text` as it was given."""
        normal, origin_of = self.aligned(text)
        tokens = self.split_normalized(normal)
        offsets = list(map(origin_of, locate(tokens, normal)))
        tokens, offsets = self.join_with_items(tokens, offsets, covering)
        kept = [i for i, token in enumerate(tokens) if token != "\n"]
        return [tokens[i] for i in kept], [offsets[i] for i in kept]

    def aligned(self, text: str) -> tuple[str, Callable[[Span], Span]]:
        """The normalized text, and a function from a span of it to the same span of `text`."""
        normal = self.normalize(text)
        if len(normal) == len(text) and (text.isascii() or self._keeps_places(text)):
            return normal, same_span
        clusters = [(self.normalize(match[0]), match.span()) for match in _CLUSTERS.finditer(text)]
        origins = [span for spelling, span in clusters for _ in spelling]  # for each normalized character
        if len(origins) != len(normal):  # rare: characters that combine across clusters
            normal = "".join(spelling for spelling, _ in clusters)

        def origin_of(span: Span) -> Span:
            start, end = span
            return covering(origins[start], origins[end - 1])

        return normal, origin_of

    def protect_terms(self, text: str) -> str:
        """Text that may be cut at any ASCII space without changing its tokens."""
        return self.protect_normalized(self.normalize(text)) if self.has_spaced_terms else text

    def protect_normalized(self, text: str) -> str:
        """The spaces inside terms become no-break spaces."""
        if not self.has_spaced_terms:
            return text
        pieces = self._around_terms(text)
        pieces[1::2] = [term.replace(" ", NO_BREAK_SPACE) for term in pieces[1::2]]
        return "".join(pieces)

    def join_with_items(
        self, tokens: list[str], items: list[Item], merge: Callable[[Item, Item], Item]
    ) -> tuple[list[str], list[Item]]:
        """Join phrases from left to right, and with them an item that belongs to each token."""
        for pairs in self._phrase_sets:
            tokens, items = _join_pairs(pairs, tokens, items, merge)
        return tokens, items

    def split_normalized(self, text: str) -> list[str]:
        if not self.kept_whole:
            return self._split_plain(text)
        tokens = []
        for number, piece in enumerate(self._around_terms(text)):
            is_term = number % 2 == 1
            tokens += [piece] if is_term else self._split_plain(piece)
        return tokens

    def space_normalized(self, text: str) -> str:
        if self.name == "words" and not self.kept_whole and not text.isascii() and HAN.search(text):
            from firth.data.text.chinese_lines import spaced_lines  # a query need not wait for it

            return spaced_lines(text, lambda part: " ".join(self._split_plain(part)))
        return spaced_tokens(self.split_normalized(text))

    def byte_rules(self) -> ByteRules | None:
        """A quicker way to the tokens of most ASCII text, if there is one."""
        if self.name == "characters" or self.kept_whole:
            return None
        return byte_rules(keeps_signs=self.name == "whitespace", lowercase=self.lowercase)

    def _keeps_places(self, text: str) -> bool:
        """Whether each character is a cluster of its own, and stays one character."""
        for character in set(text).difference(self._steady_characters):
            if _IN_CLUSTER.match(character) or len(self.normalize(character)) != 1:
                return False
            self._steady_characters.add(character)
        return True

    @cached_property
    def _steady_characters(self) -> set[str]:
        return set()

    def _stop_spelling(self, entry: str) -> str:
        """`Etc.` is the token `etc`."""
        if self.name == "whitespace":
            return self.normalize(entry)
        normal = " ".join(self.normalize(entry).split())
        tokens = self.split_normalized(normal)
        return tokens[0] if len(tokens) == 1 else normal

    def _split_plain(self, text: str) -> list[str]:
        if self.name == "whitespace":
            return BETWEEN_SPACES.findall(text)
        if self.name == "characters":
            return _CHARACTERS.findall(text)
        patterns = word_patterns(self.rules)
        if text.isascii():
            return patterns.ascii_words.findall(text)
        if not HAN.search(text):
            return patterns.words.findall(text)
        pieces = patterns.runs_and_words.findall(text)
        segmented_runs = iter(segment([run for run, _ in pieces if run]))
        spaced = " ".join([word or next(segmented_runs) for _, word in pieces])
        return spaced.split(" ")

    def _around_terms(self, text: str) -> list[str]:
        """Plain text and dictionary terms in turn."""
        cuts = [0, *chain.from_iterable(self._finder.spans(text)), len(text)]
        return [text[start:end] for start, end in pairwise(cuts)]

    @cached_property
    def _phrase_sets(self) -> list[frozenset[tuple[str, str]]]:
        return [frozenset(pairs) for pairs in self.phrases]

    @cached_property
    def _finder(self) -> TermFinder:
        return TermFinder(self.kept_whole)


def _capitalized(word: str) -> str:
    return word[:1].upper() + word[1:]


def _join_pairs(
    pairs: frozenset[tuple[str, str]], tokens: list[str], items: list[Item], merge: Callable[[Item, Item], Item]
) -> tuple[list[str], list[Item]]:
    """One round of phrases. A token that was just joined is not joined again."""
    new_tokens: list[str] = []
    new_items: list[Item] = []
    may_join = False
    for token, item in zip(tokens, items, strict=True):
        if may_join and (new_tokens[-1], token) in pairs:
            new_tokens[-1] = phrase_of(new_tokens[-1], token)
            new_items[-1] = merge(new_items[-1], item)
            may_join = False
        else:
            new_tokens.append(token)
            new_items.append(item)
            may_join = True
    return new_tokens, new_items
