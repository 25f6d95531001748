"""One pass over a corpus: its lines and documents, and then the choice of its vocabulary."""

from array import array
from collections.abc import Iterable
from typing import get_args

import numpy as np

from firth.arrays import Flags, Int64s
from firth.errors import check_choice, option, warn
from firth.files import PathLike
from firth.machine import thread_count
from firth.options import Documents, TokenizerName
from firth.progress import Report
from firth.scratch import Spool, stretches
from firth.text.chinese import HAN
from firth.text.indexed import LONGEST_TOKEN, IndexedText, Limits
from firth.text.tally import Tally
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
        limits: Limits,
        threads: int | None,
    ) -> None:
        check_choice("documents", documents, get_args(Documents))
        self._documents, self._limits, self._tally = documents, limits, Tally(limits.max_words)
        self._tokenizer = Tokenizer.create("words" if tokenizer is None else tokenizer, lowercase, dictionary, encoding)
        self._lowercase_tokens = bool(lowercase)
        self._only_token_lists = tokenizer is None and dictionary is None
        self._lines, self._itemized = 0, False
        self._last_lines, self._earlier_last_lines = array("q"), Spool(np.int64)  # of files and items
        self.report: Report = lambda done, note: None

        from firth.text.indexer import Indexer  # loads Numba

        self._indexer = Indexer(self._tokenizer, self._tally, thread_count(threads))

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
        self._warn_of_odd_tokens(words, counts, source)
        order, size = self._limits.rank(words, counts, source)
        ids = self._tally.renumbered(order)

        if self._itemized or self._documents != "blank-lines":
            closes_document[:] = self._documents == "lines" and not self._itemized
        self._set_last_lines_aside()
        closes_document[self._earlier_last_lines.finish()] = True
        tokenizer = Tokenizer("whitespace", self._lowercase_tokens) if self._only_token_lists else self._tokenizer
        starts = _starts(line_ends), _starts(line_ends, closes_document)
        spellings = [words[i] for i in order.tolist()]
        return IndexedText(spellings, counts[order[:size]], tokenizer, self._limits, ids, *starts)

    def _add_text(self, text: str) -> None:
        self._indexer.add_text(text)
        self._lines += text.count("\n")
        self._only_token_lists = False

    def _set_last_lines_aside(self) -> None:
        self._earlier_last_lines.append(self._last_lines)
        self._last_lines = array("q")

    def _show_progress(self) -> None:
        self.report(self._tally.size, f"{self._tally.size / 1e6:.1f}M tokens")

    def _warn_of_odd_tokens(self, words: list[str], counts: Int64s, source: str) -> None:
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        if self._tokenizer.name == "whitespace":
            _warn_of_unsegmented_chinese(words, counts, lengths)
        if dropped := counts[lengths > LONGEST_TOKEN].sum():
            warn(f"Dropped {dropped:,} token(s) longer than {LONGEST_TOKEN:,} characters from {source}.")


def _starts(line_ends: Int64s, chosen: Flags | None = None) -> Int64s:
    """0, and each of the chosen ends once."""
    starts, last = Spool(np.int64), 0
    starts.append(last)
    for part in stretches(len(line_ends)):
        ends = line_ends[part] if chosen is None else line_ends[part][chosen[part]]
        starts.append(ends[np.diff(ends, prepend=last) > 0])
        last = ends.max(initial=last)
    return starts.finish()


def _warn_of_unsegmented_chinese(words: list[str], counts: Int64s, lengths: Int64s) -> None:
    long = [i for i in np.flatnonzero(lengths >= UNSEGMENTED_RUN).tolist() if not words[i].isascii()]
    unsegmented = [i for i in long if len(HAN.findall(words[i][:100])) >= UNSEGMENTED_RUN]
    if counts[unsegmented] @ lengths[unsegmented] > 0.2 * (counts @ lengths):
        warn(
            "This looks like unsegmented Chinese, and the whitespace tokenizer takes whole sentences for words. "
            f"Set {option('tokenizer')} to words, which segments it."
        )
