"""firth's own format: a folder with `firth.json`, the words as JSON, and arrays as safetensors.

Every file but `firth.json` carries the random name of its save, and `firth.json` is replaced last. So a save that
is killed at any moment leaves the old model or the new one.
"""

import json
import mmap
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from firth.errors import FileError, InvalidValueError, OutputExistsError
from firth.files import already_exists, check_writable, flush_to_disk, temporary_name, write_errors

VERSION = 1
MANIFEST = "firth.json"
VECTORS, LANGUAGE_MODEL, TRANSFORMER, TASK = "vectors", "language-model", "transformer", "task"  # the kinds of model
_OWN_FILE = re.compile(r"(words|vectors|training)-[0-9a-f]{8}\.(json|safetensors)|\.firth-\w+\.tmp|\.tmp\w{6}")
_DTYPES = {"F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "U32": "<u4", "I8": "i1", "U8": "u1"}

Arrays = dict[str, NDArray[Any]]


class Stored(NamedTuple):
    settings: dict[str, Any]
    words: list[str]
    vectors: Arrays
    training: Arrays  # what lookups never read; its file may be deleted


def check_output(folder: Path, overwrite: bool) -> None:
    """Raise now if `save` would."""
    with write_errors(folder):
        if folder.is_dir() and not any(folder.iterdir()):
            return check_writable(folder)
        if not folder.exists():
            return check_writable(folder.resolve().parent)
    if not _is_model(folder):
        raise OutputExistsError(
            f"{folder} exists and is not a firth model, so it is never replaced. Choose another name."
        )
    if not overwrite:
        raise already_exists(folder)
    return check_writable(folder)


def save(folder: Path, stored: Stored, overwrite: bool) -> None:
    check_output(folder, overwrite)
    target = folder.resolve()
    with write_errors(folder):
        if target.exists():
            return _write_into(target, stored)
        draft = temporary_name(target.parent)
        try:
            draft.mkdir()
            _write_into(draft, stored)
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def recognizes(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def load(folder: Path) -> Stored:
    if not recognizes(folder):
        raise InvalidValueError(
            f"{folder} has no {MANIFEST} or config.json. Name a model's folder or a file of vectors."
        )
    try:
        settings = json.loads((folder / MANIFEST).read_bytes())
        if (version := settings.pop("format_version")) > VERSION:
            raise InvalidValueError(
                f"{folder} has format version {version}, and this firth reads up to version {VERSION}. Upgrade firth."
            )
        words, vectors, training = _files(folder, settings.pop("save"))
        return Stored(
            settings,
            json.loads(words.read_bytes()),
            _map(vectors),
            _map(training) if training.exists() else {},
        )
    except InvalidValueError:
        raise
    except PermissionError as error:
        raise FileError(f"{error.filename} cannot be read: {error.strerror}.") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, SafetensorError) as error:
        raise damaged(folder, error) from error


def damaged(folder: Path, error: Exception) -> InvalidValueError:
    return InvalidValueError(f"The model in {folder} is damaged or incomplete ({error}). Copy the whole folder again.")


def _is_model(folder: Path) -> bool:
    try:
        return "format_version" in json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, TypeError):
        return False


def _files(folder: Path, name: str) -> tuple[Path, Path, Path]:
    if not re.fullmatch("[0-9a-f]{8}", name):
        raise ValueError(f"{name!r} is not the name of a save")
    return (
        folder / f"words-{name}.json",
        folder / f"vectors-{name}.safetensors",
        folder / f"training-{name}.safetensors",
    )


def _write_into(folder: Path, stored: Stored) -> None:
    name, manifest = secrets.token_hex(4), temporary_name(folder)
    words, vectors, training = files = _files(folder, name)
    try:
        manifest.write_text(json.dumps({"format_version": VERSION, "save": name, **stored.settings}, indent=1) + "\n")
        words.write_bytes(json.dumps(stored.words, ensure_ascii=False, indent=0).encode(errors="backslashreplace"))
        for path, arrays in ((vectors, stored.vectors), (training, stored.training)):
            if arrays:
                _save_arrays(path, arrays)
                shutil.copymode(words, path)  # safetensors writes for the owner alone
        for path in filter(Path.exists, (*files, manifest)):
            flush_to_disk(path)
    except BaseException:
        for path in (*files, manifest):
            path.unlink(missing_ok=True)
        raise
    manifest.replace(folder / MANIFEST)
    for path in folder.iterdir():
        if _OWN_FILE.fullmatch(path.name) and path not in files:
            with suppress(OSError):  # Windows keeps a file that is mapped; the next save removes it
                path.unlink()


def _save_arrays(path: Path, arrays: Arrays) -> None:
    try:
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, path)
    except SafetensorError as error:
        raise OSError(str(error)) from error


def _map(path: Path) -> Arrays:
    """Read-only views of the file. safetensors checks the layout, but its NumPy reader would copy the arrays."""
    with safe_open(path, "numpy"), path.open("rb") as file:
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    start = 8 + int.from_bytes(memory[:8], "little")
    return {
        name: np.ndarray(entry["shape"], _DTYPES[entry["dtype"]], memory, start + entry["data_offsets"][0])
        for name, entry in json.loads(memory[8:start]).items()
        if name != "__metadata__"
    }
