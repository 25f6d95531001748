"""A corpus's text as it was written, for the models that split it in their own way."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from firth.base.arrays import Bytes
from firth.base.errors import InvalidValueError
from firth.base.files import as_lines, is_standard_input, read_blocks, read_lines
from firth.base.options import Documents
from firth.data.tables import read_column
from firth.data.text.vocabulary import Text, as_string, as_words
from firth.formats.saving.checksums import verify
from firth.runtime.scratch import Spool, slices_of

Item = TypeVar("Item")
NumberedLines = Iterator[tuple[int, str]]
"""Each line that is not blank, after the number of its document."""

BYTES_IN_MEMORY = 1 << 20  # of a copy, which most methods never read
BYTES_AT_ONCE = 1 << 20


class _Copy(NamedTuple):
    """An array and not a named file, so that it goes along into a pickle or a fork, and no kill leaves it behind."""

    data: Bytes
    documents: Documents

    def lines(self) -> Iterator[str]:
        return as_lines(codecs.iterdecode(_blocks_of(self.data), "utf-8-sig"))


class WrittenText:
    """The text of a corpus that was just read. Files are read again, and anything else is copied as it passes."""

    def __init__(self, encoding: str | None, column: str | None, documents: Documents) -> None:
        self._encoding = encoding
        self._column = column
        self._documents = documents
        self._sources: list[Path | _Copy] = []

    def blocks(self, path: Path) -> Iterator[str]:
        blocks = read_blocks(path, self._encoding)
        if not _can_be_read_again(path):
            return self._copied(blocks, str, self._documents)
        self._sources.append(path.absolute())
        return blocks

    def rows(self, path: Path) -> Iterator[Text]:
        rows = read_column(path, self._column, self._encoding)
        if not _can_be_read_again(path):
            return self.items(rows)
        self._sources.append(path.absolute())
        return rows

    def items(self, texts: Iterable[Text]) -> Iterator[Text]:
        listed = (text if isinstance(text, str) else as_words(text) for text in texts)  # tokens may be an iterator
        return self._copied(listed, _as_paragraph, "files" if self._documents == "files" else "blank-lines")

    def lines(self) -> NumberedLines:
        documents = chain.from_iterable(map(self._documents_of, self._sources))
        return ((number, line) for number, lines in enumerate(documents) for line in lines)

    def _copied(self, items: Iterable[Item], text_of: Callable[[Item], str], documents: Documents) -> Iterator[Item]:
        spool = Spool(np.uint8, BYTES_IN_MEMORY)
        for item in items:
            spool.append_bytes(text_of(item).encode(errors="replace"))
            yield item
        self._sources.append(_Copy(spool.finish(), documents))

    def _documents_of(self, source: Path | _Copy) -> Iterable[Iterable[str]]:
        if isinstance(source, _Copy):
            return _grouped(source.lines(), source.documents)
        if self._column is None:
            return _grouped(read_lines(source, self._encoding), self._documents)
        rows = (_filled_lines(as_string(row)) for row in read_column(source, self._column, self._encoding))
        return [chain.from_iterable(rows)] if self._documents == "files" else rows


class KeptText(NamedTuple):
    """The text as a prepared corpus keeps it: in UTF-8, with a blank line between documents."""

    data: Bytes

    @staticmethod
    def of(lines: NumberedLines) -> "KeptText":
        data = Spool(np.uint8)
        waiting = bytearray()
        last_document = 0
        for document, line in lines:
            if document != last_document:
                waiting += b"\n"
                last_document = document
            waiting += f"{line}\n".encode(errors="replace")
            if len(waiting) > BYTES_AT_ONCE:
                data.append(waiting)
                waiting = bytearray()
        data.append(waiting)
        return KeptText(data.finish())

    def blocks(self) -> Iterator[str]:
        verify(self.data)
        return codecs.iterdecode(_blocks_of(self.data), "utf-8", "replace")

    def lines(self) -> NumberedLines:
        document = 0
        for line in as_lines(self.blocks()):
            if line:
                yield document, line
            else:
                document += 1


def lacks_text(purpose: str) -> InvalidValueError:
    return InvalidValueError(
        f"{purpose} needs the text as it was written, and this corpus was prepared without it (--no-text). "
        "Prepare it again, or name its files."
    )


def _can_be_read_again(path: Path) -> bool:
    return not is_standard_input(path) and path.is_file()


def _blocks_of(data: Bytes) -> Iterator[bytes]:
    return (data[part].tobytes() for part in slices_of(len(data)))


def _grouped(written: Iterator[str], documents: Documents) -> Iterable[Iterable[str]]:
    lines = map(str.strip, written)
    if documents == "blank-lines":
        return (run for is_filled, run in groupby(lines, bool) if is_filled)
    if documents == "files":
        return [filter(None, lines)]
    return ([line] for line in lines if line)


def _as_paragraph(text: str | list[str]) -> str:
    """An item's lines, and then a blank one."""
    lines = _filled_lines(text if isinstance(text, str) else " ".join(text))
    return "\n".join([*lines, "\n"])


def _filled_lines(text: str) -> list[str]:
    stripped = map(str.strip, text.replace("\0", " ").splitlines())
    return list(filter(None, stripped))
