"""From files, a table or Python's own values to documents, each with an id of its own."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby, repeat
from numbers import Integral, Real
from pathlib import Path
from typing import Any, get_args

from firth.base.errors import InvalidValueError, MissingFileError, brief, check_choice, option, warn
from firth.base.files import as_path, is_standard_input, listed
from firth.base.options import Documents, InputFormat
from firth.data import beir
from firth.data.records import InputFile, Table, is_frame, open_table, open_texts
from firth.data.records.table import RowTable, places_of
from firth.data.sources import find_files, names_files
from firth.data.text.vocabulary import as_string, as_texts
from firth.formats import store
from firth.methods.applicability import Purpose, refuse_unused
from firth.search.documents import Document

# The columns that are taken without being named, the likeliest first.
USUAL_COLUMNS = {
    "column": ("text", "body", "content", "contents", "document", "passage", "abstract", "正文", "内容", "文本"),
    "id_column": ("_id", "id", "doc_id", "docid", "编号"),
    "title_column": ("title", "标题"),
}
FEWEST_PARAGRAPHS = 3
MOST_LINES_IN_PARAGRAPH = 50  # on average

_LINE_OF_ID = re.compile(r":\d+$")
_OF_FILES = Purpose("files")
_OF_TABLES = Purpose("tables")
_PURPOSES = {
    **dict.fromkeys(USUAL_COLUMNS, _OF_TABLES),
    "documents": Purpose("files of plain text"),
    "encoding": _OF_FILES,
    "input_format": _OF_FILES,
}


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    column: str | None = None
    id_column: str | None = None
    title_column: str | None = None
    documents: Documents | None = None
    encoding: str | None = None
    input_format: InputFormat | None = None

    def __post_init__(self) -> None:
        for keyword in USUAL_COLUMNS:
            name = getattr(self, keyword)
            if not isinstance(name, str | None):
                raise InvalidValueError(f"{option(keyword)} is the name of a column, not {brief(name)}.")
        if self.documents is not None:
            check_choice("documents", self.documents, get_args(Documents))

    def refuse_all_but(self, taken: Iterable[str], subject: str) -> None:
        refuse_unused(vars(self), set(taken), subject, _PURPOSES)


@dataclass(kw_only=True)
class DocumentReader:
    """Reads once. A collection keeps `habits` and `next_number`, so that what is added later is read alike."""

    options: SourceOptions = field(default_factory=SourceOptions)
    habits: dict[str, str] = field(default_factory=dict)  # the columns and `documents` that were first used
    next_number: int = 0  # the id of the next document that has none
    present: Collection[str] = ()  # ids that a number must not take
    may_replace: bool = False  # whether a document may have one of those
    _seen: set[str] = field(default_factory=set)
    _spellings: dict[str, str] = field(default_factory=dict)  # of paths, as the ids have them
    _by_real_path: dict[str, dict[str, str]] = field(default_factory=dict)  # the present spellings, for each file name
    _earlier_habits: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        self._earlier_habits = self.habits
        self.habits = dict(self.habits)

    def read(self, source: Any) -> Iterator[Document]:
        yield from self._documents(source)
        self._seen.clear()  # of a million ids, it is worth the memory

    def _documents(self, source: Any) -> Iterator[Document]:
        if is_frame(source):
            return self._of_frame(open_table(source))
        if isinstance(source, str | os.PathLike):
            return self._of_files([source])
        if isinstance(source, Mapping):
            _refuse_record(source)
            return self._of_texts(as_texts(source.values()), ids=source.keys())
        items: list[Any] = list(as_texts(source))
        if items and all(isinstance(item, Mapping) for item in items):
            return self._of_frame(_table_of_records(items))
        if items and (self.options.encoding or self.options.input_format or _are_paths(items)):
            return self._of_files(items)
        return self._of_texts(items, ids=None)

    def _of_texts(self, texts: Iterable[Any], ids: Iterable[object] | None) -> Iterator[Document]:
        self.options.refuse_all_but((), "texts")
        given_ids = repeat(None) if ids is None else iter(ids)
        for text, given in zip(texts, given_ids, strict=False):
            document_id = self._numbered() if ids is None else as_id(given)
            self._claim(document_id)
            yield Document(document_id, "", _as_text(text))

    def _of_frame(self, table: Table) -> Iterator[Document]:
        self.options.refuse_all_but(USUAL_COLUMNS, "a table in memory")
        return self._of_table(table, path=None)

    def _of_files(self, named: list[Any]) -> Iterator[Document]:
        options = self.options
        paths = _files_named(named)
        any_column = options.column or options.id_column or options.title_column or None
        files = [open_texts(path, options.input_format, options.encoding, any_column) for path in paths]
        are_plain = [file.format == "text" for file in files]
        if not any(are_plain):
            options.refuse_all_but(_PURPOSES.keys() - {"documents"}, "a table, whose rows are the documents")
        is_one_file = len(named) == 1 and paths == [as_path(named[0])]
        for file in files:
            path = None if is_standard_input(file.path) else Path(file.name).as_posix()
            if file.format == "text":
                yield from self._of_plain_text(file, path, is_one_file)
            else:
                yield from self._of_table(self._opened(file), path)

    def _of_plain_text(self, file: InputFile, path: str | None, is_one_file: bool) -> Iterator[Document]:
        lines = list(file.lines())
        rule = self.options.documents or self._earlier_habits.get("documents")
        rule = rule or (_likely_rule(lines) if is_one_file else "files")
        self.habits.setdefault("documents", rule)
        for number, text in _cut(lines, rule):
            document_id = self._id_by_place(path, number)
            try:
                self._claim(document_id)
            except InvalidValueError as error:
                raise file.fault(number, str(error)) from None
            yield Document(document_id, "", text)

    def _opened(self, file: InputFile) -> Table:
        """A header that stands below a title is found by the name of the texts' column."""
        wanted = self.options.column or self._earlier_habits.get("column")
        if wanted is None and file.can_be_read_again:
            tables = (open_table(file, [name]) for name in USUAL_COLUMNS["column"])
            found = (table for table in tables if self._column(table, "column"))
            return next(found, None) or open_table(file)
        return open_table(file, [wanted, self.options.id_column or self._earlier_habits.get("id_column") or None])

    def _of_table(self, table: Table, path: str | None) -> Iterator[Document]:
        columns = {keyword: self._column(table, keyword) for keyword in USUAL_COLUMNS}
        text_column = columns["column"] = table.column_of_texts(columns["column"])
        if self.options.title_column is None and places_of(columns["title_column"] or "", [text_column]):
            columns["title_column"] = None  # the titles are the texts
        for keyword, name in columns.items():
            if name or getattr(self.options, keyword) == "":
                self.habits.setdefault(keyword, name or "")
        used = {keyword: name for keyword, name in columns.items() if name}
        title_key = self.habits.get("title_column", USUAL_COLUMNS["title_column"][0])
        lacks_titles = "title_column" not in used and not places_of(title_key, table.names)
        if self.options.title_column is None and title_key and lacks_titles and table.admit(title_key):
            used["title_column"] = title_key  # JSON's first records may leave it out
        textless = []
        for numbers, cells in table.batches(list(used.values()), list(used)):
            by_keyword = dict(zip(used, cells, strict=True))
            nothing = [None] * len(numbers)
            texts = table.texts(used["column"], numbers, by_keyword["column"])
            titles = table.texts(used.get("title_column", ""), numbers, by_keyword.get("title_column", nothing))
            rows = zip(numbers, by_keyword.get("id_column", nothing), titles, texts, strict=True)
            for number, cell, title, text in rows:
                if not (title or text) and _is_missing(cell) and (path or "id_column" in used):
                    continue  # an empty row
                try:
                    document_id = as_id(cell) if "id_column" in used else self._id_by_place(path, number)
                    self._claim(document_id)
                except InvalidValueError as error:
                    raise table.fault(number, str(error)) from None
                if not (title or text):
                    textless.append(number)
                yield Document(document_id, as_string(title).strip(), as_string(text))
        if textless:
            cause = f"{len(textless):,} document(s) have no text under {brief(text_column)}, so no search finds them"
            warn(f"{cause}. First: {table.place(textless[0])}.")

    def _column(self, table: Table, keyword: str) -> str | None:
        """The one that was named, or else the collection's own, or else a usual one. The empty name stands for none."""
        named = getattr(self.options, keyword)
        if named is not None:
            return named or None
        habit = self._earlier_habits.get(keyword)
        if habit == "":
            return None
        likely = chain([habit] if habit else [], USUAL_COLUMNS[keyword])
        found = next((name for name in likely if places_of(name, table.names)), None)
        if found is None and habit and keyword == "id_column":
            raise table.lacks(habit, keyword)  # or the user's ids would be lost in silence
        return found

    def _id_by_place(self, path: str | None, line: int | None) -> str:
        if path is None:
            return self._numbered()
        if path not in self._spellings:
            self._spellings[path] = self._as_spelled_before(path)
        spelling = self._spellings[path]
        return as_id(spelling if line is None else f"{spelling}:{line}")

    def _as_spelled_before(self, path: str) -> str:
        """Ids begin with the path, so another spelling of it would add the same documents again."""
        name = os.path.basename(path)
        namesakes = self._present_paths.get(name, set())
        if path in namesakes:
            return path
        if name not in self._by_real_path:  # once for each name: thousands of folders may have an index.md
            self._by_real_path[name] = {os.path.realpath(other): other for other in sorted(namesakes)}
        return self._by_real_path[name].get(os.path.realpath(path), path)

    @cached_property
    def _present_paths(self) -> dict[str, set[str]]:
        """The paths that the present ids may have been made from, by the files' names."""
        paths = defaultdict(set)
        for path in {_LINE_OF_ID.sub("", document_id) for document_id in self.present}:
            paths[os.path.basename(path)].add(path)
        return paths

    def _numbered(self) -> str:
        while str(self.next_number) in self.present or str(self.next_number) in self._seen:
            self.next_number += 1
        self.next_number += 1
        return str(self.next_number - 1)

    def _claim(self, document_id: str) -> None:
        if document_id in self._seen:
            cure = f"Give each its own, or set {option('id_column')} to another column, or to '' for none."
            raise InvalidValueError(f"The id {brief(document_id)} belongs to an earlier document too. {cure}")
        if document_id in self.present and not self.may_replace:
            cure = f"Give the new document another, or set {option('replace')}."
            raise InvalidValueError(f"The collection has the id {brief(document_id)} already. {cure}")
        self._seen.add(document_id)


def as_id(value: object) -> str:
    """An integer is the same id as its digits, and so is the float that a table with gaps makes of it."""
    if _is_missing(value):
        raise InvalidValueError(f"A document has no id. Give it one, or set {option('id_column')} to '' for none.")
    if isinstance(value, str):
        return value.strip().encode(errors="backslashreplace").decode()
    if isinstance(value, Integral) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    if isinstance(value, Iterable):
        raise InvalidValueError(f"An id is a string or a number, not {brief(value)}.")
    return str(value)


def _as_text(item: object) -> str:
    """A list is not taken for tokens, since it is far likelier a column, or a row with its id."""
    if item is None:
        return ""
    if not isinstance(item, str):
        cure = "Give a list of texts, a mapping from ids to texts, a list of records or a frame."
        raise InvalidValueError(f"A document is one string, not {brief(item)}. {cure}")
    return item


def _refuse_record(mapping: Mapping[Any, Any]) -> None:
    """The names of its columns would become ids."""
    found = {keyword: [name for name in names if name in mapping] for keyword, names in USUAL_COLUMNS.items()}
    if found["column"] and (found["id_column"] or found["title_column"]):
        keys = listed(chain.from_iterable(found.values()))
        raise InvalidValueError(
            f"A mapping goes from ids to texts, but its keys {keys} look like columns. "
            "Give a list of records, such as [{'id': ..., 'text': ...}], or a frame."
        )


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, Real) and value != value)


def _are_paths(items: list[Any]) -> bool:
    return any(isinstance(item, os.PathLike) for item in items) or all(map(names_files, items))


def _files_named(named: list[Any]) -> list[Path]:
    """Of a BEIR folder, only the corpus."""
    try:
        paths = find_files([beir.corpus_file(as_path(name)) if beir.is_beir_folder(name) else name for name in named])
    except MissingFileError as error:
        raise MissingFileError(str(error).replace("use Corpus.from_texts", "give a list")) from None
    for path in paths:
        if store.recognizes(path):
            raise InvalidValueError(f"{path} is {store.described(path)}. Name the files of the documents instead.")
    return paths


def _table_of_records(records: list[Mapping[Any, Any]]) -> Table:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    rows = ((number, [record.get(key) for key in keys]) for number, record in enumerate(records, start=1))
    return RowTable("The list", list(map(str, keys)), "record", rows)


def _likely_rule(lines: list[str]) -> Documents:
    """A stray blank line makes no paragraphs."""
    lengths = [len(list(run)) for is_filled, run in groupby(map(str.strip, lines), bool) if is_filled]
    has_paragraphs = len(lengths) >= FEWEST_PARAGRAPHS and sum(lengths) <= MOST_LINES_IN_PARAGRAPH * len(lengths)
    return "blank-lines" if has_paragraphs else "lines"


def _cut(lines: list[str], rule: str) -> Iterator[tuple[int | None, str]]:
    """Each document after the number of its first line."""
    numbered = enumerate(lines, start=1)
    if rule == "files":
        yield None, "\n".join(lines)
    elif rule == "lines":
        yield from ((number, line) for number, line in numbered if line.strip())
    else:
        for is_filled, run in groupby(numbered, lambda line: bool(line[1].strip())):
            numbers, paragraph = zip(*run, strict=True)
            if is_filled:
                yield numbers[0], "\n".join(paragraph)
