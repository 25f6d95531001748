"""Compressed files and zip archives, told by their first bytes or by their names."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zipfile import ZipFile

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
ZIP = ".zip"
MAGIC_BYTES = 10
LARGEST_WINDOW_LOG = 31  # large dumps are made with `zstd --long=31`

_MAGIC = {
    ".gz": rb"\x1f\x8b\x08",
    ".bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    ".xz": rb"\xfd7zXZ\0",
    ".zst": rb"\x28\xb5\x2f\xfd",
    ZIP: rb"PK(\x03\x04|\x05\x06)",
}
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": _ZSTD}
_PARTS_OF_DOCUMENTS = {"[Content_Types].xml", "mimetype"}  # Microsoft's and OpenDocument's


class _Rejoined(io.RawIOBase):
    """A stream that cannot seek, with the bytes that were taken from its start."""

    def __init__(self, start: bytes, rest: Any) -> None:
        self._start = io.BytesIO(start)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or self._rest.readinto(buffer)


def packing_of(start: bytes) -> str | None:
    """The usual extension of a file that begins so, if it is compressed or an archive."""
    return next((suffix for suffix, magic in _MAGIC.items() if re.match(magic, start)), None)


def with_start(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """A stream's first bytes, and a stream that still has them."""
    start = stream.read(MAGIC_BYTES)
    return start, io.BufferedReader(_Rejoined(start, stream))


@contextmanager
def decompressed(stored: IO[bytes], suffix: str) -> Iterator[IO[bytes]]:
    """Damage raises an OSError or an EOFError, whatever the library."""
    codec = import_module(_MODULES[suffix])
    settings = {}
    damage: tuple[type[Exception], ...] = ()
    if suffix == ".zst":
        settings["options"] = {codec.DecompressionParameter.window_log_max: LARGEST_WINDOW_LOG}
        damage = (codec.ZstdError,)
    try:
        with codec.open(stored, "rb", **settings) as stream:
            yield stream
    except damage as error:
        raise OSError(str(error)) from error


def compressing(stored: IO[bytes], suffix: str) -> IO[bytes]:
    return io.BufferedWriter(import_module(_MODULES[suffix]).open(stored, "wb"))


@contextmanager
def zip_errors() -> Iterator[None]:
    from zipfile import BadZipFile

    try:
        yield
    except BadZipFile as error:
        raise OSError(str(error)) from error


def open_zip(path: Path) -> "ZipFile":
    """The last archive stays open, or else its list of members would be parsed again for each member."""
    status = path.stat()
    return _open_zip(path.absolute(), status.st_ino, status.st_mtime_ns, status.st_size, os.getpid())


@lru_cache(maxsize=1)
def _open_zip(path: Path, *identity: int) -> "ZipFile":
    from zipfile import ZipFile

    return ZipFile(path)


def seekable_copy(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    import shutil
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def is_document(archive: "ZipFile") -> bool:
    """A workbook or a Word file is a zip archive too."""
    return not _PARTS_OF_DOCUMENTS.isdisjoint(archive.NameToInfo)


def member_names(archive: "ZipFile") -> list[str]:
    """In the order of a folder's files, and likewise without hidden ones."""
    files = [member.filename for member in archive.infolist() if not member.is_dir()]
    return sorted(filter(_is_visible, files), key=PurePosixPath)


def _is_visible(name: str) -> bool:
    return not any(part.startswith(".") or part == "__MACOSX" for part in PurePosixPath(name).parts)


def split_member(path: Path) -> tuple[Path, str | None]:
    """`a.zip/b/c.txt` is the member `b/c.txt` of `a.zip`. A workbook's sheet is named in the same way."""
    if not os.path.lexists(path):
        for parent in path.parents:
            if os.path.isfile(parent):
                return parent, path.relative_to(parent).as_posix()
    return path, None
