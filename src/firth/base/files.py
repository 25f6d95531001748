"""Opening users' files, with every failure turned into a clear error."""

import codecs
import io
import lzma
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from firth.base import archives
from firth.base.archives import COMPRESSED, ZIP
from firth.base.errors import FileError, InvalidValueError, MissingFileError, brief, option

if TYPE_CHECKING:
    from zipfile import ZipFile

PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
DEFAULT_ENCODING = "utf-8-sig"
BLOCK_BYTES = 1 << 20
BYTE_ORDER_MARK = "\ufeff"
MOST_LAYERS = 4  # of compression and archives, one within the other
MOST_LISTED = 40  # names in a message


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


def listed(names: Iterable[str]) -> str:
    """Names for a message."""
    filled = [name.strip() for name in names if name.strip()]
    more = ", ..." if len(filled) > MOST_LISTED else ""
    return ", ".join(map(brief, filled[:MOST_LISTED])) + more


def can_be_read_again(path: Path) -> bool:
    """Standard input and pipes cannot."""
    return not is_standard_input(path) and os.path.isfile(archives.split_member(path)[0])


def plain_size(path: Path) -> int | None:
    """The number of bytes that `reading` will give; None for a pipe, or for what is compressed or in an archive."""
    if is_standard_input(path) or not os.path.isfile(path) or _stored_packing(path):
        return None
    return path.stat().st_size


def zip_members(path: Path) -> list[Path] | None:
    """The files in a zip archive, as `archive.zip/member`, which `reading` opens. None for any other file."""
    if is_standard_input(path) or not os.path.isfile(path) or _stored_packing(path) != ZIP:
        return None
    with read_errors(path), archives.zip_errors():
        archive = archives.open_zip(path)
    if archives.is_document(archive):
        return None
    return [path / name.lstrip("/") for name in archives.member_names(archive)]


def _stored_packing(path: Path) -> str | None:
    with read_errors(path), path.open("rb") as stored:
        return _packing(stored.read(archives.MAGIC_BYTES), path.name)


def _packing(start: bytes, name: str) -> str | None:
    """A name that promises compression holds even without the magic bytes, so that a damaged file is refused."""
    suffix = PurePosixPath(name).suffix.lower()
    return archives.packing_of(start) or (suffix if suffix in (*COMPRESSED, ZIP) else None)


@contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file, of standard input or of `archive.zip/member`, decompressed.

    An archive of one file stands for that file.
    """
    with read_errors(path), ExitStack() as stack:
        stream, name = _open_stored(path, stack)
        for _ in range(MOST_LAYERS):
            start, stream = archives.with_start(stream)
            packing = _packing(start, name)
            if packing is None:
                break
            if packing != ZIP:
                stream = stack.enter_context(archives.decompressed(stream, packing))
                name = ""
                continue
            from zipfile import ZipFile

            stack.enter_context(archives.zip_errors())
            stream = archives.seekable_copy(stream, stack)
            archive = stack.enter_context(ZipFile(stream))
            if archives.is_document(archive):
                stream.seek(0)
                break
            stream, name = _open_member(path, archive, None, stack)
        yield stream


def _open_stored(path: Path, stack: ExitStack) -> tuple[IO[bytes], str]:
    """The stream, and the name of the file that it has."""
    if is_standard_input(path):
        return sys.stdin.buffer, ""
    file, member = archives.split_member(path)
    if os.path.isfile(file) and _stored_packing(file) == ZIP:
        stack.enter_context(archives.zip_errors())
        archive = archives.open_zip(file)
        if not archives.is_document(archive):
            return _open_member(file, archive, member, stack)
    if member is not None:
        raise FileNotFoundError(path)
    return stack.enter_context(path.open("rb")), path.name


def _open_member(path: Path, archive: "ZipFile", member: str | None, stack: ExitStack) -> tuple[IO[bytes], str]:
    if member not in archive.NameToInfo:
        member = _chosen_member(path, archives.member_names(archive), member)
    assert member is not None
    try:
        return stack.enter_context(archive.open(member)), member
    except RuntimeError as error:  # a password, or a method of compression that Python lacks
        cause = "it has a password" if "password" in str(error) else str(error)
        raise fault(path, None, f"{brief(member)} cannot be unpacked ({cause}). Unpack it first.") from None


def _chosen_member(path: Path, names: list[str], asked: str | None) -> str:
    matches = [name for name in names if asked in (None, PurePosixPath(name.lstrip("/")).as_posix())]
    if len(matches) == 1:
        return matches[0]
    if not names:
        raise fault(path, None, "this archive holds no files.")
    cause = f"this archive holds {len(names):,} files" if asked is None else f"it holds no file {brief(asked)}"
    cure = f"Name one, as in {path}/{names[0]}" if can_be_read_again(path) else "Save it as a file, and name one"
    raise fault(path, None, f"{cause}. {cure}. It has {listed(names)}.")


@contextmanager
def read_errors(path: Path) -> Iterator[None]:
    """Turn a failure of the system, or damage to a compressed file, into an error that names the input."""
    try:
        yield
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


def read_bytes(path: Path) -> Iterator[bytes]:
    with reading(path) as stream:
        yield from iter(partial(stream.read, BLOCK_BYTES), b"")


def read_blocks(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The text of a file in blocks that end anywhere, with every kind of line end as a newline."""
    return decoded(path, read_bytes(path), encoding)


def decoded(path: Path, blocks: Iterable[bytes], encoding: str | None, keep_ends: bool = False) -> Iterator[str]:
    """With `keep_ends`, line ends stay as written, and none is cut in two."""
    encoding = check_encoding(encoding or DEFAULT_ENCODING)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=not keep_ends)
    line = 1
    is_first = True
    for data in chain(blocks, [b""]):
        try:
            text = decoder.decode(data, final=not data)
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
    return chain.from_iterable(as_line_lists(blocks))


def as_line_lists(blocks: Iterable[str]) -> Iterator[list[str]]:
    """The same, a list for each block in which a line ends."""
    unfinished: list[str] = []
    for block in blocks:
        *lines, rest = block.split("\n")
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished.clear()
            yield lines
        unfinished.append(rest)
    last = "".join(unfinished)
    if last:
        yield [last]


def as_lines_with_ends(blocks: Iterable[str]) -> Iterator[str]:
    """The lines of blocks whose line ends are as written. Each line keeps its end."""
    unfinished: list[str] = []
    for block in blocks:
        lines = io.StringIO(block, newline="").readlines()
        rest = lines.pop() if lines and not block.endswith(("\n", "\r")) else ""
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
def through_compression(stored: IO[bytes], path: Path) -> Iterator[IO[bytes]]:
    """For writing: compressed if the name says so."""
    if not is_compressed(path):
        yield stored
        return
    with archives.compressing(stored, path.suffix.lower()) as stream:
        yield stream
