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
CORPUS, CHECKPOINT = "corpus", "checkpoint"
_NOT_MODELS = {CORPUS: "a prepared corpus", CHECKPOINT: "a checkpoint"}
_OWN_FILE = re.compile(r"(words|vectors|training|index)-[0-9a-f]{8}\.(json|safetensors)|\.firth-\w+\.tmp|\.tmp\w{6}")
_DTYPES = {"F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "U32": "<u4", "I8": "i1", "U8": "u1"}

Arrays = dict[str, NDArray[Any]]


class Stored(NamedTuple):
    settings: dict[str, Any]
    words: list[str]
    vectors: Arrays
    training: Arrays  # what lookups never read; its file may be deleted
    neighbors: Arrays = {}  # an approximate index, whose file may be deleted too  # noqa: RUF012


def check_output(folder: Path, overwrite: bool, kind: str = VECTORS) -> None:
    """Raise now if `save` would."""
    with write_errors(folder):
        if folder.is_dir() and all(_OWN_FILE.fullmatch(path.name) for path in folder.iterdir()):
            return check_writable(folder)
        if not folder.exists():
            return check_writable(folder.resolve().parent)
    if described(folder) != (wanted := _NOT_MODELS.get(kind, "a firth model")):
        raise OutputExistsError(f"{folder} exists and is not {wanted}, so it is never replaced. Choose another name.")
    if not overwrite:
        raise already_exists(folder)
    return check_writable(folder)


def save(folder: Path, stored: Stored, overwrite: bool) -> None:
    check_output(folder, overwrite, stored.settings["kind"])
    target = folder.resolve()
    with write_errors(folder):
        if target.exists():
            return _write_into(target, stored)
        draft = temporary_name(target.parent)
        try:
            draft.mkdir()
            _write_into(draft, stored)
            draft.rename(target)
            flush_to_disk(target.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def remove(folder: Path) -> None:
    """Only firth's own files, and the manifest first."""
    with write_errors(folder):
        (folder / MANIFEST).unlink(missing_ok=True)
    with suppress(OSError):
        _remove_others(folder, ())
        folder.rmdir()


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
        words, vectors, *optional = _files(folder, settings.pop("save"))
        others = (_map(path) if path.exists() else {} for path in optional)
        return Stored(settings, json.loads(words.read_bytes()), _map(vectors), *others)
    except InvalidValueError:
        raise
    except PermissionError as error:
        raise FileError(f"{error.filename} cannot be read: {error.strerror}.") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, SafetensorError) as error:
        raise damaged(folder, error) from error


def damaged(folder: Path, error: Exception) -> InvalidValueError:
    return InvalidValueError(f"{folder} is damaged or incomplete ({error}). Copy the whole folder again.")


def settings_of(folder: Path) -> dict[str, Any]:
    """Empty unless the folder is one of firth's."""
    try:
        settings = json.loads((folder / MANIFEST).read_bytes())
        return settings if "format_version" in settings.keys() else {}  # noqa: SIM118  # a list has no keys
    except (OSError, ValueError, AttributeError):
        return {}


def described(folder: Path) -> str | None:
    settings = settings_of(folder)
    return _NOT_MODELS.get(str(settings.get("kind")), "a firth model") if settings else None


def _files(folder: Path, name: str) -> tuple[Path, ...]:
    if not re.fullmatch("[0-9a-f]{8}", name):
        raise ValueError(f"{name!r} is not the name of a save")
    arrays = (folder / f"{part}-{name}.safetensors" for part in ("vectors", "training", "index"))
    return folder / f"words-{name}.json", *arrays


def _write_into(folder: Path, stored: Stored) -> None:
    name, manifest = secrets.token_hex(4), temporary_name(folder)
    words, *others = files = _files(folder, name)
    try:
        manifest.write_text(json.dumps({"format_version": VERSION, "save": name, **stored.settings}, indent=1) + "\n")
        spelled = json.dumps(stored.words, ensure_ascii=False, separators=(",\n", ":"))  # `indent` is far slower
        words.write_bytes(spelled.encode(errors="backslashreplace"))
        for path, arrays in zip(others, (stored.vectors, stored.training, stored.neighbors), strict=True):
            if arrays:
                _save_arrays(path, arrays)
                shutil.copymode(words, path)  # safetensors writes for the owner alone
        for path in filter(Path.exists, (*files, manifest, folder)):
            flush_to_disk(path)
    except BaseException:
        for path in (*files, manifest):
            path.unlink(missing_ok=True)
        raise
    manifest.replace(folder / MANIFEST)
    flush_to_disk(folder)  # or a power cut could keep the old manifest, and lose its files
    _remove_others(folder, files)


def _remove_others(folder: Path, files: tuple[Path, ...]) -> None:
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
