"""One pass over a corpus: its lines and documents, and then the choice of its vocabulary."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import groupby, repeat
from typing import Any

import numpy as np

from firth.base.arrays import Flags, Int64s
from firth.base.options import FIRST_RULES
from firth.data.corpus import checks
from firth.data.corpus.indexed import IndexedText, lengths_of
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.corpus.sample import TextSample
from firth.data.corpus.word_counter import WordCounter
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, as_words
from firth.runtime.machine import thread_count
from firth.runtime.progress import Report, progress_bar
from firth.runtime.scratch import Spool, slices_of


@contextmanager
def open_reader(options: ReadingOptions, tokenizer: Tokenizer) -> Iterator["CorpusReader"]:
    """`tokenizer` is the one that the options make, without a model's terms and stop words."""
    with (
        progress_bar("Reading", None, options.progress) as report,
        closing(CorpusReader(options, tokenizer, report)) as reader,
    ):
        yield reader


class CorpusReader:
    def __init__(self, options: ReadingOptions, tokenizer: Tokenizer, report: Report) -> None:
        from firth.data.corpus.indexer import Indexer  # loads Numba

        self._options = options
        self._report = report
        self._limits = options.limits()
        self._own_terms = tokenizer.terms
        self._tokenizer = options.with_model_words(tokenizer)
        self._counter = WordCounter(self._limits.max_words)
        self._indexer = Indexer(self._tokenizer, self._counter, thread_count(options.threads))
        self._sample = TextSample()

        self._has_text = False
        self._has_token_lists = False
        self._item_lines: list[slice] = []
        self._lines = 0
        self._last_lines = Spool(np.int64)  # of each file and item

    def close(self) -> None:
        self._indexer.close()

    def add_file(self, blocks: Iterable[str]) -> None:
        for block in blocks:
            self._add_text(block)
            self._show_progress()
        self._add_text("\n")
        self._end_document()

    def add_items(self, batches: Iterable[Sequence[Text]]) -> None:
        """Each item is a document. They come in batches, since a call for each short one would be slow."""
        first_line = self._lines
        for batch in batches:
            for items in _runs_of_one_type(batch):
                last_lines = self._add_texts(items) if isinstance(items[0], str) else self._add_token_lists(items)
                if self._options.documents != "files":
                    self._last_lines.append(last_lines)
            self._show_progress()
        if self._lines > first_line:
            self._end_document()
            self._item_lines.append(slice(first_line, self._lines))

    def finish(self, source: str) -> IndexedText:
        """`source` names the text in messages."""
        line_ends, is_blank = self._indexer.finish()
        words, counts = self._counter.words_and_counts()
        self._check_tokens(words, counts, source)
        tokenizer = self._resulting_tokenizer()
        if self._options.stop_words:
            checks.warn_of_unused_stop_words(tokenizer, words, source)
        order, size = self._limits.rank(words, counts, source, tokenizer.stop_set)
        return IndexedText(
            spellings=[words[i] for i in order.tolist()],
            counts=counts[order[:size]],
            tokenizer=tokenizer,
            limits=self._limits,
            ids=self._counter.renumbered(order),
            line_starts=_starts(line_ends),
            document_starts=_starts(line_ends, self._ends_document(is_blank)),
        )

    def _add_text(self, text: str) -> None:
        self._indexer.add_text(text)
        self._sample.add(text)
        self._lines += text.count("\n")
        self._has_text = True

    def _add_texts(self, texts: Sequence[str]) -> Int64s:
        """Returns the last line of each."""
        joined = "\n".join([*texts, ""])
        if "\r" in joined:
            texts = [text.removesuffix("\r").replace("\r\n", "\n").replace("\r", "\n") for text in texts]
            joined = "\n".join([*texts, ""])
        self._indexer.add_texts(joined, ends=np.cumsum(lengths_of(texts) + 1))
        self._sample.add(joined)
        self._has_text = True

        lines = np.ones(len(texts), np.int64)
        if joined.count("\n") > len(texts):
            lines += np.fromiter(map(str.count, texts, repeat("\n")), np.int64, len(texts))
        return self._counted(lines)

    def _add_token_lists(self, lists: Sequence[Text]) -> Int64s:
        """Returns the line of each."""
        for tokens in map(as_words, lists):
            self._indexer.add_tokens(map(str.lower, tokens) if self._options.lowercase else tokens)
        self._has_token_lists = True
        return self._counted(np.ones(len(lists), np.int64))

    def _counted(self, lines_of_items: Int64s) -> Int64s:
        last_lines = self._lines + np.cumsum(lines_of_items) - 1
        self._lines = int(last_lines[-1]) + 1
        return last_lines

    def _end_document(self) -> None:
        self._last_lines.append(self._lines - 1)

    def _ends_document(self, is_blank: Flags) -> Flags:
        """Whether each line ends a document. The answer overwrites `is_blank`, which may be too large to copy."""
        ends_document = is_blank
        if self._options.documents != "blank-lines":
            ends_document[:] = self._options.documents == "lines"
        for lines in self._item_lines:
            ends_document[lines] = False
        last_lines = self._last_lines.finish()
        for part in slices_of(len(last_lines)):
            ends_document[last_lines[part]] = True
        return ends_document

    def _show_progress(self) -> None:
        tokens = self._counter.tokens
        self._report(tokens, f"{tokens / 1e6:.1f}M tokens")

    def _resulting_tokenizer(self) -> Tokenizer:
        """The words of token lists did not come from the tokenizer, so a text must search for them."""
        options = self._options
        tokenizer = self._tokenizer
        if not self._has_token_lists:
            return tokenizer
        if options.tokenizer in ("whitespace", "characters"):
            return self._with_listed_stop_words(tokenizer)
        if not self._has_text and options.tokenizer is None and options.dictionary is None:
            lowercase = bool(options.lowercase)
            tokenizer = replace(tokenizer, name="whitespace", lowercase=lowercase, stop_words=options.model_stop_words)
        return replace(self._with_listed_stop_words(tokenizer), matching="longest")

    def _with_listed_stop_words(self, tokenizer: Tokenizer) -> Tokenizer:
        """They are spelled as the tokens of a list are."""
        entries = self._options.stop_entries
        return tokenizer.with_stop_tokens(map(str.lower, entries) if self._options.lowercase else entries)

    def _check_tokens(self, words: list[str], counts: Int64s, source: str) -> None:
        tokenizer = self._tokenizer
        lengths = lengths_of(words)
        if tokenizer.name == "whitespace":
            checks.warn_of_unsegmented_chinese(words, counts, lengths)
        if self._options.learns_words:
            may_refuse = self._options.run_rules > FIRST_RULES  # a run that was allowed to begin may finish
            if may_refuse and tokenizer.name == "words" and not self._has_token_lists:
                sample = self._sample.text()
                checks.refuse_unsegmented_scripts(words, counts, sample=sample, tokenizer=tokenizer, source=source)
                checks.refuse_split_ids(sample, tokenizer, source)
            checks.warn_of_unused_terms(self._own_terms, words, source)
        checks.warn_of_long_tokens(counts, lengths, source)


def _runs_of_one_type(batch: Sequence[Text]) -> list[Sequence[Any]]:
    """Strings apart from lists of tokens."""
    if len(set(map(type, batch))) == 1:
        return [batch]
    return [list(run) for _, run in groupby(batch, type)]


def _starts(line_ends: Int64s, chosen: Flags | None = None) -> Int64s:
    """0, and each of the chosen ends once. So no line or document is empty."""
    starts = Spool(np.int64)
    last = 0
    starts.append(last)
    for part in slices_of(len(line_ends)):
        ends = line_ends[part]
        if chosen is not None:
            ends = ends[chosen[part]]
        starts.append(ends[np.diff(ends, prepend=last) > 0])
        last = ends.max(initial=last)
    return starts.finish()
