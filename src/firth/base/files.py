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
BYTE_ORDER_MARK = "\ufeff"


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InvalidValueError(f"Expected the path of a file or folder, not {brief(path)}.")
    return Path(os.path.expanduser(path))  # Path.expanduser raises for a name like "~draft"


def is_standard_input(path: Path) -> bool:
    return str(path) == STANDARD_INPUT


def name_of(path: Path) -> str:
    return "standard input" if is_standard_input(path) else str(path)


def fault(path: Path, line: int | None, message: str) -> InvalidValueError:
    """The error for something wrong inside a user's file."""
    place = f"{name_of(path)}, line {line:,}" if line else name_of(path)
    return InvalidValueError(f"{place}: {message}")


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in COMPRESSED


def content_suffix(path: Path) -> str:
    """`.csv` for `Tickets.CSV.gz`."""
    if is_compressed(path):
        path = path.with_suffix("")
    return path.suffix.lower()


@contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file or of standard input, decompressed if the name says so."""
    try:
        with (
            nullcontext(sys.stdin.buffer) if is_standard_input(path) else path.open("rb") as stored,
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
    line = 1
    is_first = True
    has_ended = False
    with reading(path) as stream:
        while not has_ended:
            data = stream.read(BLOCK_BYTES)
            has_ended = not data
            try:
                text = decoder.decode(data, final=has_ended)
            except UnicodeError as error:
                raise _not_text(path, line + _line_ends_before(error), encoding) from None
            if "\0" in text:
                raise _not_text(path, line + text.count("\n", 0, text.index("\0")), encoding)
            line += text.count("\n")
            yield text.removeprefix(BYTE_ORDER_MARK) if is_first else text
            is_first = False


def _line_ends_before(error: UnicodeError) -> int:
    if not isinstance(error, UnicodeDecodeError):
        return 0
    up_to_bad_byte = error.object[: error.start] + b"?"
    return len(up_to_bad_byte.splitlines()) - 1


def _not_text(path: Path, line: int, encoding: str) -> InvalidValueError:
    message = (
        f"this is not {encoding.removesuffix('-sig')} text. If it is text, name its {option('encoding')}, "
        "such as gbk, big5, utf-16 or latin-1; if it is a binary file, leave it out."
    )
    return fault(path, line, message)


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file, without their ends."""
    return as_lines(read_blocks(path, encoding))


def as_lines(blocks: Iterator[str]) -> Iterator[str]:
    """The lines of a text whose blocks may end anywhere."""
    unfinished: list[str] = []
    for block in blocks:
        *lines, rest = block.split("\n")
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished.clear()
        yield from lines
        unfinished.append(rest)
    last = "".join(unfinished)
    if last:
        yield last


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn a failure of the system into an error that names the output."""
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
