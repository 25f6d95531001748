"""A corpus: text read once into flat word ids."""

from collections.abc import Iterable

from firth.arrays import Int64s
from firth.errors import InvalidValueError, brief, option
from firth.files import PathLike, name_of, read_blocks
from firth.options import MIN_COUNT, Documents, TokenizerName
from firth.progress import progress_bar
from firth.text.reader import IndexedText, Reader
from firth.text.sources import Sources, find_files
from firth.text.tables import is_table, read_column
from firth.text.vocabulary import Text, as_texts


class Corpus:
    """Text as word ids, ready for any method. Make one with `read` or `from_texts`."""

    def __init__(self, text: IndexedText) -> None:
        if not isinstance(text, IndexedText):
            raise InvalidValueError("Make a corpus with Corpus.read(paths) or Corpus.from_texts(texts).")
        self._text = text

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
        min_count: int = MIN_COUNT,
        max_words: int | None = None,
        progress: bool = False,
    ) -> "Corpus":
        """Read files, folders and globs; `-` is standard input. See docs/corpora.md for the options."""
        reader = Reader(tokenizer, lowercase, dictionary, encoding, documents, min_count, max_words)
        files = find_files(paths)
        if column is not None and not isinstance(column, str):
            raise InvalidValueError(f"{option('column')} is the name of a column, not {brief(column)}.")
        for table in filter(is_table, files if column is None else []):
            next(read_column(table, None, encoding), None)  # refuses, with the list of its columns
        with progress_bar("Reading", None, progress) as reader.report:
            for path in files:
                if column is None:
                    reader.add_file(read_blocks(path, encoding))
                else:
                    reader.add_items(read_column(path, column, encoding))
        return Corpus(reader.finish(name_of(files[0]) if len(files) == 1 else f"the {len(files):,} files"))

    @staticmethod
    def from_texts(
        texts: Iterable[Text],
        *,
        tokenizer: TokenizerName | None = None,
        lowercase: bool | None = None,
        dictionary: PathLike | Iterable[str] | None = None,
        min_count: int = MIN_COUNT,
        max_words: int | None = None,
        progress: bool = False,
    ) -> "Corpus":
        """Read any iterable once. Each item is a document: a string, or a list of tokens."""
        reader = Reader(tokenizer, lowercase, dictionary, None, "blank-lines", min_count, max_words)
        with progress_bar("Reading", None, progress) as reader.report:
            reader.add_items(as_texts(texts))
        return Corpus(reader.finish("the texts"))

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

    def __repr__(self) -> str:
        return f"<Corpus: {self.tokens:,} tokens, {len(self.words):,} words, {self.documents:,} documents>"
