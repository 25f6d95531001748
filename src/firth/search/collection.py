"""The `Collection` that users see."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace as with_fields
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from firth.base.arrays import Flags
from firth.base.errors import (
    InvalidValueError,
    OutputExistsError,
    UnknownDocumentError,
    brief,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    option,
)
from firth.base.files import PathLike, as_path, write_errors
from firth.base.options import (
    OVERLAP,
    PASSAGE_WORDS,
    RECALL,
    SEED,
    ComputePrecision,
    Documents,
    InputFormat,
    SearchMode,
    TokenizerName,
)
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Word, as_texts
from firth.formats import store
from firth.formats.saving.drafts import sole_writer
from firth.formats.saving.outputs import real_path
from firth.formats.stored import Stored
from firth.methods.static import StaticMethod
from firth.models.encoder import Encoder
from firth.models.loaders import LoadOptions
from firth.models.searchable import Searchable
from firth.models.task_model import TaskModel
from firth.models.vectors.index import LEAST_WORDS
from firth.runtime.progress import progress_bar
from firth.runtime.run import Run
from firth.runtime.threads import limited_threads
from firth.search.contents import Contents
from firth.search.documents import DocumentTable
from firth.search.ragged import Ragged
from firth.search.ranking import RankedDocument
from firth.search.reading import DocumentReader, SourceOptions, as_id

FEWEST_PASSAGE_WORDS = 10
LEAST_OVERLAP = 0.1


class Hit(NamedTuple):
    """A document that a search has found."""

    id: str
    """The document's id."""
    score: float
    """BM25's score, the cosine, or a blend of both that is 1 at most. It compares within one search only."""
    text: str
    """The passage that matched best, under the document's title. A short document is one passage."""


class Collection(Searchable):
    """Documents with their ids, to be searched. Make one with `Collection.build`, or open one with `firth.load`.

    `len(collection)` counts the documents, going through it gives their ids, and `collection[id]` is one's text.
    Many threads may use it at once. A search sees it as it was before an `add` or a `remove`, or as it is after.
    """

    contents: Contents
    """For firth's own use. A change puts new contents in its place, so each method reads it only once."""

    def __init__(self, contents: Contents, saves: Mapping[Path, str | None] | None = None) -> None:
        """For firth's own use."""
        if not isinstance(contents, Contents):
            raise InvalidValueError("Make a collection with Collection.build(documents), or open one with firth.load.")
        self.contents = contents
        self._changing = threading.Lock()
        self._saves = dict(saves or {})  # by folder, the name of the save that it was loaded from or has last written

    @staticmethod
    def build(
        source: Any,
        *,
        model: Encoder | TaskModel | Searchable | StaticMethod | PathLike | None = None,
        column: str | None = None,
        id_column: str | None = None,
        title_column: str | None = None,
        documents: Documents | None = None,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        passage_words: int = PASSAGE_WORDS,
        tokenizer: TokenizerName = "words",
        dictionary: PathLike | Iterable[str] | None = None,
        threads: int | None = None,
        seed: int = SEED,
        device: str | None = None,
        precision: ComputePrecision | None = None,
        progress: bool = False,
    ) -> "Collection":
        """Read documents, and make them searchable by their words and by their vectors.

        Args:
            source: Files, folders and globs; a frame or a data set; a list of records or of texts; or a mapping from
                ids to texts. One string is a path, and so is each of a list of strings that all name files.
            model: What gives the vectors: a model, or its path or id; or a static method, which is trained on the
                documents. By default that is `firth.Contrastive()`.
            column: The column of a table that holds the text. By default one with a usual name, such as `text`.
            id_column: The column with the ids, by default `_id` or `id`; "" for none. A document without an id is known
                by its file and line, or else by its number, from 0.
            title_column: The column with a title to put before the text, by default `title`; "" for none.
            documents: What ends a document in plain text: `files`, `blank-lines` or `lines`. By default each of
                several files is one, and a single file is cut into its paragraphs, or if it has none into its lines.
            encoding: The encoding of the files and the dictionary. By default UTF-8.
            input_format: The kind of the files, such as `text` or `csv`, if their names do not tell it.
            passage_words: A longer document is cut into passages of about so many words at most.
            tokenizer: `words`, `whitespace` or `characters`, for BM25, for copies and for a model that is trained.
            dictionary: Terms to keep whole, as a list or as a file with one on each line.
            threads: How many threads to use. By default, every core that firth may use.
            seed: The random seed for a model that is trained.
            device: Where a network that is not loaded yet runs: `cpu`, `cuda` or `mps`.
            precision: That network's arithmetic, as for `firth.load`.
            progress: Show progress on a terminal.

        Returns:
            The collection. Nothing is saved until you call its `save`.

        Raises:
            FirthError: If a file cannot be read, an id is missing or stands twice, or no document has a word.
        """
        from firth.search.building import model_maker, read_wording  # a search need not wait for the trainers

        options = SourceOptions(
            column=column,
            id_column=id_column,
            title_column=title_column,
            documents=documents,
            encoding=encoding,
            input_format=input_format,
        )
        passage_words = check_integer("passage_words", passage_words, least=FEWEST_PASSAGE_WORDS)
        splitter = Tokenizer.create(tokenizer, dictionary=dictionary, encoding=encoding)
        run = Run.checked(threads=threads, seed=seed, device=device, precision=precision, progress=progress)
        make_model = model_maker(model, run)
        reader = DocumentReader(options=options)
        with limited_threads(threads):
            wording = read_wording(source, reader, tokenizer=splitter, passage_words=passage_words, progress=progress)
            contents = Contents.of(wording, make_model(wording), progress)
            return Collection(contents.indexed_if_large(progress))

    @property
    def model(self) -> Encoder:
        """The model that gives the vectors."""
        return self.contents.model

    def search(self, query: str, k: int = 10, *, mode: SearchMode = "hybrid", exact: bool = False) -> list[Hit]:
        """The best documents for a query, the best first.

        Args:
            query: Any text.
            k: How many documents to return, at most. A query that has no word in common with the documents or the
                model finds none.
            mode: `words` ranks by BM25, `vectors` by cosine, and `hybrid` by both.
            exact: Compare with all vectors, even if there is an approximate index.

        Returns:
            Up to `k` hits, one for each document.

        Raises:
            FirthError: If the query is not a text, or `k` or `mode` is not valid.
        """
        (hits,) = self.search_batch([query], k, mode=mode, exact=exact)
        return hits

    def search_batch(
        self, queries: Iterable[str], k: int = 10, *, mode: SearchMode = "hybrid", exact: bool = False
    ) -> list[list[Hit]]:
        """`search` for many queries, which the model embeds together.

        Args:
            queries: Texts.
            k: How many documents to return for each, at most.
            mode: `words`, `vectors` or `hybrid`.
            exact: Compare with all vectors, even if there is an approximate index.

        Returns:
            A list of hits for each query, in order.

        Raises:
            FirthError: If a query is not a text, or `k` or `mode` is not valid.
        """
        k = check_integer("k", k)
        check_choice("mode", mode, get_args(SearchMode))
        exact = check_flag("exact", exact)
        texts = list(map(_checked_query, as_texts(queries)))
        contents = self.contents
        if mode == "words":
            rankings = [contents.wording.ranked(text, k) for text in texts]
        else:
            with_vectors = zip(texts, contents.query_vectors(texts), strict=True)
            rankings = [contents.ranked(text, vector, k, mode, exact) for text, vector in with_vectors]
        return [[_hit(contents.wording.documents, found) for found in ranking] for ranking in rankings]

    def duplicates(self, *, threshold: float = OVERLAP, progress: bool = False) -> list[list[str]]:
        """Groups of near-copies, as lists of ids. The largest group comes first, and in a group the oldest document.

        Each member is a near-copy of at least one other.

        Args:
            threshold: The least overlap of two copies, from 0.1 to 1: the share of their pairs of neighbouring words
                that both have. Changing a tenth of the words leaves about 0.67.
            progress: Show progress on a terminal.

        Returns:
            A list of two or more ids for each group.

        Raises:
            FirthError: If the threshold is out of range.
        """
        from firth.search.duplicates import ROUNDS, duplicate_groups  # loads firth's kernels

        if check_number("threshold", threshold, most=1) < LEAST_OVERLAP:
            raise InvalidValueError(f"{option('threshold')} must be {LEAST_OVERLAP} or more, not {threshold}.")
        contents = self.contents
        words = contents.wording.words.ids
        by_document = Ragged(words.values, words.starts[contents.wording.documents.first_passages])
        with progress_bar("Comparing", ROUNDS, progress) as report:
            groups = duplicate_groups(by_document, float(threshold), report)
        return [list(map(contents.wording.documents.ids.text, group)) for group in groups]

    def add(
        self,
        source: Any,
        *,
        replace: bool = False,
        column: str | None = None,
        id_column: str | None = None,
        title_column: str | None = None,
        documents: Documents | None = None,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> list[str]:
        """Take in more documents, all of them or none. The model is not trained again, and nothing is saved.

        Args:
            source: As for `build`.
            replace: A document takes the place of the one that has its id.
            column: The column of a table that holds the text. By default as when the collection was built.
            id_column: The column with the ids. By default as when the collection was built.
            title_column: The column with the titles. By default as when the collection was built.
            documents: What ends a document in plain text. By default as when the collection was built.
            encoding: The encoding of the files. By default UTF-8.
            input_format: The kind of the files, if their names do not tell it.
            threads: How many threads to use. By default, every core that firth may use.
            progress: Show progress on a terminal.

        Returns:
            The ids of the new documents.

        Raises:
            FirthError: As `build` does, and if an id is there already and `replace` is not set.
        """
        options = SourceOptions(
            column=column,
            id_column=id_column,
            title_column=title_column,
            documents=documents,
            encoding=encoding,
            input_format=input_format,
        )
        with self._changing, limited_threads(threads):
            old = self.contents
            reader = DocumentReader(
                options=options,
                habits=old.wording.rules.habits,
                next_number=old.wording.rules.next_number,
                present=old.wording.documents.numbers,
                may_replace=check_flag("replace", replace),
            )
            added = DocumentTable.of(reader.read(source), old.wording.rules.passage_words)
            ids = list(added.ids.texts())
            if ids:
                replaced = [new_id for new_id in ids if new_id in old.wording.documents.numbers]
                keeps = _all_but(old.wording.documents, replaced)
                rules = with_fields(old.wording.rules, habits=reader.habits, next_number=reader.next_number)
                self.contents = old.with_added(keeps, added, rules, progress).indexed_if_large(progress)
        return ids

    def remove(self, ids: Word | Iterable[Word]) -> None:
        """Delete documents, all of them or none. Nothing is saved.

        Args:
            ids: One id, or several.

        Raises:
            FirthError: If there is no document with one of the ids. It is a `KeyError` too.
        """
        unwanted = [ids] if isinstance(ids, str | bytes) or not isinstance(ids, Iterable) else list(ids)
        with self._changing:
            old = self.contents
            if unwanted:
                self.contents = old.kept(_all_but(old.wording.documents, unwanted)).indexed_if_large(progress=False)

    def index(self, *, recall: float = RECALL, progress: bool = False) -> None:
        """Make the approximate index, or make it afresh. From 100,000 passages on, `build` and `add` do that.

        Args:
            recall: The share of a passage's 10 nearest neighbours that a search by vectors should find.
            progress: Show progress on a terminal.

        Raises:
            FirthError: If there are too few passages, `recall` is out of range, or the `index` extra is not installed.
        """
        with self._changing:
            old = self.contents
            if len(old.vectors) < LEAST_WORDS:
                raise InvalidValueError(f"An index needs {LEAST_WORDS:,} passages. Fewer are searched at once anyway.")
            vectors = old.vectors.indexed(check_number("recall", recall, most=1), progress)
            self.contents = with_fields(old, vectors=vectors)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that holds everything, the model included. `firth.load` opens it.

        Args:
            path: The folder to save to.
            overwrite: Replace a collection that is there; but never a change that another writer has made to this one.

        Raises:
            FirthError: If the folder is there and `overwrite` is not set, holds something that firth did not write, or
                cannot be written. Also if another writer has changed it since this collection was loaded or saved.
        """
        folder = as_path(path)
        with self._changing, write_errors(folder), ExitStack() as locks:
            target = real_path(folder)
            if overwrite and target in self._saves and store.recognizes(target):
                locks.enter_context(sole_writer(target, waits=True))
                if store.save_name(target) != self._saves[target]:
                    raise OutputExistsError(
                        f"{folder} has changed since this collection was loaded or saved there, and that change would "
                        "be lost. Load it again and repeat yours, or save to another folder."
                    )
            self._saves[target] = store.save(folder, self.contents.stored(), overwrite)

    def info(self) -> dict[str, Any]:
        """Its sizes, how it was read, and its model's own `info`, as JSON's types.

        Returns:
            A dictionary that `json.dumps` takes.
        """
        contents = self.contents
        vectors = contents.vectors
        return {
            "kind": "collection",
            "documents": len(contents.wording.documents),
            "passages": len(vectors),
            "passage_words": contents.wording.rules.passage_words,
            "terms": len(contents.wording.bm25.terms),
            "dim": vectors.rows.dim,
            "precision": vectors.rows.precision,
            "index": vectors.index.neighbors.info() if vectors.index else None,
            "reading": {name: value for name, value in contents.wording.rules.habits.items() if value},
            "tokenizer": contents.wording.rules.tokenizer.info(),
            "model": contents.model.info(),
        }

    def __len__(self) -> int:
        return len(self.contents.wording.documents)

    def __iter__(self) -> Iterator[str]:
        return self.contents.wording.documents.ids.texts()

    def __contains__(self, document_id: object) -> bool:
        try:
            _number_of(self.contents.wording.documents, document_id)
        except UnknownDocumentError:
            return False
        return True

    def __getitem__(self, document_id: Word) -> str:
        """The document's whole text, under its title."""
        documents = self.contents.wording.documents
        return documents.whole_text(_number_of(documents, document_id))

    def __repr__(self) -> str:
        vectors = self.contents.vectors
        return f"<Collection: {len(self):,} documents, {len(vectors):,} passages, dim {vectors.rows.dim}>"

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Collection, (self.contents, self._saves)  # without the lock


def restore(folder: Path, stored: Stored, options: LoadOptions) -> Collection:
    return Collection(Contents.restore(folder, stored, options), {real_path(folder): stored.save_name})


def _hit(documents: DocumentTable, found: RankedDocument) -> Hit:
    return Hit(documents.ids.text(found.document), found.score, documents.passage_text(found.document, found.passage))


def _checked_query(query: object) -> str:
    if not isinstance(query, str):
        raise InvalidValueError(f"A query is one string, not {brief(query)}. For several, use search_batch.")
    return query.encode(errors="replace").decode()  # bytes of a command line may be no text


def _number_of(documents: DocumentTable, document_id: object) -> int:
    try:
        return documents.numbers[as_id(document_id)]
    except (KeyError, InvalidValueError):
        example = f" Its ids are like {brief(documents.ids.text(0))}." if documents else ""
        raise UnknownDocumentError(
            f"The collection has no document with the id {brief(document_id)}.{example}"
        ) from None


def _all_but(documents: DocumentTable, ids: Iterable[object]) -> Flags:
    keeps = np.ones(len(documents), bool)
    keeps[[_number_of(documents, document_id) for document_id in ids]] = False
    return keeps
