"""Text as a language model reads it: one stream of ids, with a mark before, between and after the lines."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.base.files import STANDARD_INPUT
from firth.data.corpus.adoption import adopted, reading_options
from firth.data.corpus.corpus import as_corpus, read_files
from firth.data.corpus.indexed import IndexedText
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.sources import names_files
from firth.data.text.tokenizer import Tokenizer
from firth.runtime.scratch import Spool, stretches

MARK, UNKNOWN, FIRST_WORD = range(3)
HELD_OUT_SHARE, MOST_HELD_OUT, LEAST_HELD_OUT = 0.05, 20_000, 200  # tokens
HELD_OUT_PARTS = 10  # spread over the text, which may be sorted by topic


@dataclass(frozen=True)
class Stream:
    ids: Int32s  # a word outside the vocabulary has an id past it, for models that read its spelling
    spellings: list[str]  # of every id

    @property
    def tokens(self) -> int:
        """Words and line ends."""
        return len(self.ids) - 1

    def split(self) -> "tuple[Stream, Stream | None]":
        """The text to train on, and some to validate on if there is enough."""
        size = min(int(self.tokens * HELD_OUT_SHARE), MOST_HELD_OUT)
        if size < LEAST_HELD_OUT:
            return self, None
        ends = np.linspace(0, self.tokens, HELD_OUT_PARTS + 1).astype(np.int64)[1:]
        cuts = np.stack([ends - size // HELD_OUT_PARTS, ends], axis=1).ravel()
        parts = np.split(self.ids, [cut + _first_mark(self.ids[cut : cut + size // HELD_OUT_PARTS]) for cut in cuts])
        return self._joined(parts[:-1:2]), self._joined(parts[1::2])

    def share(self, number: int, shares: int) -> "Stream":
        start = self.tokens * number // shares
        return Stream(self.ids[start : max(self.tokens * (number + 1) // shares, start + 1) + 1], self.spellings)

    def _joined(self, parts: list[Int32s]) -> "Stream":
        ids = Spool(np.int32)
        ids.append(MARK)
        for part in (part[int(part[0] == MARK) :] for part in parts if len(part)):
            for stretch in stretches(len(part)):
                ids.append(part[stretch])
            ids.append([MARK] if len(part) and part[-1] != MARK else [])
        return Stream(ids.finish(), self.spellings)


def _first_mark(ids: Int32s) -> int:
    """0 if there is none."""
    return int((ids == MARK).argmax())


@dataclass(frozen=True)
class Lexicon:
    """A model's words, and its way of splitting text."""

    words: list[str]
    counts: Int64s
    tokenizer: Tokenizer

    @property
    def classes(self) -> int:
        return FIRST_WORD + len(self.words)

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(zip(self.words, range(FIRST_WORD, self.classes), strict=True))

    def with_words_of(self, text: IndexedText) -> "Lexicon":
        """Old words keep their ids, and new ones follow."""
        words = self.words + [word for word in text.words if word not in self.ids]
        grown = Lexicon(words, np.pad(self.counts, (0, len(words) - len(self.words))), text.tokenizer)
        grown.counts[[grown.ids[word] - FIRST_WORD for word in text.words]] += text.counts
        return grown

    def id_of(self, word: str) -> int | None:
        """A word is tried as it is, and then as the tokenizer would spell it."""
        return self.ids.get(word) or self.ids.get(self.tokenizer.spelling(word))

    def number(self, words: Iterable[str]) -> tuple[Int32s, list[str]]:
        """Each word's id, and the spelling of each id."""
        others: dict[str, int] = {}

        def number(word: str) -> int:
            return self.id_of(word) or others.setdefault(self.tokenizer.normalize(word), self.classes + len(others))

        return np.fromiter(map(number, words), np.int32), [*self._spellings, *others]

    def stream(self, text: IndexedText) -> Stream:
        ids, spellings = self.number(text.spellings)
        stream = Spool(np.int32)
        for part in stretches(len(text.ids)):
            starts = text.line_starts[slice(*text.line_starts.searchsorted([part.start, part.stop]))]
            stream.append(np.insert(ids[text.ids[part]], starts - part.start, MARK))
        stream.append(MARK)
        return Stream(stream.finish(), spellings)

    def read(self, source: Any, encoding: str | None = None, column: str | None = None) -> Stream:
        """Files or texts, split as the model's own corpus was. One string is a text, unless it names a file."""
        options: dict[str, Any] = reading_options(self.tokenizer) | {"min_count": 1, "learns_words": False}
        if encoding or column:
            corpus = read_files(source, ReadingOptions(encoding=encoding, column=column, **options))
        else:
            is_text = isinstance(source, str) and source != STANDARD_INPUT and not names_files(source)
            corpus = as_corpus([source] if is_text else source, progress=False, **options)
        return self.stream(adopted(corpus.indexed, self.tokenizer))

    @cached_property
    def _spellings(self) -> list[str]:
        return [""] * FIRST_WORD + self.words
