"""CoNLL-U, and CoNLL-U Plus, whose first line names its columns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from firth.base.errors import brief, option
from firth.data.labelled.columns import Columns, name_key
from firth.data.labelled.records import ID, LABEL, TEXT, ColumnLayout, Record
from firth.data.records import InputFile

STANDARD = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]

_DECLARATION = re.compile(r"(?i)#\s*global\.columns\s*=(?P<names>.*)")
_SETTING = re.compile(r"#\s*(?P<name>[^=]+?)\s*=\s*(?P<value>.*)")
_STANDARD_ROW = re.compile(r"[\d.-]+(\t[^\t]+){5}\t(\d+|_)(\t[^\t]+){2}\t(_|[^\t]+=[^\t]*)")
_PART_OR_RANGE = re.compile(r"\d+[.-]\d+")
_ENTITY_COLUMN = re.compile(r"(?i)(.+:)?(ne|ner|ner_?tags?|named_?entity|entity|entities|tags?|labels?)")
_NUMBERED_SPAN = re.compile(r"\d+:\D.*")


def recognizes(file: InputFile) -> bool:
    if file.format in ("conllu", "excel"):
        return file.format == "conllu"
    lines = file.head()
    rows = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    is_standard = bool(rows) and all(map(_STANDARD_ROW.fullmatch, rows))
    return is_standard or _declared_names(lines) is not None


def read(file: InputFile, columns: Columns) -> Iterator[Record]:
    declared = _declared_names(file.head())
    names = declared or STANDARD
    places = _places(file, names, columns)
    numbered = enumerate((line.strip(" \t") for line in file.lines()), 1)
    for is_filled, block in groupby(numbered, key=lambda item: bool(item[1])):
        if not is_filled:
            continue
        settings: dict[str, str] = {}
        rows = {}
        for number, line in block:
            cells = line.split("\t") if "\t" in line else line.split()
            if line.startswith("#") and not (name_key(names[0]) != "id" and _is_row(cells, names)):
                setting = _SETTING.fullmatch(line)
                settings |= {setting["name"]: setting["value"]} if setting else {}
            elif len(cells) <= max(places.values()) or (declared and len(cells) != len(names)):
                raise file.fault(number, f"expected {len(names)} columns with tabs between them, not {brief(line)}.")
            elif name_key(names[0]) != "id" or not _PART_OR_RANGE.fullmatch(cells[0]):  # which is no word
                rows[number] = cells
        if rows:
            values = {role: [cells[column].strip(" ") for cells in rows.values()] for role, column in places.items()}
            record = Record(f"{file.name}, line {min(rows):,}", values, names[places.get(LABEL, 0)])
            _refuse_numbered_spans(record)
            yield _with_id(record, settings, columns)


def _is_row(cells: list[str], names: list[str]) -> bool:
    """Where the word comes first, it may be `#` or a hashtag."""
    return len(cells) == len(names) and "=" not in cells[1:3]


def _declared_names(lines: list[str]) -> list[str] | None:
    for line in map(str.strip, lines):
        declaration = _DECLARATION.fullmatch(line)
        if declaration:
            return declaration["names"].split()
        if line and not line.startswith("#"):
            break
    return None


def _places(file: InputFile, names: list[str], columns: Columns) -> dict[str, int]:
    asked = {role: columns.asked[role] for role in columns.roles if role in columns.asked}
    if columns.labelled and LABEL not in asked:
        asked[LABEL] = columns.remembered.get(LABEL) or [_usual_tags(file, names)]
    layout = ColumnLayout({TEXT: "form word token text", LABEL: ""})
    places = replace(columns, layout=layout, asked=asked).by_name(file.name, names)
    return {role: places[role][0] for role in columns.roles}


def _usual_tags(file: InputFile, names: list[str]) -> str:
    """A column is added to the standard ones for the sake of its tags. Without one, the part of speech is read."""
    upper = [name.upper() for name in names]
    if file.format == "conllu" and upper[: len(STANDARD)] == STANDARD:
        return "UPOS"
    added = [name for name in names if name.upper() not in (*STANDARD, "WORD", "TOKEN", "TEXT")]
    candidates = list(filter(_ENTITY_COLUMN.fullmatch, added)) or added or [name for name in upper if name == "UPOS"]
    if len(candidates) != 1:
        cure = f"Set {option('label_column')} to one of: {', '.join(names)}."
        raise file.fault(None, f"it is not clear which column holds the tags. {cure}")
    return candidates[0]


def _refuse_numbered_spans(record: Record) -> None:
    tags = record.values.get(LABEL, [])
    numbered = next(filter(_NUMBERED_SPAN.fullmatch, tags), None)
    if numbered and "*" in tags:
        cure = f"Write them as B-X and I-X, or set {option('label_column')} to another column."
        raise record.fault(f"tags such as {brief(numbered)} number spans as PARSEME does, and may overlap. {cure}")


def _with_id(record: Record, settings: dict[str, str], columns: Columns) -> Record:
    """A sentence's id stands in a comment above it."""
    if ID not in columns.asked:
        return record
    (name,) = columns.asked[ID]
    if name not in settings:
        cure = f"Set {option('id_column')} to the name in such a comment, as a rule sent_id."
        raise record.fault(f"the sentence has no comment `# {name} = ...`. {cure}")
    return record._replace(values=record.values | {ID: settings[name]})
