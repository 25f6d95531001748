"""Opening users' files, with every failure turned into a clear error."""

import codecs
import io
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from firth.base.errors import FileError, InvalidValueError, MissingFileError, brief, option

PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
DEFAULT_ENCODING = "utf-8-sig"
COMPRESSED = (".gz", ".bz2", ".xz")
BLOCK_BYTES = 1 << 20


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InvalidValueError(f"Expected the path of a file or folder, not {brief(path)}.")
    return Path(os.path.expanduser(path))  # Path.expanduser raises for a name like "~draft"


def name_of(path: Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def fault(path: Path, line: int | None, message: str) -> InvalidValueError:
    """The error for something wrong inside a user's file."""
    return InvalidValueError(f"{name_of(path)}{f', line {line:,}' if line else ''}: {message}")


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in COMPRESSED


def content_suffix(path: Path) -> str:
    """`.csv` for `Tickets.CSV.gz`."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


@contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file or of standard input, decompressed if the name says so."""
    try:
        with (
            nullcontext(sys.stdin.buffer) if str(path) == STANDARD_INPUT else path.open("rb") as stored,
            through_compression(stored, path, "rb") as stream,
        ):
            yield stream
    except FileError:
        raise
    except FileNotFoundError:
        raise MissingFileError(f"{path}: no such file. Check the path.") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise FileError(f"{name_of(path)} cannot be read: {error.strerror}.") from error
        raise fault(path, None, f"it is cut off or damaged ({error}). Copy or compress it again.") from error


def check_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, TypeError):
        cure = "Try utf-8, gbk, big5, utf-16 or latin-1."
        raise InvalidValueError(f"{option('encoding')} {brief(encoding)} is not known. {cure}") from None
    return encoding


def read_blocks(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The text of a file in blocks that end anywhere, with every kind of line end as a newline."""
    encoding = check_encoding(encoding or DEFAULT_ENCODING)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    problem = (
        f"this is not {encoding.removesuffix('-sig')} text. If it is text, name its {option('encoding')}, "
        "such as gbk, big5, utf-16 or latin-1; if it is a binary file, leave it out."
    )
    line, first, more = 1, True, True
    with reading(path) as stream:
        while more:
            more = bool(data := stream.read(BLOCK_BYTES))
            try:
                text = decoder.decode(data, final=not more)
            except UnicodeError as error:
                good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                raise fault(path, line - 1 + len((good + b".").splitlines()), problem) from None
            if "\0" in text:
                raise fault(path, line + text.count("\n", 0, text.index("\0")), problem)
            line += text.count("\n")
            yield text.removeprefix("\ufeff") if first else text
            first = False


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file, without their ends."""
    return as_lines(read_blocks(path, encoding))


def as_lines(blocks: Iterator[str]) -> Iterator[str]:
    unfinished: list[str] = []
    for block in blocks:
        *lines, rest = block.split("\n")
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished.clear()
        yield from lines
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield last


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        cause = error.strerror or error
        raise FileError(f"Cannot write to {path}: {cause}. Put that right, or choose another output.") from error


@contextmanager
def through_compression(stored: IO[bytes], path: Path, mode: str) -> Iterator[IO[bytes]]:
    if not is_compressed(path):
        yield stored
        return

    from smart_open.compression import compression_wrapper

    with compression_wrapper(stored, mode, filename=path.name) as stream:
        yield stream
