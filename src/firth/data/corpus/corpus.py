"""The `Corpus` that users see, and the ways to make one."""

import os
from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import chain, islice
from typing import Any

from firth.base.arrays import Int64s
from firth.base.errors import InvalidValueError, check_flag, option
from firth.base.files import PathLike, as_path
from firth.base.options import PHRASE_THRESHOLD, Documents, InputFormat, TokenizerName
from firth.data.corpus import prepared
from firth.data.corpus.adoption import adopted
from firth.data.corpus.events import sequences_of
from firth.data.corpus.indexed import IndexedText
from firth.data.corpus.inputs import Input, described, is_table, open_files, open_frame
from firth.data.corpus.reader import open_reader
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.corpus.written import KeptText, NumberedLines, WrittenText, lacks_text
from firth.data.records import is_frame
from firth.data.sources import Sources, find_files, names_files
from firth.data.text.stop_words import StopWords
from firth.data.text.vocabulary import Frame, Text, as_texts
from firth.formats import store
from firth.formats.saving.checksums import verify
from firth.formats.saving.outputs import check_output
from firth.formats.saving.pickling import Copyable
from firth.formats.stored import Kind


class Corpus(Copyable):
    """Text as word ids, ready for any method. Make one with `read` or `from_texts`."""

    def __init__(
        self, text: IndexedText, written: WrittenText | KeptText | None = None, options: ReadingOptions | None = None
    ) -> None:
        """For firth's own use."""
        if not isinstance(text, IndexedText):
            raise InvalidValueError("Make a corpus with Corpus.read(paths) or Corpus.from_texts(texts).")
        self.indexed = text
        self._written = written
        options = options or ReadingOptions()
        # A list of terms may have been an iterator, and the tokenizer has those terms anyway.
        self._options = options if options.has_dictionary_file else replace(options, dictionary=None)

    @staticmethod
    def read(
        paths: Sources | Frame,
        *,
        tokenizer: TokenizerName | None = None,
        lowercase: bool | None = None,
        dictionary: PathLike | Iterable[str] | None = None,
        stop_words: StopWords | None = None,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        column: str | None = None,
        group_by: str | None = None,
        order_by: str | None = None,
        documents: Documents = "blank-lines",
        min_count: int | None = None,
        max_words: int | None = None,
        phrases: bool = False,
        phrase_threshold: float = PHRASE_THRESHOLD,
        phrase_rounds: int = 1,
        threads: int | None = None,
        progress: bool = False,
    ) -> "Corpus":
        """Read text files or tables, or open a prepared corpus.

        Args:
            paths: Files, folders and globs, or one prepared corpus. `-` is standard input. Or a pandas or Polars
                frame, or a Hugging Face data set.
            tokenizer: `words` (the default), `whitespace` or `characters`.
            lowercase: Whether to lower the case. By default that is done for all tokenizers but `whitespace`.
            dictionary: Terms to keep whole, as a list or as a file with one on each line.
            stop_words: Words that get no vector, as a list or as a file. A model remembers them.
            encoding: The encoding of the files, the dictionary and the stop words. By default UTF-8.
            input_format: The kind of the files, such as `text`, `csv` or `jsonl`. By default their extension or their
                signature tells.
            column: The column of a table that holds the text, or the id of each event.
            group_by: For a log with a row for each event, the column whose rows make one sequence, such as the user.
            order_by: The column of numbers or times that orders each sequence. By default the order of the rows.
            documents: What ends a document: `blank-lines`, `lines` or `files`.
            min_count: Rarer words get no vector. By default 5.
            max_words: Keep only so many of the most frequent words.
            phrases: Whether to join collocations into one token, such as `new_york`.
            phrase_threshold: The normalised pointwise mutual information that a phrase must exceed.
            phrase_rounds: How often pairs are joined, from 1 to 5. Each round allows longer phrases.
            threads: The most threads or processes that split the text. By default one for each core.
            progress: Whether to show a progress bar on a terminal.

        Returns:
            A corpus, which any number of models may be trained on.

        Raises:
            FirthError: If a file is missing or is not text in that encoding, a column is missing, no word is frequent
                enough, or an option does not apply.
        """
        options = ReadingOptions(
            tokenizer=tokenizer,
            lowercase=lowercase,
            dictionary=dictionary,
            stop_words=stop_words,
            encoding=encoding,
            input_format=input_format,
            column=column,
            group_by=group_by,
            order_by=order_by,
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
        stop_words: StopWords | None = None,
        min_count: int | None = None,
        max_words: int | None = None,
        phrases: bool = False,
        phrase_threshold: float = PHRASE_THRESHOLD,
        phrase_rounds: int = 1,
        threads: int | None = None,
        progress: bool = False,
    ) -> "Corpus":
        """Read texts from any iterable, in one pass.

        Args:
            texts: The documents. Each is a string, or a list of tokens or item ids that are taken as they are.
            tokenizer: `words` (the default), `whitespace` or `characters`.
            lowercase: Whether to lower the case. By default that is done except for `whitespace` and lists of tokens.
            dictionary: Terms to keep whole, as a list or as a UTF-8 file with one on each line.
            stop_words: Words that get no vector, as a list or as a UTF-8 file. A model remembers them.
            min_count: Rarer words get no vector. By default 5.
            max_words: Keep only so many of the most frequent words.
            phrases: Whether to join collocations into one token, such as `new_york`.
            phrase_threshold: The normalised pointwise mutual information that a phrase must exceed.
            phrase_rounds: How often pairs are joined, from 1 to 5. Each round allows longer phrases.
            threads: The most threads or processes that split the text. By default one for each core.
            progress: Whether to show a progress bar on a terminal.

        Returns:
            A corpus, which any number of models may be trained on.

        Raises:
            FirthError: If a text is neither a string nor a list of tokens, no word is frequent enough, or an option
                does not apply.
        """
        options = ReadingOptions(
            tokenizer=tokenizer,
            lowercase=lowercase,
            dictionary=dictionary,
            stop_words=stop_words,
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
        """Save as a prepared corpus, which `read` opens at once.

        Args:
            path: The folder to write.
            text: Whether to keep the text as it was written. GPT and BERT need it, and so does another tokenizer.
            overwrite: Whether to replace a prepared corpus that is there.

        Raises:
            FirthError: If the folder is there and `overwrite` is not set, holds something that firth did not write, or
                cannot be written.
        """
        folder = as_path(path)
        check_output(folder, overwrite, store.folder_kind(Kind.CORPUS))
        keeps_text = check_flag("text", text) and self._written is not None
        kept = KeptText.of(self.written_lines()) if keeps_text else None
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
        """The number of tokens read, rare ones and stop words included."""
        return len(self.indexed.ids)

    @property
    def lines(self) -> int:
        """The number of lines that hold a token."""
        return len(self.indexed.line_starts) - 1

    @property
    def documents(self) -> int:
        """The number of documents that hold a token."""
        return len(self.indexed.document_starts) - 1

    def info(self) -> dict[str, Any]:
        """Its sizes, and how it was read, as JSON's types.

        Returns:
            A dictionary that `json.dumps` takes.
        """
        if isinstance(self._written, KeptText):
            verify(self._written.data)
        return {
            "tokens": self.tokens,
            "words": len(self.words),
            "lines": self.lines,
            "documents": self.documents,
            **asdict(self.indexed.limits),
            "tokenizer": self.indexed.tokenizer.info(),
        }

    def written_lines(self) -> NumberedLines:
        """For firth's own use: each line that is not blank, as it was written, after the number of its document."""
        if self._written is None:
            raise lacks_text("A model of word pieces")
        return self._written.lines()

    def indexed_by_default_at(self, min_count: int) -> IndexedText:
        """For firth's own use: the text with a method's own `min_count`, unless it was read with one."""
        text = self.indexed
        if self._options.min_count is not None or text.limits.min_count == min_count:
            return text
        return replace(text, limits=replace(text.limits, min_count=min_count)).rechosen()

    def under_rules_of(self, wanted: ReadingOptions) -> "Corpus":
        """For firth's own use: this corpus, split again if a model or a checkpoint has older rules than it has."""
        text = self.indexed
        is_dictionary_newer = self._options.has_dictionary_file and self._options.run_rules > wanted.run_rules
        are_words_newer = text.tokenizer.name == "words" and text.tokenizer.rules > wanted.rules
        if self._written is None or not (is_dictionary_newer or are_words_newer):
            return self
        options = replace(self._options, model_rules=wanted.model_rules, run_rules=wanted.run_rules)
        options = replace(options, **asdict(text.limits))
        tokenizer = replace(options.new_tokenizer(text.tokenizer), matching=text.tokenizer.matching)
        again = prepared.split_again("the corpus", KeptText.of(self.written_lines()), tokenizer, options)
        if text.tokenizer.phrases and not options.phrases:
            again = adopted(again, replace(again.tokenizer, phrases=text.tokenizer.phrases)).rechosen()
        return Corpus(options.with_learnt_phrases(again), self._written, options)

    def __repr__(self) -> str:
        return f"<Corpus: {self.tokens:,} tokens, {len(self.words):,} words, {self.documents:,} documents>"


def as_corpus(source: Any, progress: bool, **given: Any) -> Corpus:
    return read_source(source, ReadingOptions(progress=progress, **given))


def read_source(source: Any, options: ReadingOptions) -> Corpus:
    """One string is a path. An iterable holds paths if its first item names a file, and otherwise texts."""
    if isinstance(source, Corpus):
        return source.under_rules_of(options)
    if isinstance(source, str | os.PathLike) or options.describes_files:
        return read_files(source, options)
    items: Any = iter(as_texts(source))
    head = list(islice(items, 1))
    items = chain(head, items)
    if head and names_files(head[0]):
        return read_files(items, options)
    return read_texts(items, options)


def read_files(paths: Sources | Frame, options: ReadingOptions) -> Corpus:
    if is_frame(paths):
        return _read_inputs([open_frame(paths, options)], options)
    files = find_files(paths)
    folder = prepared.folder_among(files)
    if folder is None:
        return _read_inputs(open_files(files, options), options)
    if options.group_by is not None:
        raise InvalidValueError(f"{folder} is {store.described(folder)}, not a log. Leave out {option('group_by')}.")
    text, kept = prepared.load(folder, options)
    return Corpus(options.with_learnt_phrases(text), kept, options).under_rules_of(options)


def _read_inputs(sources: list[Input], options: ReadingOptions) -> Corpus:
    if options.group_by is not None:
        return read_texts(sequences_of(sources, options), options, described(sources))
    written = WrittenText(options.column, options.documents)
    with open_reader(options, options.new_tokenizer()) as reader:
        for source in sources:
            if is_table(source):
                reader.add_items(written.rows(source))
            else:
                reader.add_file(written.blocks(source))
        text = reader.finish(described(sources))
    return Corpus(options.with_learnt_phrases(text), written, options)


def read_texts(texts: Iterable[Text], options: ReadingOptions, name: str = "the texts") -> Corpus:
    written = WrittenText(column=None, documents="blank-lines")
    with open_reader(options, options.new_tokenizer()) as reader:
        reader.add_items(written.items(as_texts(texts)))
        text = reader.finish(name)
    return Corpus(options.with_learnt_phrases(text), written, options)
