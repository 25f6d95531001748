"""The guard that every output passes, and files that appear whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from firth.base.errors import InvalidValueError, MissingFileError, OutputExistsError, option
from firth.base.files import COMPRESSED, STANDARD_INPUT, through_compression, write_errors
from firth.formats.saving.drafts import draft_under, is_draft_or_lock, sole_writer

_OTHER_COMPRESSION = (".zip", ".zst", ".7z", ".lz4", ".tar", ".tgz")
_SYSTEM_FILE = re.compile(
    r"\.DS_Store|\._.*|\.directory|\.gitkeep|\.ipynb_checkpoints|\.nfs[0-9a-f]+|desktop\.ini|lost\+found|Thumbs\.db",
    re.IGNORECASE,
)


class FolderKind(NamedTuple):
    """How firth knows an output that is a folder for its own."""

    description: str
    is_begun: Callable[[Path], bool]  # by a writer that did not get to the end
    is_whole: Callable[[Path], bool]


def check_output(path: Path, overwrite: bool, kind: FolderKind | None = None, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that is an input, is in the way, is not firth's, or has no room. Without `kind` it is a file."""
    with write_errors(path):
        _refuse_input(path, inputs)
        _refuse_obstacle(path, overwrite, kind)
        check_writable(path if path.is_dir() else path.resolve().parent)


def check_writable(folder: Path) -> None:
    _require_folder(folder)
    probe = folder / secrets.token_hex(8)
    with write_errors(folder), sole_writer(probe, waits=True) as lock, draft_under(lock) as draft:
        (draft / probe.name).write_bytes(bytes(4096))  # an empty file fits on a full disk


@contextmanager
def claimed(path: Path, overwrite: bool, kind: FolderKind | None = None, inputs: Iterable[Path] = ()) -> Iterator[None]:
    """Check an output before the work, and keep a new one from other runs, which are then refused before theirs."""
    check_output(path, overwrite, kind, inputs)
    with ExitStack() as stack:
        if not overwrite:
            with write_errors(path):
                stack.enter_context(sole_writer(path.resolve(), waits=False))
                _refuse_obstacle(path, overwrite, kind)
        yield


@contextmanager
def drafting(path: Path, overwrite: bool, kind: FolderKind | None = None) -> Iterator[Path]:
    """An empty folder on the output's disk, for its only writer to prepare it in."""
    with write_errors(path):
        _refuse_obstacle(path, overwrite, kind)
        with sole_writer(path.resolve(), waits=overwrite) as lock, draft_under(lock) as draft:
            _refuse_obstacle(path, overwrite, kind)
            yield draft


@contextmanager
def writing(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all, compressed if the name says so."""
    with writing_together([path], overwrite) as (stream,):
        yield stream


@contextmanager
def writing_together(paths: Sequence[Path], overwrite: bool) -> Iterator[list[IO[bytes]]]:
    """None of the files appears before all are on the disk."""
    with ExitStack() as stack:
        drafts = [stack.enter_context(drafting(path, overwrite)) / "file" for path in paths]
        with ExitStack() as files:
            streams = []
            for path, draft in zip(paths, drafts, strict=True):
                stored = files.enter_context(draft.open("xb"))
                copy_permissions(path, draft)
                streams.append(files.enter_context(through_compression(stored, path, "wb")))
            yield streams
        for path, draft in zip(paths, drafts, strict=True):
            flush_to_disk(draft)
            _refuse_obstacle(path, overwrite, None)  # other programs do not ask for the lock
        for path, draft in zip(paths, drafts, strict=True):
            draft.replace(path.resolve())


def copy_permissions(old: Path, new: Path) -> None:
    """What replaces a private file is private too."""
    with suppress(OSError):  # there is no such file, or the disk has no permissions
        shutil.copymode(old, new)


def flush_to_disk(path: Path) -> None:
    """A file's content, or a folder's names. Windows cannot open a folder, and flushes only what it may write."""
    is_posix = os.name == "posix"
    if path.is_file() or is_posix:
        descriptor = os.open(path, os.O_RDONLY if is_posix else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    if not path.exists():
        return
    for source in inputs:
        try:
            is_same = os.path.samestat(path.stat(), os.stat(0 if str(source) == STANDARD_INPUT else source))
        except (OSError, ValueError):  # whoever reads that input will say so
            continue
        if is_same:
            raise OutputExistsError(f"{path} is an input too, so it is never replaced. Choose another name.")


def _refuse_obstacle(path: Path, overwrite: bool, kind: FolderKind | None) -> None:
    if kind is None and path.suffix.lower() in _OTHER_COMPRESSION:
        raise InvalidValueError(f"{path}: firth writes no {path.suffix} files. It has {', '.join(COMPRESSED)}.")
    if not path.exists():
        return _require_folder(path.resolve().parent)
    if kind is None:
        if path.is_dir():
            raise OutputExistsError(f"{path} is a folder, and the output is a file. Choose another name.")
        if not path.is_file():
            raise OutputExistsError(f"{path} is a device or a pipe. Give the name of a file.")
    else:
        # A folder passes through these states in this order, so one that is being written is found in one of them.
        if path.is_dir() and (_is_empty(path) or kind.is_begun(path)):
            return None
        if not (path.is_dir() and kind.is_whole(path)):
            cure = "Choose another name."
            raise OutputExistsError(f"{path} exists and is not {kind.description}, so it is never replaced. {cure}")
    if not overwrite:
        raise OutputExistsError(f"{path} already exists. Choose another name, or set {option('overwrite')}.")
    return None


def _is_empty(folder: Path) -> bool:
    return all(is_draft_or_lock(name) or _SYSTEM_FILE.fullmatch(name) for name in os.listdir(folder))


def _require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise MissingFileError(f"The folder {folder} does not exist. Create it, or choose another output.")
