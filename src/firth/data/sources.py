"""From the paths that a user names to the files of a corpus."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from firth.base.errors import FileError, InvalidValueError, MissingFileError, brief
from firth.base.files import STANDARD_INPUT, PathLike, as_path
from firth.formats import store
from firth.formats.stored import Kind

Sources = PathLike | Iterable[PathLike]


def find_files(sources: Sources) -> list[Path]:
    """Files, folders and globs, in the order given; within a folder or a glob, by name. Each file comes once.

    One of firth's own folders, such as a prepared corpus, is listed as it is.
    """
    named = [sources] if isinstance(sources, str | os.PathLike) or not isinstance(sources, Iterable) else sources
    files = {os.path.realpath(file): file for source in named for file in _expand(as_path(source))}
    if not files:
        raise InvalidValueError("No file was given for the corpus.")
    return list(files.values())


def names_files(item: object) -> bool:
    """Whether an item is a path rather than a text: it exists, or it is one word that ends like a file's name."""
    if isinstance(item, str):
        return bool(item.strip(".") and os.path.exists(item)) or bool(
            re.fullmatch(r"\S+\.[a-z]\w{1,5}|\S*/\*+", item, re.ASCII)
        )
    return isinstance(item, os.PathLike)


def _expand(path: Path) -> list[Path]:
    if str(path) == STANDARD_INPUT:
        return [path]
    pattern = str(path)
    matches = [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))
    if not matches:
        cure = "For texts held in memory, use Corpus.from_texts." if " " in pattern else "Check the path."
        raise MissingFileError(f"No file, folder or glob match is called {brief(pattern, 200)}. {cure}")
    files = [file for match in map(Path, matches) for file in (_walk(match) if match.is_dir() else [match])]
    if not files:
        raise InvalidValueError(f"{path} holds no files, apart from hidden ones. Name a folder of text files.")
    return files


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if folder.resolve() in above:  # a link back to a parent
        return
    if kind := store.settings_of(folder).get("kind"):
        yield from [folder] if kind == Kind.CORPUS or not above else []  # a model may be saved beside its text
        return
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise FileError(f"{folder} cannot be read: {error.strerror}.") from error
    for entry in entries:
        yield from _walk(entry, above | {folder.resolve()}) if entry.is_dir() else [entry]
