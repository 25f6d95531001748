"""A user's file whose start can be looked at before it is read, even if it is a pipe."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

from firth.base import files
from firth.base.errors import InvalidValueError
from firth.base.options import InputFormat

HEAD_LINES = 50
HEAD_CHARACTERS = 8 << 20  # a whole corpus may be one line


class InputFile:
    """Made by `open_input` or `open_texts`."""

    def __init__(self, path: Path, encoding: str | None, sheet: str | None = None) -> None:
        self.path = path
        self.encoding = encoding
        self.sheet = sheet
        self.format: InputFormat | None = None
        self.can_be_read_again = files.can_be_read_again(path)
        self._pipe = None if self.can_be_read_again else files.read_bytes(path)
        self._seen: list[bytes] = []  # of a pipe

    @property
    def name(self) -> str:
        """For messages."""
        return files.name_of(self.path if self.sheet is None else self.path / self.sheet)

    def fault(self, line: int | None, message: str) -> InvalidValueError:
        return files.fault(self.path, line, message)

    def start(self) -> bytes:
        """The first block of bytes."""
        return next(self._look_ahead(), b"")

    def head(self, filled: int = HEAD_LINES, keep_ends: bool = False) -> list[str]:
        """The first lines, until so many are not blank. The last is cut short if they are very long."""
        blocks = _first_characters(files.decoded(self.path, self._look_ahead(), self.encoding, keep_ends))
        head = []
        for line in _as_lines(blocks, keep_ends):
            head.append(line)
            if line.strip():
                filled -= 1
            if not filled:
                break
        return head

    def blocks(self, keep_ends: bool = False) -> Iterator[str]:
        """The text in blocks that end anywhere. Each line end is a newline, or with `keep_ends` as written."""
        return files.decoded(self.path, self._bytes(), self.encoding, keep_ends)

    def lines(self, keep_ends: bool = False) -> Iterator[str]:
        return _as_lines(self.blocks(keep_ends), keep_ends)

    @contextmanager
    def seekable(self, most_bytes: int | None = None) -> Iterator[IO[bytes]]:
        """The file itself, or else a temporary copy. That stops soon after `most_bytes`."""
        if files.plain_size(self.path) is not None:
            with self.path.open("rb") as stored:
                yield stored
            return
        with tempfile.TemporaryFile() as copy:
            for block in self._bytes():
                with files.write_errors(Path(tempfile.gettempdir())):
                    copy.write(block)
                if most_bytes is not None and copy.tell() > most_bytes:
                    break
            copy.seek(0)
            yield copy

    def _bytes(self) -> Iterator[bytes]:
        return files.read_bytes(self.path) if self._pipe is None else chain(self._seen, self._pipe)

    def _look_ahead(self) -> Iterator[bytes]:
        if self._pipe is None:
            yield from files.read_bytes(self.path)
            return
        yield from self._seen
        for block in self._pipe:
            self._seen.append(block)
            yield block


def _as_lines(blocks: Iterator[str], keep_ends: bool) -> Iterator[str]:
    return files.as_lines_with_ends(blocks) if keep_ends else files.as_lines(blocks)


def _first_characters(blocks: Iterable[str]) -> Iterator[str]:
    count = 0
    for block in blocks:
        yield block
        count += len(block)
        if count >= HEAD_CHARACTERS:
            return
