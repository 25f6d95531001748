"""Decides a file's kind: by `input_format`, else by its extension, else by an unmistakable signature."""

import os
from pathlib import Path
from typing import get_args

from firth.base.archives import ZIP, split_member
from firth.base.errors import InvalidValueError, MissingFileError, check_choice, option
from firth.base.files import check_encoding, content_suffix, zip_members
from firth.base.options import InputFormat
from firth.data.records import signatures
from firth.data.records.input_file import InputFile

GRID_FORMATS = ("csv", "tsv", "excel")
JSON_FORMATS = ("json", "jsonl")
PLAIN_TEXT = ".txt"  # tools give this name to files of many kinds, so a signature still counts

_FORMATS: dict[str, InputFormat] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".conllu": "conllu",
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".conll", ".bio", ".iob", ".bioes", ".bmes"), "conll"),
}
_OTHER_KINDS = {
    ".pdf": "PDF",
    ".ann": "brat",
    **dict.fromkeys((".html", ".htm", ".xhtml"), "HTML"),
    **dict.fromkeys((".doc", ".docx", ".odt", ".rtf"), "Word"),
}
_TAKE_TEXT_OUT = "Save its text as a .txt file, or leave it out."
_REFUSALS = {
    "HTML": f"an HTML page. {_TAKE_TEXT_OUT} To read its markup as words, set {option('input_format')} to text.",
    "PDF": f"a PDF file. {_TAKE_TEXT_OUT}",
    "Word": f"a Word file. {_TAKE_TEXT_OUT}",
    "brat": "a file of brat's annotations. Convert it to CoNLL's columns or to JSON Lines with spans, or leave it out.",
    "tar": "a tar archive. Unpack it, and name the folder.",
}


def open_input(path: Path, input_format: InputFormat | None = None, encoding: str | None = None) -> InputFile:
    """Its `format` is None if nothing says what it is."""
    if input_format is not None:
        check_choice("input_format", input_format, get_args(InputFormat))
    if encoding:
        check_encoding(encoding)
    file = _located(path, encoding)
    file.format = input_format or _format_of(file)
    if file.sheet is not None and file.format != "excel":
        raise MissingFileError(f"{path}: no such file. Check the path.")
    return file


def open_texts(
    path: Path, input_format: InputFormat | None = None, encoding: str | None = None, column: str | None = None
) -> InputFile:
    """For where raw text may stand. Its `format` is `text` or a kind of table, as it always is with a `column`."""
    file = open_input(path, input_format, encoding)
    if file.format == "text" and column is not None:
        raise InvalidValueError(f"Plain text has no columns. Leave out {option('column')} or {option('input_format')}.")
    if file.format in (None, "conll", "conllu"):
        may_be_table = file.format is None and _suffix(file.path) != PLAIN_TEXT
        is_table = column is not None or (may_be_table and signatures.begins_like_table(file.head()))
        file.format = "csv" if is_table else "text"
    return file


def _located(path: Path, encoding: str | None) -> InputFile:
    """An archive of one file stands for that file, whose name then tells its kind."""
    container, member = split_member(path)
    members = zip_members(container) if member is None or _suffix(container) in _FORMATS else []
    if members is None and member is not None:
        return InputFile(container, encoding, sheet=member)
    if member is None and members and len(members) == 1 and not os.path.isdir(members[0]):
        return InputFile(members[0], encoding)
    return InputFile(path, encoding)


def _suffix(path: Path) -> str:
    return content_suffix(path.with_suffix("") if path.suffix.lower() == ZIP else path)


def _format_of(file: InputFile) -> InputFormat | None:
    suffix = _suffix(file.path)
    start = file.start()
    other_kind = _OTHER_KINDS.get(suffix) or signatures.other_kind(start)
    if other_kind:
        raise file.fault(None, f"firth does not read this kind of file: it is {_REFUSALS[other_kind]}")
    named = _FORMATS.get(suffix)
    binary = signatures.binary_format(start)
    if binary or named in ("parquet", "excel", "conll", "conllu"):
        return binary or named

    lines = [line.strip() for line in file.head() if line.strip()]
    if named in JSON_FORMATS:
        return signatures.json_format(lines, named)
    found = signatures.text_format(lines)
    return found if named is None or found in JSON_FORMATS else named
