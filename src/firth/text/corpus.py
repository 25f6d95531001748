"""A corpus: text read once into flat word ids."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from itertools import chain, islice
from typing import Any

from firth import store
from firth.arrays import Int64s
from firth.checksums import verify
from firth.errors import InvalidValueError, brief, check_flag, check_integer, check_number, option
from firth.files import PathLike, as_path, name_of
from firth.options import PHRASE_THRESHOLD, Documents, TokenizerName
from firth.outputs import check_output
from firth.progress import progress_bar
from firth.text import prepared
from firth.text.indexed import IndexedText, Limits
from firth.text.prepared import KeptText
from firth.text.reader import Reader
from firth.text.sources import Sources, find_files, names_files
from firth.text.tables import is_table, read_column
from firth.text.vocabulary import Text, as_texts
from firth.text.written import WrittenText

MOST_PHRASE_ROUNDS = 5


class Corpus:
    """Text as word ids, ready for any method. Make one with `read` or `from_texts`."""

    def __init__(self, text: IndexedText, written: WrittenText | KeptText | None = None) -> None:
        if not isinstance(text, IndexedText):
            raise InvalidValueError("Make a corpus with Corpus.read(paths) or Corpus.from_texts(texts).")
        self._text, self._written = text, written

    @staticmethod
    def read(
        paths: Sources,
        *,
        tokenizer: TokenizerName | None = None,
        lowercase: bool | None = None,
        dictionary: PathLike | Iterable[str] | None = None,
        encoding: str | None = None,
        column: str | None = None,
        documents: Documents = "blank-lines",
        min_count: int | None = None,
        max_words: int | None = None,
        phrases: bool = False,
        phrase_threshold: float = PHRASE_THRESHOLD,
        phrase_rounds: int = 1,
        threads: int | None = None,
        progress: bool = False,
    ) -> "Corpus":
        """Read files, folders and globs, or open a prepared corpus; `-` is standard input. See docs/corpora.md."""
        limits = Limits().unless_given(min_count, max_words)
        learn, files = _phrase_learner(phrases, phrase_threshold, phrase_rounds), find_files(paths)
        if folder := prepared.among(files):
            text, kept = prepared.load(folder, documents)
            limits = text.limits.unless_given(min_count, max_words)
            wanted = text.tokenizer.unless_given(tokenizer, lowercase, dictionary, encoding)
            if wanted != replace(text.tokenizer, phrases=()):
                text = prepared.split_again(folder, kept, wanted, limits, threads, progress)
            elif limits != text.limits:
                text = replace(text, limits=limits).rechosen()
            return Corpus(text if text.tokenizer.phrases else learn(text), kept)
        reader = Reader(tokenizer, lowercase, dictionary, encoding, documents, limits, threads)
        if column is not None and not isinstance(column, str):
            raise InvalidValueError(f"{option('column')} is the name of a column, not {brief(column)}.")
        for table in filter(is_table, files if column is None else []):
            next(read_column(table, None, encoding), None)  # refuses, with the list of its columns
        written = WrittenText(encoding, column, documents)
        with closing(reader), progress_bar("Reading", None, progress) as reader.report:
            for path in files:
                if column is None:
                    reader.add_file(written.blocks(path))
                else:
                    reader.add_items(written.rows(path))
            text = reader.finish(name_of(files[0]) if len(files) == 1 else f"the {len(files):,} files")
        return Corpus(learn(text), written)

    @staticmethod
    def from_texts(
        texts: Iterable[Text],
        *,
        tokenizer: TokenizerName | None = None,
        lowercase: bool | None = None,
        dictionary: PathLike | Iterable[str] | None = None,
        min_count: int | None = None,
        max_words: int | None = None,
        phrases: bool = False,
        phrase_threshold: float = PHRASE_THRESHOLD,
        phrase_rounds: int = 1,
        threads: int | None = None,
        progress: bool = False,
    ) -> "Corpus":
        """Read any iterable once. Each item is a document: a string, or a list of tokens."""
        limits = Limits().unless_given(min_count, max_words)
        reader = Reader(tokenizer, lowercase, dictionary, None, "blank-lines", limits, threads)
        learn = _phrase_learner(phrases, phrase_threshold, phrase_rounds)
        written = WrittenText(None, None, "blank-lines")
        with closing(reader), progress_bar("Reading", None, progress) as reader.report:
            reader.add_items(written.items(as_texts(texts)))
            text = reader.finish("the texts")
        return Corpus(learn(text), written)

    def save(self, path: PathLike, *, text: bool = True, overwrite: bool = False) -> None:
        """Save as a prepared corpus, which `read` maps at once. Only GPT and BERT need the `text` as it was written."""
        folder = as_path(path)
        check_output(folder, overwrite, store.folder_kind(store.CORPUS))
        kept = KeptText.of(self._lines()) if check_flag("text", text) and self._written else None
        prepared.save(folder, self._text, kept, overwrite)

    @property
    def words(self) -> list[str]:
        """The vocabulary, most frequent first."""
        return self._text.words

    @property
    def counts(self) -> Int64s:
        """How often each of `words` occurs."""
        return self._text.counts

    @property
    def tokens(self) -> int:
        """The number of tokens read, rare ones included."""
        return len(self._text.ids)

    @property
    def lines(self) -> int:
        return len(self._text.line_starts) - 1

    @property
    def documents(self) -> int:
        return len(self._text.document_starts) - 1

    def info(self) -> dict[str, Any]:
        """Its sizes, and how it was read, as JSON's types."""
        if isinstance(self._written, KeptText):
            verify(self._written.data)
        sizes = {"tokens": self.tokens, "words": len(self.words), "lines": self.lines, "documents": self.documents}
        return sizes | asdict(self._text.limits) | {"tokenizer": self._text.tokenizer.info()}

    def _lines(self) -> Iterator[tuple[int, str]]:
        if self._written is None:
            raise prepared.lacks_text("A model of word pieces")
        return self._written.lines()

    def __repr__(self) -> str:
        return f"<Corpus: {self.tokens:,} tokens, {len(self.words):,} words, {self.documents:,} documents>"


def as_corpus(source: Any, progress: bool, **options: Any) -> Corpus:
    """One string is a path. An iterable holds paths if its first item names a file, and otherwise texts."""
    if isinstance(source, Corpus):
        return source
    if isinstance(source, str | os.PathLike):
        return Corpus.read(source, progress=progress, **options)
    items: Any = iter(as_texts(source))
    head = list(islice(items, 1))
    read: Any = Corpus.read if head and names_files(head[0]) else Corpus.from_texts
    return read(chain(head, items), progress=progress, **options)


def _phrase_learner(wanted: bool, threshold: float, rounds: int) -> Callable[[IndexedText], IndexedText]:
    """The settings are checked now, before the text is read."""
    if not isinstance(wanted, bool):
        cure = f"To keep given terms whole, use {option('dictionary')}."
        raise InvalidValueError(f"{option('phrases')} is True or False, not {brief(wanted)}. {cure}")
    threshold = check_number("phrase_threshold", threshold, most=1)
    rounds = check_integer("phrase_rounds", rounds, most=MOST_PHRASE_ROUNDS)
    if not wanted:
        if (threshold, rounds) != (PHRASE_THRESHOLD, 1):
            raise InvalidValueError(f"The threshold and rounds of phrases need {option('phrases')} to be set too.")
        return lambda text: text

    from firth.text.phrases import learn_phrases  # loads Numba

    return lambda text: learn_phrases(text, threshold, rounds)
