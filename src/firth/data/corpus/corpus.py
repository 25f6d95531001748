"""A corpus: text read once into flat word ids."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from firth.base.arrays import Int64s
from firth.base.errors import InvalidValueError, check_flag
from firth.base.files import PathLike, as_path, name_of
from firth.base.options import PHRASE_THRESHOLD, Documents, TokenizerName
from firth.data.corpus import prepared
from firth.data.corpus.adoption import adopted
from firth.data.corpus.indexed import IndexedText
from firth.data.corpus.prepared import KeptText
from firth.data.corpus.reader import CorpusReader
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.corpus.written import WrittenText
from firth.data.sources import Sources, find_files, names_files
from firth.data.tables import is_table, read_column
from firth.data.text.vocabulary import Text, as_texts
from firth.formats import store
from firth.formats.saving.checksums import verify
from firth.formats.saving.outputs import check_output
from firth.formats.saving.pickling import Copyable
from firth.formats.stored import Kind
from firth.runtime.progress import progress_bar


class Corpus(Copyable):
    """Text as word ids, ready for any method. Make one with `read` or `from_texts`."""

    def __init__(
        self, text: IndexedText, written: WrittenText | KeptText | None = None, options: ReadingOptions | None = None
    ) -> None:
        if not isinstance(text, IndexedText):
            raise InvalidValueError("Make a corpus with Corpus.read(paths) or Corpus.from_texts(texts).")
        self.indexed = text
        self._written = written
        options = options or ReadingOptions()
        # A list of terms may have been an iterator, and the tokenizer has those terms anyway.
        self._options = options if options.has_dictionary_file else replace(options, dictionary=None)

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
        options = ReadingOptions(
            tokenizer=tokenizer,
            lowercase=lowercase,
            dictionary=dictionary,
            encoding=encoding,
            column=column,
            documents=documents,
            min_count=min_count,
            max_words=max_words,
            phrases=phrases,
            phrase_threshold=phrase_threshold,
            phrase_rounds=phrase_rounds,
            threads=threads,
            progress=progress,
        )
        return read_files(paths, options)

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
        options = ReadingOptions(
            tokenizer=tokenizer,
            lowercase=lowercase,
            dictionary=dictionary,
            min_count=min_count,
            max_words=max_words,
            phrases=phrases,
            phrase_threshold=phrase_threshold,
            phrase_rounds=phrase_rounds,
            threads=threads,
            progress=progress,
        )
        return read_texts(texts, options)

    def save(self, path: PathLike, *, text: bool = True, overwrite: bool = False) -> None:
        """Save as a prepared corpus, which `read` maps at once. Only GPT and BERT need the `text` as it was written."""
        folder = as_path(path)
        check_output(folder, overwrite, store.folder_kind(Kind.CORPUS))
        kept = KeptText.of(self.written_lines()) if check_flag("text", text) and self._written else None
        prepared.save(folder, self.indexed, kept, overwrite)

    @property
    def words(self) -> list[str]:
        """The vocabulary, most frequent first."""
        return self.indexed.words

    @property
    def counts(self) -> Int64s:
        """How often each of `words` occurs."""
        return self.indexed.counts

    @property
    def tokens(self) -> int:
        """The number of tokens read, rare ones included."""
        return len(self.indexed.ids)

    @property
    def lines(self) -> int:
        return len(self.indexed.line_starts) - 1

    @property
    def documents(self) -> int:
        return len(self.indexed.document_starts) - 1

    def info(self) -> dict[str, Any]:
        """Its sizes, and how it was read, as JSON's types."""
        if isinstance(self._written, KeptText):
            verify(self._written.data)
        sizes = {"tokens": self.tokens, "words": len(self.words), "lines": self.lines, "documents": self.documents}
        return sizes | asdict(self.indexed.limits) | {"tokenizer": self.indexed.tokenizer.info()}

    def written_lines(self) -> Iterator[tuple[int, str]]:
        if self._written is None:
            raise prepared.lacks_text("A model of word pieces")
        return self._written.lines()

    def __repr__(self) -> str:
        return f"<Corpus: {self.tokens:,} tokens, {len(self.words):,} words, {self.documents:,} documents>"


def as_corpus(source: Any, progress: bool, **given: Any) -> Corpus:
    """One string is a path. An iterable holds paths if its first item names a file, and otherwise texts."""
    options = ReadingOptions(progress=progress, **given)
    if isinstance(source, Corpus):
        return _by_older_rules(source, options)
    if isinstance(source, str | os.PathLike):
        return read_files(source, options)
    items: Any = iter(as_texts(source))
    head = list(islice(items, 1))
    read: Any = read_files if head and names_files(head[0]) else read_texts
    return read(chain(head, items), options)


def read_files(paths: Sources, options: ReadingOptions) -> Corpus:
    files = find_files(paths)
    if folder := prepared.among(files):
        return _by_older_rules(_open_prepared(folder, options), options)
    reader = CorpusReader(options, options.new_tokenizer())
    for table in filter(is_table, files if options.column is None else []):
        next(read_column(table, None, options.encoding), None)  # refuses, with the list of its columns
    written = WrittenText(options.encoding, options.column, options.documents)
    with closing(reader), progress_bar("Reading", None, options.progress) as reader.report:
        for path in files:
            if options.column is None:
                reader.add_file(written.blocks(path))
            else:
                reader.add_items(written.rows(path))
        text = reader.finish(name_of(files[0]) if len(files) == 1 else f"the {len(files):,} files")
    return Corpus(options.with_learnt_phrases(text), written, options)


def read_texts(texts: Iterable[Text], options: ReadingOptions) -> Corpus:
    reader = CorpusReader(options, options.new_tokenizer())
    written = WrittenText(None, None, "blank-lines")
    with closing(reader), progress_bar("Reading", None, options.progress) as reader.report:
        reader.add_items(written.items(as_texts(texts)))
        text = reader.finish("the texts")
    return Corpus(options.with_learnt_phrases(text), written, options)


def _open_prepared(folder: Path, options: ReadingOptions) -> Corpus:
    text, kept = prepared.load(folder, options.documents)
    limits = options.limits(text.limits)
    tokenizer = options.new_tokenizer(text.tokenizer)
    wanted = options.with_model_terms(tokenizer)
    if wanted.choices() != replace(text.tokenizer, phrases=()).choices():
        if tokenizer.name == text.tokenizer.name:
            tokenizer = replace(tokenizer, matching=text.tokenizer.matching)
        text = prepared.split_again(str(folder), kept, tokenizer, replace(options, **asdict(limits)))
    elif limits != text.limits:
        text = replace(text, limits=limits).rechosen()
    return Corpus(options.with_learnt_phrases(text), kept, options)


def _by_older_rules(corpus: Corpus, wanted: ReadingOptions) -> Corpus:
    """A corpus that was read before it was known that a model or a checkpoint has older rules, split by those."""
    text = corpus.indexed
    own = corpus._options
    is_dictionary_newer = own.has_dictionary_file and own.run_rules > wanted.run_rules
    are_words_newer = text.tokenizer.name == "words" and text.tokenizer.rules > wanted.rules
    if not (is_dictionary_newer or are_words_newer) or corpus._written is None:
        return corpus
    options = replace(own, **asdict(text.limits), model_rules=wanted.model_rules, run_rules=wanted.run_rules)
    tokenizer = replace(options.new_tokenizer(text.tokenizer), matching=text.tokenizer.matching)
    again = prepared.split_again("the corpus", KeptText.of(corpus.written_lines()), tokenizer, options)
    if text.tokenizer.phrases and not options.phrases:
        again = adopted(again, replace(again.tokenizer, phrases=text.tokenizer.phrases)).rechosen()
    return Corpus(options.with_learnt_phrases(again), corpus._written, options)
