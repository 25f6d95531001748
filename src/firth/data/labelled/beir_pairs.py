"""The queries of a BEIR folder with their relevant documents, as records of `Match`."""

from pathlib import Path
from typing import Any

from firth.base.errors import InvalidValueError, MissingFileError, brief
from firth.base.files import as_path
from firth.data import beir
from firth.data.records import open_input, open_table

TITLE = "title"


def pairs_if_folder(source: Any, split: str, encoding: str | None) -> Any:
    """Any other source is returned as it is. A document that is judged not relevant is a wrong answer."""
    if not beir.is_beir_folder(source):
        return source
    folder = as_path(source)
    if not any((folder / beir.QRELS).glob(f"{split}.tsv*")):
        raise MissingFileError(f"{folder} has no qrels/{split}.tsv. Add that, or give a table of pairs.")
    queries = beir.read_queries(folder, split, encoding)
    documents = _documents(folder, {document for query in queries for document in query.grades}, encoding)
    records = []
    for query in queries:
        wrong = [documents[document] for document, grade in query.grades.items() if grade <= 0]
        if query.relevant:
            answers = [documents[document] for document in query.relevant]
            records.append({"query": query.text, "positive": answers, "negative": wrong})
    return records


def _documents(folder: Path, wanted: set[str], encoding: str | None) -> dict[str, str]:
    """By their ids. A title stands on a line before its text, as in a collection."""
    table = open_table(open_input(beir.corpus_file(folder), "jsonl", encoding), [beir.TEXT, beir.ID, TITLE])
    table.admit(TITLE)  # any document may lack it
    try:
        batches = table.batches([beir.ID, TITLE, beir.TEXT])
    except InvalidValueError:
        example = f'{{"{beir.ID}": "1", "{beir.TEXT}": "..."}}'
        raise table.fault(None, f"each line must be a document such as {example}.") from None
    documents = {}
    for numbers, batch in batches:
        for number, cell, *parts in zip(numbers, *batch, strict=True):
            document = str(cell).strip()
            if document in documents:
                raise table.fault(number, f"another document above has the id {brief(document)}. Give each its own.")
            if document in wanted:
                documents[document] = "\n".join(str(part) for part in parts if part)
    missing = sorted(wanted - documents.keys())
    if missing:
        raise InvalidValueError(
            f"{table.name} lacks {len(missing):,} document(s) that are judged, such as {brief(missing[0])}. "
            "Add them there, or delete their lines in qrels."
        )
    return documents
