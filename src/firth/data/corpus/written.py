"""A corpus's text as it was written, for the models that split it in their own way."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from firth.base.arrays import Bytes
from firth.base.files import STANDARD_INPUT, as_lines, read_blocks, read_lines
from firth.base.options import Documents
from firth.data.tables import read_column
from firth.data.text.vocabulary import Text, as_string, as_words
from firth.runtime.scratch import Spool, stretches

Item = TypeVar("Item")

BYTES_IN_MEMORY = 1 << 20  # of a copy, which most methods never read


class _Copy(NamedTuple):
    """An array and not a named file, so that it goes along into a pickle or a fork, and no kill leaves it behind."""

    data: Bytes
    documents: Documents

    def lines(self) -> Iterator[str]:
        blocks = (self.data[part].tobytes() for part in stretches(len(self.data)))
        return as_lines(codecs.iterdecode(blocks, "utf-8-sig"))


class WrittenText:
    """Files are read again. What can be read only once is copied as it passes."""

    def __init__(self, encoding: str | None, column: str | None, documents: Documents) -> None:
        self._encoding, self._column, self._documents = encoding, column, documents
        self._sources: list[Path | _Copy] = []

    def blocks(self, path: Path) -> Iterator[str]:
        blocks = read_blocks(path, self._encoding)
        if self._keeps(path):
            return blocks
        return self._copied(((block, block) for block in blocks), self._documents)

    def rows(self, path: Path) -> Iterator[Text]:
        rows = read_column(path, self._column, self._encoding)
        return rows if self._keeps(path) else self.items(rows)

    def items(self, texts: Iterable[Text]) -> Iterator[Text]:
        listed = (text if isinstance(text, str) else as_words(text) for text in texts)
        pairs = (
            (text, "\n".join([*_lines(text if isinstance(text, str) else " ".join(text)), "\n"])) for text in listed
        )
        return self._copied(pairs, "files" if self._documents == "files" else "blank-lines")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with the number of its document."""
        documents = chain.from_iterable(map(self._documents_of, self._sources))
        return ((number, line) for number, lines in enumerate(documents) for line in lines)

    def _keeps(self, path: Path) -> bool:
        if is_file := str(path) != STANDARD_INPUT and path.is_file():
            self._sources.append(path.absolute())
        return is_file

    def _copied(self, pairs: Iterator[tuple[Item, str]], documents: Documents) -> Iterator[Item]:
        spool = Spool(np.uint8, BYTES_IN_MEMORY)
        for item, text in pairs:
            spool.append_bytes(text.encode(errors="replace"))
            yield item
        self._sources.append(_Copy(spool.finish(), documents))

    def _documents_of(self, source: Path | _Copy) -> Iterable[Iterable[str]]:
        if isinstance(source, _Copy):
            return _grouped(source.lines(), source.documents)
        if self._column is None:
            return _grouped(read_lines(source, self._encoding), self._documents)
        rows = (_lines(as_string(row)) for row in read_column(source, self._column, self._encoding))
        return [chain.from_iterable(rows)] if self._documents == "files" else rows


def _grouped(written: Iterator[str], rule: Documents) -> Iterable[Iterable[str]]:
    lines = map(str.strip, written)
    if rule == "blank-lines":
        return (run for is_filled, run in groupby(lines, bool) if is_filled)
    return [filter(None, lines)] if rule == "files" else ([line] for line in lines if line)


def _lines(text: str) -> list[str]:
    return [line for part in text.replace("\0", " ").splitlines() if (line := part.strip())]
