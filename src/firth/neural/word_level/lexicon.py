"""A language model's words, and its way from text to a stream of their ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.base.files import STANDARD_INPUT
from firth.data.corpus.adoption import adopted, reading_options
from firth.data.corpus.corpus import read_source
from firth.data.corpus.indexed import IndexedText
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.sources import names_files
from firth.data.text.tokenizer import Tokenizer
from firth.neural.word_level.streams import FIRST_WORD, MARK, Stream
from firth.runtime.scratch import Spool, slices_of


@dataclass(frozen=True)
class Lexicon:
    words: list[str]
    counts: Int64s
    tokenizer: Tokenizer

    @property
    def classes(self) -> int:
        """The number of things that can be predicted: the mark, the unknown word, and each word."""
        return FIRST_WORD + len(self.words)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: id for id, word in enumerate(self.words, FIRST_WORD)}

    def with_words_of(self, text: IndexedText) -> "Lexicon":
        """Old words keep their ids, and new ones follow."""
        new_words = [word for word in text.words if word not in self.ids]
        grown = Lexicon(self.words + new_words, np.pad(self.counts, (0, len(new_words))), text.tokenizer)
        rows = [grown.ids[word] - FIRST_WORD for word in text.words]
        grown.counts[rows] += text.counts
        return grown

    def id_of(self, word: str) -> int | None:
        """A word is tried as it is, and then as the tokenizer would spell it."""
        return self.ids.get(word) or self.ids.get(self.tokenizer.spelling(word))

    def number(self, words: Iterable[str]) -> tuple[Int32s, list[str]]:
        """Each word's id, and the spelling of each id. Unknown words get ids past the classes."""
        unknown: dict[str, int] = {}

        def id_for(word: str) -> int:
            known = self.id_of(word)
            if known is not None:
                return known
            return unknown.setdefault(self.tokenizer.normalize(word), self.classes + len(unknown))

        ids = np.fromiter(map(id_for, words), np.int32)
        return ids, [*self._spellings, *unknown]

    def stream(self, text: IndexedText) -> Stream:
        own_ids, spellings = self.number(text.spellings)
        stream = Spool(np.int32)
        for part in slices_of(len(text.ids)):
            first_line, end_line = text.line_starts.searchsorted([part.start, part.stop])
            line_starts = text.line_starts[first_line:end_line] - part.start
            stream.append(np.insert(own_ids[text.ids[part]], line_starts, MARK))
        stream.append(MARK)
        return Stream(stream.finish(), spellings)

    def read(self, source: Any, **of_files: Any) -> Stream:
        """Files or texts, split as the model's own corpus was. One string is a text, unless it names a file."""
        options = ReadingOptions(**reading_options(self.tokenizer, **of_files), min_count=1, learns_words=False)
        is_text = isinstance(source, str) and source != STANDARD_INPUT and not names_files(source)
        corpus = read_source([source] if is_text else source, options)
        return self.stream(adopted(corpus.indexed, self.tokenizer))

    @cached_property
    def _spellings(self) -> list[str]:
        return [""] * FIRST_WORD + self.words
