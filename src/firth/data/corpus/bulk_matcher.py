"""What a `WordMatcher` finds, for many texts at once, by the corpus reader's kernels.

    text → chunks → units → tokens

A unit is one of the tokenizer's words, or a phrase of them. Its tokens are itself, or its parts if the vocabulary lacks
it. Python sees each distinct chunk and unit once. A text whose tokens depend on more than that is marked as irregular,
and left to the `WordMatcher`.
"""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, count, pairwise, repeat
from operator import is_not
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Flags, Int32s, Int64s
from firth.data.corpus.adjacent_pairs import AdjacentPairs, pair_keys, pair_of, without_overlaps
from firth.data.corpus.chunk_words import ChunkWords
from firth.data.corpus.indexed import lengths_of
from firth.data.corpus.splitter import SplitBatch, Splitter, SplitterPool
from firth.data.text.matching import WordMatcher, phrase_match
from firth.data.text.rules import ByteRules
from firth.data.text.spans import Span, WordMatch, same_span, starts_of
from firth.data.text.spellings import first_piece, without_case
from firth.data.text.tokenizer import NO_BREAK_SPACE, takes_next_space
from firth.data.text.vocabulary import Text

LONGEST_TEXT = 1 << 28  # characters, since the kernels count bytes in 32 bits
MOST_WORDS_FOR_PROCESSES = 500_000  # each process gets a copy of the vocabulary

OriginOf = Callable[[Span], Span]


class MatchedTexts(NamedTuple):
    texts: list[Text]
    tokens: Int32s  # those of an irregular text mean nothing
    starts: Int64s  # text `i` has `tokens[starts[i]:starts[i + 1]]`
    is_irregular: Flags
    new_tokens: list[str]  # those with the next numbers
    offsets: list[list[Span]]  # of each text's tokens, if they were asked for


class _SubmittedTexts(NamedTuple):
    texts: list[Text]
    strings: list[str]  # as the splitter got them
    origins: list[OriginOf]  # from a span of such a string to the same span of its text
    is_left_out: Flags
    result: Callable[[], SplitBatch]


@dataclass(frozen=True)
class _MatcherRules:
    """Normalizing twice could change a text. It is done to new chunks alone, unless all of the text needs it sooner."""

    matcher: WordMatcher
    takes_normal_text: bool

    def as_bytes(self, text: str) -> bytes:
        tokenizer = self.matcher.tokenizer
        text = tokenizer.protect_normalized(text) if self.takes_normal_text else tokenizer.protect_terms(text)
        return text.encode(errors="surrogatepass")

    def space_words(self, chunks: str) -> str:
        tokenizer = self.matcher.tokenizer
        if self.takes_normal_text or tokenizer.has_spaced_terms:
            return self.matcher.space_words(chunks.replace(NO_BREAK_SPACE, " "))
        return self.matcher.space_words(tokenizer.normalize(chunks))

    def byte_rules(self) -> ByteRules | None:
        return None if self.matcher.finds_longest else self.matcher.tokenizer.byte_rules()


class BulkMatcher:
    """It remembers what it has met, and serves one caller at a time."""

    def __init__(self, matcher: WordMatcher, finds_offsets: bool) -> None:
        self._matcher = matcher
        self._finds_offsets = finds_offsets
        rules = _MatcherRules(matcher, takes_normal_text=finds_offsets)
        self._splitter = Splitter(rules, gains_from_threads=not matcher.finds_longest)  # that search holds the GIL
        self._translations: dict[int, array[int]] = {}  # from each splitter's numbers to those of the units
        self._phrase_rounds = [AdjacentPairs(pairs) for pairs in matcher.tokenizer.phrases]
        leading_pairs = matcher.leading_pairs()
        self._leading_pairs = AdjacentPairs(leading_pairs) if leading_pairs else None

        self._words: list[str] = []  # each unit, as the vocabulary spells it
        self._written: list[str] = []  # and as a text does
        self._word_counts = array("i")  # more than 1 for a phrase
        self._is_irregular = array("b")
        self._unit_tokens = ChunkWords()
        self._token_count = 0
        self._new_tokens: list[str] = []
        self._phrases: dict[int, WordMatch] = {}  # the units that are phrases
        self._phrase_ids: dict[int, int] = {}  # by the `pair_keys` of their parts

    def __len__(self) -> int:
        """The units that it remembers."""
        return len(self._words)

    def match(self, batches: Iterable[list[Text]], threads: int) -> Iterator[MatchedTexts]:
        """Unless it is run to its end, this matcher must not be used again."""
        is_small = self._matcher.vocabulary_size <= MOST_WORDS_FOR_PROCESSES
        submitted: deque[_SubmittedTexts] = deque()
        with closing(SplitterPool(self._splitter, threads, may_start_processes=is_small)) as pool:
            for texts in batches:
                submitted.append(self._submit(texts, pool))
                while len(submitted) > pool.backlog:
                    yield self._matched(submitted.popleft())
            while submitted:
                yield self._matched(submitted.popleft())
        self._translations = {name: ids for name, ids in self._translations.items() if name == self._splitter.name}

    def _submit(self, texts: list[Text], pool: SplitterPool) -> _SubmittedTexts:
        strings: list[Any] = texts
        is_left_out = np.zeros(len(texts), bool)
        if set(map(type, texts)) != {str} or max(map(len, strings)) > LONGEST_TEXT:
            strings = [text if isinstance(text, str) and len(text) <= LONGEST_TEXT else "" for text in texts]
            is_left_out = np.fromiter(map(is_not, strings, texts), bool)
        origins = []
        if self._finds_offsets:
            aligned = list(map(self._matcher.tokenizer.aligned, strings))
            strings = [normal for normal, _ in aligned]
            origins = [origin_of for _, origin_of in aligned]
        result = pool.submit("\n".join([*strings, ""]))
        return _SubmittedTexts(texts, strings, origins, is_left_out, result)

    def _matched(self, submitted: _SubmittedTexts) -> MatchedTexts:
        batch = submitted.result()
        words = self._as_units(batch)
        last_lines = _last_lines(submitted.strings, len(batch.line_ends))
        units = words
        line_ends = batch.line_ends
        irregular_places = []
        if self._matcher.finds_longest:  # a word may span several, and that takes a search of the text
            finders = [*self._phrase_rounds, *filter(None, [self._leading_pairs])]
            irregular_places = [pairs.places(units, line_ends) for pairs in finders]
        else:
            for pairs in self._phrase_rounds:
                units, line_ends = self._with_phrases(pairs, units, line_ends)
        irregular_places.append(np.flatnonzero(np.frombuffer(self._is_irregular, bool).take(units)))

        text_ends = line_ends[last_lines]
        is_irregular = submitted.is_left_out
        is_irregular[text_ends.searchsorted(np.concatenate(irregular_places), "right")] = True
        offsets = []
        if self._finds_offsets:
            starts, ends = self._locate(submitted.strings, words, batch.line_ends[last_lines])
            sizes = np.frombuffer(self._word_counts, np.int32).take(units)
            past = sizes.cumsum()
            offsets = _offsets(_shared_spans(starts[past - sizes], ends[past - 1]), text_ends, submitted.origins)
        tokens, token_ends = self._unit_tokens.expand(units, text_ends.astype(np.int32))
        new_tokens = self._new_tokens
        self._new_tokens = []
        return MatchedTexts(submitted.texts, tokens, np.append(0, token_ends), is_irregular, new_tokens, offsets)

    def _as_units(self, batch: SplitBatch) -> Int32s:
        """A word that several splitters report is several units, which does no harm."""
        if batch.known_words == 0:
            self._translations[batch.splitter] = array("i")
        translation = self._translations[batch.splitter]
        words, written = self._matcher.respellings(batch.new_words)
        self._word_counts.extend(repeat(1, len(words)))
        translation.extend(range(len(self), len(self) + len(words)))
        self._add_units(words, written, self._matcher.cut_words(words))
        return np.frombuffer(translation, np.int32).take(batch.ids)

    def _with_phrases(self, pairs: AdjacentPairs, units: Int32s, line_ends: Int64s) -> tuple[Int32s, Int64s]:
        places = without_overlaps(pairs.places(units, line_ends))
        distinct, kinds = np.unique(pair_keys(units[places], units[places + 1]), return_inverse=True)
        keys = distinct.tolist()
        self._add_phrases([key for key in keys if key not in self._phrase_ids])
        joined = units.copy()
        joined[places] = np.array([self._phrase_ids[key] for key in keys], np.int32)[kinds]
        return np.delete(joined, places + 1), line_ends - places.searchsorted(line_ends)

    def _add_phrases(self, keys: list[int]) -> None:
        phrases = [phrase_match(*map(self._as_match, pair_of(key))) for key in keys]
        self._phrase_ids.update(zip(keys, count(len(self))))
        self._phrases.update(enumerate(phrases, start=len(self)))
        self._word_counts.extend(map(_word_count, phrases))
        words = [phrase.word for phrase in phrases]
        token_lists = enumerate(map(self._matcher.phrase_tokens, phrases))
        self._add_units(words, words, cut={at: tokens for at, tokens in token_lists if tokens != [words[at]]})

    def _as_match(self, unit: int) -> WordMatch:
        return self._phrases.get(unit) or WordMatch(self._words[unit], start=0, end=0)

    def _add_units(self, words: list[str], written: list[str], cut: dict[int, list[str]]) -> None:
        """`cut` has the tokens of those that are not their own token, by their places."""
        self._words += words
        self._written += written
        sizes = np.ones(len(words), np.int32)
        done = 0
        for at, tokens in cut.items():
            self._new_tokens += words[done:at] + tokens
            sizes[at] = len(tokens)
            done = at + 1
        self._new_tokens += words[done:]
        token_ids = np.arange(sizes.sum(), dtype=np.int32) + self._token_count
        self._token_count += len(token_ids)
        self._unit_tokens.add(token_ids, sizes.cumsum(dtype=np.int32))

        for pairs in self._phrase_rounds:
            pairs.add_words(words, words)
        if self._leading_pairs:
            uncased = list(map(without_case, written))
            self._leading_pairs.add_words(uncased, map(first_piece, uncased))
        self._is_irregular.frombytes(self._are_irregular(words, written, cut).tobytes())

    def _are_irregular(self, words: list[str], written: list[str], cut: Iterable[int]) -> Flags:
        matcher = self._matcher
        is_irregular = np.zeros(len(words), bool)
        if matcher.tokenizer.name == "characters":
            is_irregular |= np.fromiter(map(takes_next_space, words), bool)
        if self._leading_pairs:  # the pair that such a word leads is inside it
            has_pieces = np.fromiter((first_piece(word) != word for word in written), bool)
            is_irregular |= has_pieces & np.fromiter(map(matcher.may_begin_word, words), bool)
        if self._finds_offsets:
            is_irregular[list(cut)] = True
        if self._finds_offsets and matcher.finds_longest:  # a symbol may also stand among signs that were passed over
            is_irregular |= np.fromiter((not word[0].isalnum() for word in written), bool)
        return is_irregular

    def _locate(self, normal_texts: list[str], words: Int32s, text_ends: Int64s) -> tuple[Int64s, Int64s]:
        """Where each word starts and ends in its text."""
        written = list(map(self._written.__getitem__, words.tolist()))
        by_text = (written[first:past] for first, past in pairwise([0, *text_ends.tolist()]))
        starts = np.fromiter(chain.from_iterable(map(starts_of, by_text, normal_texts)), np.int64, len(written))
        return starts, starts + lengths_of(written)


def _shared_spans(starts: Int64s, ends: Int64s) -> list[Span]:
    """Equal spans are one tuple. Millions of them would keep the garbage collector busy."""
    keys, kinds = np.unique(pair_keys(starts, ends), return_inverse=True)
    return np.fromiter(map(pair_of, keys.tolist()), object, len(keys))[kinds].tolist()


def _offsets(spans: list[Span], text_ends: Int64s, origins: list[OriginOf]) -> list[list[Span]]:
    by_text = (spans[first:past] for first, past in pairwise([0, *text_ends.tolist()]))
    return [
        own if origin_of is same_span else list(map(origin_of, own))
        for own, origin_of in zip(by_text, origins, strict=True)
    ]


def _word_count(phrase: WordMatch) -> int:
    return sum(map(_word_count, phrase.parts)) if phrase.parts else 1


def _last_lines(texts: list[str], lines: int) -> Int64s:
    """The number of each text's last line."""
    if lines == len(texts):
        return np.arange(lines)
    newlines = np.fromiter(map(str.count, texts, repeat("\n")), np.int64, len(texts))
    return np.cumsum(newlines + 1) - 1
