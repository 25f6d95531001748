"""fastText's lines: a text, and words that begin with `__label__`."""

import re
from collections.abc import Iterator

from firth.data.labelled.columns import Columns
from firth.data.labelled.records import LABEL, TEXT, Record
from firth.data.records import InputFile
from firth.data.records.marked_lines import LABEL_PREFIX, fasttext_table

_LABEL_AS_CELL = re.compile(rf"{LABEL_PREFIX}[^\s,;]+[,;]\S")
_LABEL_BEFORE_TEXT = re.compile(rf"{LABEL_PREFIX}[^\s,;|]+ [^\t]*$")
_LABEL_AT_END = re.compile(rf"(?<![,;\s]) +{LABEL_PREFIX}\S+\s*$")
_COMMA_FIRST = re.compile(r"^,\s+")  # as fastText's own examples set it after the label


def recognizes(file: InputFile) -> bool:
    """A label that a separator parts from its text is a table's cell."""
    if file.format not in ("fasttext", "csv", "tsv", None):
        return False
    lines = [line for line in file.head() if line.strip()]
    if file.format in ("csv", "tsv"):
        return bool(lines) and all(map(_LABEL_BEFORE_TEXT.match, lines))
    if file.format == "fasttext":
        return not all(map(_LABEL_AS_CELL.match, lines))
    return bool(lines) and all(map(_LABEL_AT_END.search, lines))


def read(file: InputFile, columns: Columns) -> Iterator[Record]:
    if columns.layout.roles(labelled=False) != [TEXT] or (columns.labelled and columns.layout.has_tags):
        raise file.fault(None, "each of fastText's lines has one text and its class. Use it to classify.")
    table = fasttext_table(file)
    if columns.asked_columns.keys() - {TEXT, LABEL}:
        raise table.fault(None, "fastText's lines have only a text and its label. Name no other column.")
    prefix = LABEL_PREFIX if any(label.startswith(LABEL_PREFIX) for label in columns.known_labels) else ""
    for number, (words, text) in table.rows():
        labels = [prefix + word.removesuffix(",") for word in words]
        if labels:
            yield Record(table.place(number), {TEXT: _COMMA_FIRST.sub("", text).strip(), LABEL: labels})
        elif not columns.labelled:
            yield Record(table.place(number), {TEXT: text})
        elif text.strip():
            raise table.fault(number, f"it has no {LABEL_PREFIX}. Give it a label, or remove it.")
