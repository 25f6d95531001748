"""The guard that every output passes, and files that appear whole or not at all."""

import errno
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from firth.base.archives import COMPRESSED
from firth.base.errors import FileError, InvalidValueError, MissingFileError, OutputExistsError, option
from firth.base.files import STANDARD_INPUT, through_compression, write_errors
from firth.formats.saving.drafts import draft_under, is_draft_or_lock, sole_writer

ARCHIVES = (".zip", ".7z", ".lz4", ".tar", ".tgz")
_STANDARD_INPUT_DESCRIPTOR = 0
_PROBE_BYTES = 4096  # an empty file would fit on a full disk
_SYSTEM_FILE = re.compile(
    r"\.DS_Store|\._.*|\.directory|\.gitkeep|\.ipynb_checkpoints|\.nfs[0-9a-f]+|desktop\.ini|lost\+found|Thumbs\.db",
    re.IGNORECASE,
)


class FolderKind(NamedTuple):
    """How firth tells that an existing folder is an earlier output of its own."""

    description: str
    is_begun: Callable[[Path], bool]  # by a writer that did not get to the end
    is_whole: Callable[[Path], bool]


def real_path(path: Path) -> Path:
    """An output's path with its links followed. For a loop of links, `Path.resolve` raises a RuntimeError or none."""
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            cure = "Mend the link, or choose another output."
            raise FileError(f"Cannot write to {path}: its symbolic links form a loop. {cure}") from error
    return Path(os.path.realpath(path))


def check_output(path: Path, overwrite: bool, kind: FolderKind | None = None, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that is an input, is in the way, is not firth's, or has no room. Without `kind` it is a file."""
    with write_errors(path):
        _refuse_input(path, inputs)
        _refuse_obstacle(path, overwrite, kind)
        check_writable(path if path.is_dir() else real_path(path).parent)


def check_writable(folder: Path) -> None:
    _require_folder(folder)
    probe = folder / os.urandom(8).hex()
    with write_errors(folder), sole_writer(probe, waits=True) as lock, draft_under(lock) as draft:
        (draft / probe.name).write_bytes(bytes(_PROBE_BYTES))


@contextmanager
def claimed(path: Path, overwrite: bool, kind: FolderKind | None = None, inputs: Iterable[Path] = ()) -> Iterator[None]:
    """Check an output before the work, and keep a new one from other runs, which are then refused before theirs."""
    check_output(path, overwrite, kind, inputs)
    with ExitStack() as stack:
        if not overwrite:
            with write_errors(path):
                stack.enter_context(sole_writer(real_path(path), waits=False))
                _refuse_obstacle(path, overwrite, kind)
        yield


@contextmanager
def drafting(path: Path, overwrite: bool, kind: FolderKind | None = None) -> Iterator[Path]:
    """Makes the caller the output's only writer, and gives it an empty folder on the same disk to work in."""
    with write_errors(path):
        _refuse_obstacle(path, overwrite, kind)
        with sole_writer(real_path(path), waits=overwrite) as lock, draft_under(lock) as draft:
            _refuse_obstacle(path, overwrite, kind)  # again, since the writer before this one may have made it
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
                streams.append(files.enter_context(through_compression(stored, path)))
            yield streams
        for path, draft in zip(paths, drafts, strict=True):
            flush_to_disk(draft)
            _refuse_obstacle(path, overwrite, kind=None)  # other programs do not ask for the lock
        for path, draft in zip(paths, drafts, strict=True):
            draft.replace(real_path(path))


def copy_permissions(old: Path, new: Path) -> None:
    """What replaces a private file is private too."""
    with suppress(OSError):  # there is no such file, or the disk has no permissions
        shutil.copymode(old, new)


def flush_to_disk(path: Path) -> None:
    """Flush a file's content or a folder's names. Windows cannot open a folder and flushes only what it may write."""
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
        name_or_descriptor = _STANDARD_INPUT_DESCRIPTOR if str(source) == STANDARD_INPUT else source
        try:
            is_same = os.path.samestat(path.stat(), os.stat(name_or_descriptor))
        except (OSError, ValueError):  # whoever reads that input will say so
            continue
        if is_same:
            raise OutputExistsError(f"{path} is an input too, so it is never replaced. Choose another name.")


def _refuse_obstacle(path: Path, overwrite: bool, kind: FolderKind | None) -> None:
    if kind is None and path.suffix.lower() in ARCHIVES:
        raise InvalidValueError(f"{path}: firth writes no {path.suffix} files. It has {', '.join(COMPRESSED)}.")
    if not path.exists():
        _require_folder(real_path(path).parent)
        return
    # A folder is empty, then begun, then whole. Asking in that order finds one that is being written in some state.
    if kind is None:
        _require_plain_file(path)
    elif path.is_dir() and (_is_empty(path) or kind.is_begun(path)):
        return
    elif not (path.is_dir() and kind.is_whole(path)):
        cure = "Choose another name."
        raise OutputExistsError(f"{path} exists and is not {kind.description}, so it is never replaced. {cure}")
    if not overwrite:
        raise OutputExistsError(f"{path} already exists. Choose another name, or set {option('overwrite')}.")


def _require_plain_file(path: Path) -> None:
    if path.is_dir():
        raise OutputExistsError(f"{path} is a folder, and the output is a file. Choose another name.")
    if not path.is_file():
        raise OutputExistsError(f"{path} is a device or a pipe. Give the name of a file.")


def _is_empty(folder: Path) -> bool:
    return all(is_draft_or_lock(name) or _SYSTEM_FILE.fullmatch(name) for name in os.listdir(folder))


def _require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise MissingFileError(f"The folder {folder} does not exist. Create it, or choose another output.")
