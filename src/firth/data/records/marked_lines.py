"""Text with a tool's marks in it: WikiExtractor's documents, and fastText's labelled lines."""

import re

from firth.base.errors import option
from firth.data.records.input_file import InputFile
from firth.data.records.table import Rows, RowTable, Table

LABEL_PREFIX = "__label__"
DOCUMENT_START = re.compile(
    r'<doc id="(?P<id>[^"]*)"(?: revid="\d*")?(?: url="(?P<url>.*?)")?(?: title="(?P<title>.*)")?>'
)
DOCUMENT_END = "</doc>"

_LABEL = re.compile(rf"(?<!\S){LABEL_PREFIX}(\S*)\s*")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&"}
_ESCAPE = re.compile("|".join(_ESCAPES))


def wikiextractor_table(file: InputFile) -> Table:
    table = RowTable(file.name, ["id", "url", "title", "text"], "line", _documents(file))
    table.text_column = "text"
    return table


def fasttext_table(file: InputFile) -> Table:
    """A row for each line, with a list of its labels."""
    rows = ((number, [_LABEL.findall(line), _LABEL.sub("", line)]) for number, line in enumerate(file.lines(), 1))
    table = RowTable(file.name, ["label", "text"], "line", rows)
    table.text_column = "text"
    return table


def _documents(file: InputFile) -> Rows:
    lines = enumerate(file.lines(), 1)
    for number, line in lines:
        if not line.strip():
            continue
        start = DOCUMENT_START.fullmatch(line.strip())
        if start is None:
            cure = f"Mend it, or set {option('input_format')} to text."
            raise file.fault(number, f"this line stands outside WikiExtractor's <doc> and </doc>. {cure}")
        body = []
        for _, line in lines:
            if line.strip() == DOCUMENT_END or DOCUMENT_START.fullmatch(line):
                break
            body.append(line)
        if line.strip() != DOCUMENT_END:
            raise file.fault(number, f"this document has no {DOCUMENT_END}. The file may be cut off.")
        cells = [*start.groups(""), "\n".join(body).strip("\n")]
        yield number, [_ESCAPE.sub(lambda match: _ESCAPES[match[0]], cell) for cell in cells]
