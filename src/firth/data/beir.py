"""A benchmark of retrieval in BEIR's layout (Thakur et al. 2021): `corpus.jsonl`, `queries.jsonl` and `qrels/`."""

import os
from dataclasses import dataclass
from pathlib import Path

from firth.base.archives import COMPRESSED
from firth.base.errors import InvalidValueError, MissingFileError, brief, option
from firth.base.files import as_path, listed
from firth.base.options import SPLIT
from firth.data.records import InputFile, open_input, open_table

QRELS = "qrels"
ID = "_id"
TEXT = "text"

_COLUMNS_OF_QRELS = ["query-id", "corpus-id", "score"]


@dataclass(frozen=True)
class JudgedQuery:
    id: str
    text: str
    grades: dict[str, int]  # by the documents' ids. Above 0 is relevant

    @property
    def relevant(self) -> list[str]:
        return [document for document, grade in self.grades.items() if grade > 0]


def is_beir_folder(source: object) -> bool:
    """Two of its three parts are enough, so that a missing one can be named."""
    if not isinstance(source, str | os.PathLike) or not os.path.isdir(os.path.expanduser(source)):
        return False
    folder = as_path(source)
    parts = [_find(folder / "corpus.jsonl"), _find(folder / "queries.jsonl"), os.path.isdir(folder / QRELS)]
    return len([part for part in parts if part]) >= 2


def corpus_file(folder: Path) -> Path:
    return _required(folder, "corpus.jsonl")


def read_queries(folder: Path, split: str = SPLIT, encoding: str | None = None) -> list[JudgedQuery]:
    """Those that `qrels/SPLIT.tsv` judges, in its order."""
    qrels = open_input(_qrels_file(folder, split), "tsv", encoding)
    grades = _read_grades(qrels)
    queries = open_input(_required(folder, "queries.jsonl"), "jsonl", encoding)
    texts = _read_texts(queries)
    missing = [query for query in grades if query not in texts]
    if missing:
        cause = f"it judges {len(missing):,} queries that {queries.name} lacks, such as {brief(missing[0])}"
        raise qrels.fault(None, f"{cause}. Add them there, or delete their lines here.")
    return [JudgedQuery(query, texts[query], grades[query]) for query in grades]


def _find(path: Path) -> Path | None:
    """It may be compressed."""
    candidates = (path.with_name(path.name + suffix) for suffix in ("", *COMPRESSED))
    return next(filter(os.path.isfile, candidates), None)


def _required(folder: Path, name: str) -> Path:
    path = _find(folder / name)
    if path is None:
        raise MissingFileError(f"{folder} has no {name}. A BEIR folder has corpus.jsonl, queries.jsonl and qrels/.")
    return path


def _qrels_file(folder: Path, split: str) -> Path:
    if not isinstance(split, str):
        raise InvalidValueError(f"{option('split')} is a name such as dev, not {brief(split)}.")
    splits = sorted({path.name.partition(".tsv")[0] for path in (folder / QRELS).glob("[!.]*.tsv*")})
    if splits and split not in splits:
        raise MissingFileError(f"{folder} has no qrels/{split}.tsv. Set {option('split')} to one of: {listed(splits)}.")
    return _required(folder, f"{QRELS}/{split}.tsv")


def _read_grades(file: InputFile) -> dict[str, dict[str, int]]:
    table = open_table(file, _COLUMNS_OF_QRELS)
    try:
        places = list(map(table.index_of, _COLUMNS_OF_QRELS))
    except InvalidValueError:
        raise table.fault(None, f"it needs a header with {listed(_COLUMNS_OF_QRELS)}. Add that line.") from None
    grades: dict[str, dict[str, int]] = {}
    for number, cells in table.rows():
        query, document, score = (cells[place].strip() for place in places)
        if not (query or document or score):
            continue
        grade = _whole_number(score)
        if not query or not document or grade is None:
            cause = f"expected a query's id, a document's id and a whole number, not {listed([query, document, score])}"
            raise table.fault(number, f"{cause}. Mend the line.")
        if grades.setdefault(query, {}).setdefault(document, grade) != grade:
            raise table.fault(number, f"{brief(document)} has another grade for {brief(query)} above. Keep one.")
    if not grades:
        raise table.fault(None, "it judges no document. Give a line for each query and relevant document.")
    return grades


def _whole_number(text: str) -> int | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def _read_texts(file: InputFile) -> dict[str, str]:
    table = open_table(file, [TEXT, ID])
    try:
        batches = table.batches([ID, TEXT])
    except InvalidValueError:
        raise table.fault(None, f'each line must be a query such as {{"{ID}": "1", "{TEXT}": "..."}}.') from None
    texts: dict[str, str] = {}
    for numbers, (ids, cells) in batches:
        for number, query, text in zip(numbers, ids, cells, strict=True):
            if query is None or not isinstance(text, str):
                raise table.fault(number, f"this query lacks its {ID} or its {TEXT}. Mend the line.")
            if texts.setdefault(str(query).strip(), text) != text:
                raise table.fault(number, f"another query above has the id {brief(query)}. Give each its own.")
    return texts
