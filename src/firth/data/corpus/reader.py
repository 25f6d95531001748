"""One pass over a corpus: its lines and documents, and then the choice of its vocabulary."""

from array import array
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from firth.base.arrays import Flags, Int64s
from firth.data.corpus import checks
from firth.data.corpus.indexed import IndexedText, lengths_of
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.corpus.sample import TextSample
from firth.data.corpus.tally import Tally
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, as_words
from firth.runtime.machine import thread_count
from firth.runtime.progress import Report
from firth.runtime.scratch import Spool, stretches


class CorpusReader:
    def __init__(self, options: ReadingOptions, tokenizer: Tokenizer) -> None:
        """`tokenizer` is the one that the options make."""
        self._options = options
        self._documents = options.documents
        self._limits = options.limits()
        self._tally = Tally(self._limits.max_words)
        self._own_terms = tokenizer.terms
        self._tokenizer = options.with_model_terms(tokenizer)
        self._lowercase_tokens = bool(options.lowercase)
        self._has_text = False
        self._has_token_lists = False
        self._sample = TextSample()
        self._lines, self._itemized = 0, False
        self._last_lines, self._earlier_last_lines = array("q"), Spool(np.int64)  # of files and items
        self.report: Report = lambda done, note: None

        from firth.data.corpus.indexer import Indexer  # loads Numba

        self._indexer = Indexer(self._tokenizer, self._tally, thread_count(options.threads))

    def close(self) -> None:
        self._indexer.close()

    def add_file(self, blocks: Iterable[str]) -> None:
        for block in blocks:
            self._add_text(block)
            self._show_progress()
        self._add_text("\n")
        self._last_lines.append(self._lines - 1)

    def add_items(self, texts: Iterable[Text]) -> None:
        self._itemized = True
        for number, text in enumerate(texts):
            if isinstance(text, str):
                self._add_text(f"{text}\n".replace("\r\n", "\n").replace("\r", "\n"))
            else:
                tokens = as_words(text)
                self._indexer.add_tokens(map(str.lower, tokens) if self._lowercase_tokens else tokens)
                self._lines += 1
                self._has_token_lists = True
            if self._documents != "files":
                self._last_lines.append(self._lines - 1)
            if number % 1000 == 0:
                self._set_last_lines_aside()
                self._show_progress()
        if self._lines:
            self._last_lines.append(self._lines - 1)

    def finish(self, source: str) -> IndexedText:
        line_ends, closes_document = self._indexer.finish()
        words, counts = self._tally.words()
        self._check_tokens(words, counts, source)
        order, size = self._limits.rank(words, counts, source)
        ids = self._tally.renumbered(order)

        if self._itemized or self._documents != "blank-lines":
            closes_document[:] = self._documents == "lines" and not self._itemized
        self._set_last_lines_aside()
        closes_document[self._earlier_last_lines.finish()] = True
        tokenizer = self._resulting_tokenizer()
        starts = _starts(line_ends), _starts(line_ends, closes_document)
        spellings = [words[i] for i in order.tolist()]
        return IndexedText(spellings, counts[order[:size]], tokenizer, self._limits, ids, *starts)

    def _add_text(self, text: str) -> None:
        self._indexer.add_text(text)
        self._lines += text.count("\n")
        self._has_text = True
        self._sample.add(text)

    def _set_last_lines_aside(self) -> None:
        self._earlier_last_lines.append(self._last_lines)
        self._last_lines = array("q")

    def _show_progress(self) -> None:
        self.report(self._tally.size, f"{self._tally.size / 1e6:.1f}M tokens")

    def _resulting_tokenizer(self) -> Tokenizer:
        options, tokenizer = self._options, self._tokenizer
        if not self._has_token_lists or options.tokenizer in ("whitespace", "characters"):
            return tokenizer
        if not self._has_text and options.tokenizer is None and options.dictionary is None:
            tokenizer = replace(tokenizer, name="whitespace", lowercase=self._lowercase_tokens)
        return replace(tokenizer, matching="longest")

    def _check_tokens(self, words: list[str], counts: Int64s, source: str) -> None:
        lengths = lengths_of(words)
        if self._tokenizer.name == "whitespace":
            checks.warn_of_unsegmented_chinese(words, counts, lengths)
        if self._options.learns_words:
            is_new_run = self._options.run_rules > 1  # one that was let begin may finish
            if self._tokenizer.name == "words" and is_new_run and not self._has_token_lists:
                sample = self._sample.text()
                checks.refuse_unsegmented_scripts(
                    words, counts, sample=sample, tokenizer=self._tokenizer, source=source
                )
                checks.refuse_split_ids(sample, self._tokenizer, source)
            checks.warn_of_unused_terms(self._own_terms, words, source)
        checks.warn_of_long_tokens(counts, lengths, source)


def _starts(line_ends: Int64s, chosen: Flags | None = None) -> Int64s:
    """0, and each of the chosen ends once."""
    starts, last = Spool(np.int64), 0
    starts.append(last)
    for part in stretches(len(line_ends)):
        ends = line_ends[part] if chosen is None else line_ends[part][chosen[part]]
        starts.append(ends[np.diff(ends, prepend=last) > 0])
        last = ends.max(initial=last)
    return starts.finish()
