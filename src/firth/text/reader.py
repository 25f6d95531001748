"""One pass over a corpus: its lines and documents, and then the choice of its vocabulary."""

from collections.abc import Iterable
from typing import get_args

import numpy as np

from firth.arrays import Int64s
from firth.errors import check_choice, check_integer, option, warn
from firth.files import PathLike
from firth.options import Documents, TokenizerName
from firth.progress import Report
from firth.text.chinese import HAN
from firth.text.indexed import LONGEST_TOKEN, IndexedText, Limits, count_ids, renumbered
from firth.text.tokenizer import Tokenizer
from firth.text.vocabulary import Text, as_words

UNSEGMENTED_RUN = 8  # Han characters in one token: more than nearly any word has


class Reader:
    def __init__(
        self,
        tokenizer: TokenizerName | None,
        lowercase: bool | None,
        dictionary: PathLike | Iterable[str] | None,
        encoding: str | None,
        documents: Documents,
        min_count: int,
        max_words: int | None,
    ) -> None:
        check_choice("documents", documents, get_args(Documents))
        most = None if max_words is None else check_integer("max_words", max_words)
        self._documents, self._limits = documents, Limits(check_integer("min_count", min_count), most)
        self._tokenizer = Tokenizer.create("words" if tokenizer is None else tokenizer, lowercase, dictionary, encoding)
        self._lowercase_tokens = bool(lowercase)
        self._only_token_lists = tokenizer is None and dictionary is None
        self._lines, self._itemized = 0, False
        self._last_lines: list[int] = []  # of files and items
        self.report: Report = lambda done, note: None

        from firth.text.indexer import Indexer  # loads Numba

        self._indexer = Indexer(self._tokenizer)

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
            if self._documents != "files":
                self._last_lines.append(self._lines - 1)
            if number % 1000 == 0:
                self._show_progress()
        if self._lines:
            self._last_lines.append(self._lines - 1)

    def finish(self, source: str) -> IndexedText:
        words, line_ends, closes_document = self._indexer.finish()
        counts = count_ids(self._indexer.blocks, len(words))
        self._warn_of_odd_tokens(words, counts, source)
        order, size = self._limits.rank(words, counts, source)
        ids = renumbered(self._indexer.blocks, order)

        if self._itemized or self._documents != "blank-lines":
            closes_document[:] = self._documents == "lines" and not self._itemized
        closes_document[self._last_lines] = True
        tokenizer = Tokenizer("whitespace", self._lowercase_tokens) if self._only_token_lists else self._tokenizer
        starts = _starts(line_ends), _starts(line_ends[closes_document])
        spellings = [words[i] for i in order.tolist()]
        return IndexedText(spellings, counts[order[:size]], tokenizer, self._limits, ids, *starts)

    def _add_text(self, text: str) -> None:
        self._indexer.add_text(text)
        self._lines += text.count("\n")
        self._only_token_lists = False

    def _show_progress(self) -> None:
        self.report(self._indexer.size, f"{self._indexer.size / 1e6:.1f}M tokens")

    def _warn_of_odd_tokens(self, words: list[str], counts: Int64s, source: str) -> None:
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        if self._tokenizer.name == "whitespace":
            _warn_of_unsegmented_chinese(words, counts, lengths)
        if dropped := counts[lengths > LONGEST_TOKEN].sum():
            warn(f"Dropped {dropped:,} token(s) longer than {LONGEST_TOKEN:,} characters from {source}.")


def _starts(ends: Int64s) -> Int64s:
    return np.append(0, ends[np.diff(ends, prepend=0) > 0])


def _warn_of_unsegmented_chinese(words: list[str], counts: Int64s, lengths: Int64s) -> None:
    long = [i for i in np.flatnonzero(lengths >= UNSEGMENTED_RUN).tolist() if not words[i].isascii()]
    unsegmented = [i for i in long if len(HAN.findall(words[i][:100])) >= UNSEGMENTED_RUN]
    if counts[unsegmented] @ lengths[unsegmented] > 0.2 * (counts @ lengths):
        warn(
            "This looks like unsegmented Chinese, and the whitespace tokenizer takes whole sentences for words. "
            f"Set {option('tokenizer')} to words, which segments it."
        )
