"""From the paths that a user names to the files of a corpus."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from firth.base.archives import split_member
from firth.base.errors import FileError, InvalidValueError, MissingFileError, brief
from firth.base.files import PathLike, as_path, is_standard_input, zip_members
from firth.formats import store
from firth.formats.stored import Kind

Sources = PathLike | Iterable[PathLike]

_LIKE_A_PATH = re.compile(r"\S+\.[a-z]\w{1,5}|\S*/\*+", re.ASCII)
LONGEST_SHOWN = 200  # characters of a missing path


def find_files(sources: Sources) -> list[Path]:
    """Files, folders and globs, in the order given; within a folder or a glob, by name. Each file comes once.

    A zip archive is like a folder, and its files are listed as `archive.zip/member`.
    One of firth's own folders, such as a prepared corpus, is listed as it is.
    """
    if isinstance(sources, str | os.PathLike) or not isinstance(sources, Iterable):
        sources = [sources]
    files = {os.path.realpath(file): file for source in sources for file in _expand(as_path(source))}
    if not files:
        raise InvalidValueError("No file was given for the corpus.")
    return list(files.values())


def names_files(item: object) -> bool:
    """Whether an item is a path rather than a text: it exists, or it is one word that ends like a file's name."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    exists = bool(item.strip(".")) and os.path.exists(split_member(Path(item))[0])  # a text may be "." or ".."
    return exists or bool(_LIKE_A_PATH.fullmatch(item))


def _expand(path: Path) -> list[Path]:
    if is_standard_input(path):
        return [path]
    pattern = str(path)
    matches = [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))
    if not matches and split_member(path)[1]:
        return _members_matching(path)
    if not matches:
        cure = "For texts held in memory, use Corpus.from_texts." if " " in pattern else "Check the path."
        raise MissingFileError(f"No file, folder or glob match is called {brief(pattern, LONGEST_SHOWN)}. {cure}")
    files = [file for match in matches for file in _walk(Path(match))]
    if not files:
        raise InvalidValueError(f"{path} holds no files, apart from hidden ones. Name a folder of text files.")
    return files


def _members_matching(path: Path) -> list[Path]:
    """A folder or a glob within an archive. Any other name is left to the reader, which knows sheets too."""
    members = zip_members(split_member(path)[0]) or []
    if path in members:
        return [path]
    pattern = str(path)
    return [member for member in members if path in member.parents or fnmatch(str(member), pattern)] or [path]


def _walk(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if not path.is_dir():
        yield from zip_members(path) or [path]
        return
    folder = path.resolve()
    if folder in above:  # a link back to a parent
        return
    kind = store.settings_of(path).get("kind")
    if not kind:
        for entry in _visible_entries(path):
            yield from _walk(entry, above | {folder})
    elif kind == Kind.CORPUS or not above:  # a model that was saved beside its text is skipped
        yield path


def _visible_entries(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise FileError(f"{folder} cannot be read: {error.strerror}.") from error
