"""firth's own format: a folder with `firth.json`, the words as JSON, and arrays as safetensors.

Every file but `firth.json` carries the random name of its save, and `firth.json` is replaced last. So a save that
is killed at any moment leaves the old model or the new one, and a reader needs no lock. While the folder holds files
of several saves, a ledger in it lists their names. No other file is ever deleted.
"""

import json
import math
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from firth.base.errors import FileError, InvalidValueError, warn
from firth.base.files import write_errors
from firth.formats import migrations
from firth.formats.saving.checksums import ChecksumError, MappedFile, checksum_of, verify
from firth.formats.saving.drafts import sole_writer
from firth.formats.saving.outputs import FolderKind, copy_permissions, drafting, flush_to_disk, real_path
from firth.formats.stored import Arrays, Kind, Section, Stored

VERSION = 2
MANIFEST, LEDGER = "firth.json", ".firth-saves"
# Bytes. A larger file may never be read whole, and whoever does read it so calls `verify`.
MOST_CHECKED_VECTORS, MOST_CHECKED_TRAINING = 512 << 20, 8 << 20
_NOT_MODELS: dict[str, str] = {Kind.CORPUS: "a prepared corpus", Kind.CHECKPOINT: "a checkpoint"}
_SAVE_NAME = re.compile("[0-9a-f]{8}")
_DTYPES = {"F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "U32": "<u4", "I8": "i1", "U8": "u1"}


def folder_kind(kind: str = Kind.VECTORS) -> FolderKind:
    """Any kind of model may replace any other."""
    description = _NOT_MODELS.get(kind, "a firth model")
    return FolderKind(
        description,
        is_begun=lambda folder: (folder / LEDGER).is_file() and not recognizes(folder),
        is_whole=lambda folder: described(folder) == description,
    )


def save(folder: Path, stored: Stored, overwrite: bool) -> str:
    """Returns the name of the save."""
    verify(*stored.every_array())  # or damage would get a checksum of its own
    name = secrets.token_hex(4)
    target = real_path(folder)
    with drafting(folder, overwrite, folder_kind(stored.settings["kind"])) as draft:
        if draft.parent != target:
            _write(draft, name, stored, like=draft / MANIFEST)
            draft.rename(target)
            flush_to_disk(target.parent)
            return name
        _delete_other_saves(target)  # a killed one may take up the room
        files = _write(draft, name, stored, like=target / MANIFEST)
        try:
            _enter_in_ledger(target, name)
            for path in files:
                path.rename(target / path.name)
            flush_to_disk(target)
            (draft / MANIFEST).replace(target / MANIFEST)
            flush_to_disk(target)  # or a power cut could keep the old manifest, and lose its files
        finally:
            _delete_other_saves(target)
    return name


def remove(folder: Path, name: str) -> None:
    """Delete that save, unless another has replaced it. The folder goes too, if nothing else is in it."""
    if save_name(folder) != name:
        return
    with write_errors(folder), sole_writer(real_path(folder), waits=True):
        if save_name(folder) == name:
            _enter_in_ledger(folder, name)
            (folder / MANIFEST).unlink()
            _delete_other_saves(folder)
    with suppress(OSError):
        folder.rmdir()


def recognizes(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def load(folder: Path) -> Stored:
    if not recognizes(folder):
        raise InvalidValueError(
            f"{folder} has no {MANIFEST} or config.json. Name a model's folder or a file of vectors."
        )
    try:
        version, settings, parts = _open_one_save(folder)
        _verify_at_once(settings.get("kind"), parts)
        words = json.loads(parts["words"][:])
        sections = {name: _arrays_in(parts[name]) for name in Section if name in parts}
        stored = Stored(settings, words, _arrays_in(parts["vectors"]), sections)
        migrations.upgrade(stored, version)
        return stored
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


def save_name(folder: Path) -> str | None:
    name = str(settings_of(folder).get("save"))
    return name if _SAVE_NAME.fullmatch(name) else None


def files_of(folder: Path) -> list[Path]:
    """Those that its present save may have."""
    name = save_name(folder)
    return [folder / MANIFEST, *_paths(folder, name).values()] if name else []


def _paths(folder: Path, name: str) -> dict[str, Path]:
    if not _SAVE_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not the name of a save")
    arrays = {part: folder / f"{part}-{name}.safetensors" for part in ("vectors", *Section)}
    return {"words": folder / f"words-{name}.json", **arrays}


def _write(draft: Path, name: str, stored: Stored, like: Path) -> list[Path]:
    """Returns the files beside the manifest. All get the permissions of the file `like`."""
    paths = _paths(draft, name)
    spelled = json.dumps(stored.words, ensure_ascii=False, separators=(",\n", ":"))  # `indent` is far slower
    paths["words"].write_bytes(spelled.encode(errors="backslashreplace"))
    save_arrays(paths["vectors"], stored.arrays)
    for section in Section:
        if stored.sections.get(section):
            save_arrays(paths[section], stored.sections[section])
        else:
            del paths[section]
    checksums = {part: checksum_of(path) for part, path in paths.items()}
    manifest = {"format_version": VERSION, "save": name, "checksums": checksums, **stored.settings}
    (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
    copy_permissions(like, draft / MANIFEST)
    for path in (*paths.values(), draft / MANIFEST):
        copy_permissions(draft / MANIFEST, path)  # safetensors writes for the owner alone
        flush_to_disk(path)
    flush_to_disk(draft)
    return list(paths.values())


def save_arrays(path: Path, arrays: Arrays, metadata: dict[str, str] | None = None) -> None:
    try:
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, path, metadata)
    except SafetensorError as error:
        raise OSError(str(error)) from error


def _enter_in_ledger(folder: Path, name: str) -> None:
    """Together with the present save."""
    with (folder / LEDGER).open("a") as ledger:
        ledger.write(f"\n{name}\n{save_name(folder) or ''}\n")
    flush_to_disk(folder / LEDGER)


def _delete_other_saves(folder: Path) -> None:
    with suppress(OSError):  # there is no ledger, or Windows keeps a file that is mapped, for the next save to delete
        listed = set(filter(_SAVE_NAME.fullmatch, (folder / LEDGER).read_text(errors="replace").split()))
        present = json.loads((folder / MANIFEST).read_bytes()).get("save") if recognizes(folder) else None
        for name in listed - {present}:
            for path in _paths(folder, name).values():
                path.unlink(missing_ok=True)
        (folder / LEDGER).unlink()


def _open_one_save(folder: Path) -> tuple[int, dict[str, Any], dict[str, MappedFile]]:
    """A file that is missing may have gone with its save. Once it is mapped, it stays."""
    while True:
        manifest = (folder / MANIFEST).read_bytes()
        settings = json.loads(manifest)
        version = settings.pop("format_version")
        if version > VERSION:
            raise InvalidValueError(
                f"{folder} has format version {version}, and this firth reads up to version {VERSION}. Upgrade firth."
            )
        checksums = settings.pop("checksums", {})  # version 1 has none
        paths = _paths(folder, settings.pop("save"))
        parts = {}
        for part, path in paths.items():
            with suppress(FileNotFoundError):
                parts[part] = _mapped(path, checksums.get(part))
        if len(parts) == len(paths) or (folder / MANIFEST).read_bytes() == manifest:
            break
    for part in ("words", "vectors"):
        if part not in parts:
            raise FileNotFoundError(f"{paths[part].name} is missing")
    return version, settings, parts


def _mapped(path: Path, checksum: str | None) -> MappedFile:
    mapped = MappedFile.open(path, checksum)
    if path.suffix == ".safetensors":
        with safe_open(path, "numpy"):  # checks the layout
            pass
    return mapped


def _verify_at_once(kind: object, parts: dict[str, MappedFile]) -> None:
    """Only static vectors are of use without being read whole."""
    limits = {
        "vectors": MOST_CHECKED_VECTORS if kind == Kind.VECTORS else math.inf,
        Section.TRAINING: MOST_CHECKED_TRAINING,
        Section.TEXT: MOST_CHECKED_TRAINING,
    }
    for part, mapped in list(parts.items()):
        try:
            if len(mapped) <= limits.get(part, math.inf):
                mapped.verify()
        except ChecksumError:
            if part != Section.INDEX:
                raise
            warn("The search is exact and slower, because the index is damaged. Make it again with firth index.")
            del parts[part]


def _arrays_in(memory: MappedFile) -> Arrays:
    """Read-only views of the file, which safetensors' NumPy reader would copy."""
    start = 8 + int.from_bytes(memory[:8], "little")
    return {
        name: np.ndarray(entry["shape"], _DTYPES[entry["dtype"]], memory, start + entry["data_offsets"][0])
        for name, entry in json.loads(memory[8:start]).items()
        if name != "__metadata__"
    }
