"""A corpus's text as it was written, for the models that split it in their own way."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, groupby
from typing import NamedTuple, TypeVar

import numpy as np

from firth.base.arrays import Bytes
from firth.base.errors import InvalidValueError
from firth.base.files import as_lines
from firth.base.options import Documents
from firth.data.corpus.inputs import Input, is_table, text_batches
from firth.data.records import InputFile, read_texts
from firth.data.text.vocabulary import Text, as_string, as_words
from firth.formats.saving.checksums import verify
from firth.runtime.scratch import Spool, slices_of

Item = TypeVar("Item")
NumberedLines = Iterator[tuple[int, str]]
"""Each line that is not blank, after the number of its document."""

BYTES_IN_MEMORY = 1 << 20  # of a copy, which most methods never read
BYTES_AT_ONCE = 1 << 20
BATCH_LENGTH = 1 << 16  # characters or tokens


class _Copy(NamedTuple):
    """An array and not a named file, so that it goes along into a pickle or a fork, and no kill leaves it behind."""

    data: Bytes
    documents: Documents

    def lines(self) -> Iterator[str]:
        return as_lines(codecs.iterdecode(_blocks_of(self.data), "utf-8-sig"))


class WrittenText:
    """The text of a corpus that was just read. Files are read again, and anything else is copied as it passes."""

    def __init__(self, column: str | None, documents: Documents) -> None:
        self._column = column
        self._documents = documents
        self._sources: list[InputFile | _Copy] = []

    def blocks(self, file: InputFile) -> Iterator[str]:
        if not file.can_be_read_again:
            return self._copied(file.blocks(), str, self._documents)
        self._sources.append(_absolute(file))
        return file.blocks()

    def rows(self, source: Input) -> Iterator[Sequence[Text]]:
        """In batches. A frame is copied, since its owner may change it."""
        batches = text_batches(source, self._column)
        if not (isinstance(source, InputFile) and source.can_be_read_again):
            return self.items(chain.from_iterable(batches))
        self._sources.append(_absolute(source))
        return batches

    def items(self, texts: Iterable[Text]) -> Iterator[Sequence[Text]]:
        """In batches."""
        listed = (text if isinstance(text, str) else as_words(text) for text in texts)  # tokens may be an iterator
        copied = self._copied(listed, _as_paragraph, "files" if self._documents == "files" else "blank-lines")
        return _in_batches(copied)

    def lines(self) -> NumberedLines:
        documents = chain.from_iterable(map(self._documents_of, self._sources))
        return ((number, line) for number, lines in enumerate(documents) for line in lines)

    def _copied(self, items: Iterable[Item], text_of: Callable[[Item], str], documents: Documents) -> Iterator[Item]:
        spool = Spool(np.uint8, BYTES_IN_MEMORY)
        for item in items:
            spool.append_bytes(text_of(item).encode(errors="replace"))
            yield item
        self._sources.append(_Copy(spool.finish(), documents))

    def _documents_of(self, source: InputFile | _Copy) -> Iterable[Iterable[str]]:
        if isinstance(source, _Copy):
            return _grouped(source.lines(), source.documents)
        if not is_table(source):
            return _grouped(source.lines(), self._documents)
        rows = (_filled_lines(as_string(row)) for row in read_texts(source, self._column))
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


def _absolute(file: InputFile) -> InputFile:
    """The working folder may change before it is read again."""
    kept = copy(file)
    kept.path = file.path.absolute()
    return kept


def _in_batches(texts: Iterable[str | list[str]]) -> Iterator[Sequence[Text]]:
    batch: list[Text] = []
    length = 0
    for text in texts:
        batch.append(text)
        length += len(text) + 1
        if length >= BATCH_LENGTH:
            yield batch
            batch = []
            length = 0
    yield batch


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
