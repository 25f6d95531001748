"""A corpus's text as it was written, for the models that split it in their own way."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from firth.files import STANDARD_INPUT, read_blocks, read_lines, write_errors
from firth.options import Documents
from firth.text.tables import read_column
from firth.text.vocabulary import Text, as_string, as_words

Item = TypeVar("Item")


class WrittenText:
    """Files are read again. What can be read only once is copied to a temporary file as it passes."""

    def __init__(self, encoding: str | None, column: str | None, documents: Documents) -> None:
        self._encoding, self._column, self._documents = encoding, column, documents
        self._files: list[Path] = []
        self._copies: dict[Path, Documents] = {}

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
        documents = chain.from_iterable(map(self._documents_of, self._files))
        return ((number, line) for number, lines in enumerate(documents) for line in lines)

    def _keeps(self, path: Path) -> bool:
        if is_file := str(path) != STANDARD_INPUT and path.is_file():
            self._files.append(path.absolute())
        return is_file

    def _copied(self, pairs: Iterator[tuple[Item, str]], documents: Documents) -> Iterator[Item]:
        with write_errors(Path(tempfile.gettempdir())):
            descriptor, name = tempfile.mkstemp(".txt", "firth-")
        weakref.finalize(self, _remove, path := Path(name), os.getpid())
        self._files.append(path)
        self._copies[path] = documents
        with open(descriptor, "w", encoding="utf-8", errors="replace") as file:
            for item, text in pairs:
                try:
                    file.write(text)
                except OSError:  # only ours: the source's own errors pass as they are
                    with write_errors(path):
                        raise
                yield item

    def _documents_of(self, path: Path) -> Iterable[Iterable[str]]:
        rule = self._copies.get(path, self._documents)
        if self._column is not None and path not in self._copies:
            rows = (_lines(as_string(row)) for row in read_column(path, self._column, self._encoding))
            return [chain.from_iterable(rows)] if rule == "files" else rows
        lines = map(str.strip, read_lines(path, None if path in self._copies else self._encoding))
        if rule == "blank-lines":
            return (run for is_filled, run in groupby(lines, bool) if is_filled)
        return [filter(None, lines)] if rule == "files" else ([line] for line in lines if line)


def _lines(text: str) -> list[str]:
    return [line for part in text.replace("\0", " ").splitlines() if (line := part.strip())]


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave it
        path.unlink(missing_ok=True)
