"""firth's own format: a folder with `firth.json`, the words as JSON, and arrays as safetensors.

Every file but `firth.json` carries the random name of its save, and `firth.json` is replaced last. So a save that
is killed at any moment leaves the old model or the new one, and a reader needs no lock. While the folder holds files
of several saves, a ledger in it lists their names. No other file is ever deleted.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from firth.base.errors import FileError, InvalidValueError, brief, warn
from firth.base.files import write_errors
from firth.formats import migrations
from firth.formats.saving.checksums import ChecksumError, MappedFile, checksum_of, verify
from firth.formats.saving.drafts import sole_writer
from firth.formats.saving.outputs import FolderKind, copy_permissions, drafting, flush_to_disk, real_path
from firth.formats.stored import Arrays, Kind, Section, Stored

VERSION = 2
MANIFEST = "firth.json"
LEDGER = ".firth-saves"

# A file with more bytes than these is not checked when it is opened, since it may never be read whole.
# Whoever does read it whole calls `verify`.
MOST_CHECKED_VECTORS = 512 << 20
MOST_CHECKED_SECTION = 8 << 20

# The parts that every save has. Each section is a further part, and each part is a file.
_WORDS = "words"
_ARRAYS = "vectors"

_ANY_MODEL = "a firth model"
_NOT_MODELS: dict[str, str] = {
    Kind.CORPUS: "a prepared corpus",
    Kind.CHECKPOINT: "a checkpoint",
    Kind.COLLECTION: "a collection",
}
_SAVE_NAME = re.compile("[0-9a-f]{8}")
_DTYPES = {"F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "U32": "<u4", "I8": "i1", "U8": "u1"}
_HEADER_SIZE_BYTES = 8  # a safetensors file begins with the size of its header


def folder_kind(kind: str = Kind.VECTORS) -> FolderKind:
    """Any kind of model may replace any other."""
    description = _NOT_MODELS.get(kind, _ANY_MODEL)
    return FolderKind(
        description,
        is_begun=lambda folder: (folder / LEDGER).is_file() and not recognizes(folder),
        is_whole=lambda folder: described(folder) == description,
    )


def save(folder: Path, stored: Stored, overwrite: bool) -> str:
    """Returns the name of the save."""
    verify(*stored.every_array())  # or damage would get a checksum of its own
    name = os.urandom(4).hex()
    target = real_path(folder)
    with drafting(folder, overwrite, folder_kind(stored.kind)) as draft:
        folder_exists = draft.parent == target
        if folder_exists:
            _save_into_folder(target, draft, name, stored)
        else:
            _save_as_new_folder(target, draft, name, stored)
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
        raise holds_no_model(folder)
    try:
        version, settings, parts = _open_one_save(folder)
        _require_known_kind(folder, settings.get("kind"))
        _verify_at_once(settings["kind"], parts)
        stored = Stored(
            save_name=settings.pop("save"),
            settings=settings,
            words=json.loads(parts[_WORDS][:]),
            arrays=_arrays_in(parts[_ARRAYS]),
            sections={section: _arrays_in(parts[section]) for section in Section if section in parts},
        )
        migrations.upgrade(stored, version)
        return stored
    except InvalidValueError:
        raise
    except PermissionError as error:
        raise FileError(f"{error.filename} cannot be read: {error.strerror}.") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, SafetensorError) as error:
        raise damaged(folder, error) from error


def holds_no_model(folder: Path) -> InvalidValueError:
    return InvalidValueError(f"{folder} has no {MANIFEST} or config.json. Name a model's folder or a file of vectors.")


def damaged(folder: Path, error: Exception) -> InvalidValueError:
    return InvalidValueError(f"{folder} is damaged or incomplete ({error}). Copy the whole folder again.")


def unknown_kind(folder: Path, kind: object) -> InvalidValueError:
    return InvalidValueError(f"{folder} holds a model of the unknown kind {brief(kind)}. Upgrade firth.")


def settings_of(folder: Path) -> dict[str, Any]:
    """The manifest as it stands, without any migration. It is empty unless the folder is one of firth's."""
    try:
        settings = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) and "format_version" in settings else {}


def described(folder: Path) -> str | None:
    """What the folder holds, in the words of a message; None unless it is one of firth's."""
    settings = settings_of(folder)
    return _NOT_MODELS.get(str(settings.get("kind")), _ANY_MODEL) if settings else None


def save_name(folder: Path) -> str | None:
    name = str(settings_of(folder).get("save"))
    return name if _SAVE_NAME.fullmatch(name) else None


def files_of(folder: Path) -> list[Path]:
    """The files that the folder's present save may have."""
    name = save_name(folder)
    return [folder / MANIFEST, *_paths(folder, name).values()] if name else []


def save_arrays(path: Path, arrays: Arrays, metadata: dict[str, str] | None = None) -> None:
    try:
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, path, metadata)
    except SafetensorError as error:
        raise OSError(str(error)) from error


def _paths(folder: Path, name: str) -> dict[str, Path]:
    """The file of each part that a save may have."""
    if not _SAVE_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not the name of a save")
    arrays = {part: folder / f"{part}-{name}.safetensors" for part in (_ARRAYS, *Section)}
    return {_WORDS: folder / f"{_WORDS}-{name}.json", **arrays}


def _save_as_new_folder(target: Path, draft: Path, name: str, stored: Stored) -> None:
    _write(draft, name, stored, permissions_of=draft / MANIFEST)
    draft.rename(target)
    flush_to_disk(target.parent)


def _save_into_folder(target: Path, draft: Path, name: str, stored: Stored) -> None:
    _delete_other_saves(target)  # a killed one may take up the room
    files = _write(draft, name, stored, permissions_of=target / MANIFEST)
    try:
        _enter_in_ledger(target, name)
        for path in files:
            path.rename(target / path.name)
        flush_to_disk(target)
        (draft / MANIFEST).replace(target / MANIFEST)
        flush_to_disk(target)  # or a power cut could keep the old manifest, and lose its files
    finally:
        _delete_other_saves(target)


def _write(draft: Path, name: str, stored: Stored, permissions_of: Path) -> list[Path]:
    """Write a whole save to the disk. Returns its files other than the manifest."""
    parts = _write_parts(draft, name, stored)
    checksums = {part: checksum_of(path) for part, path in parts.items()}
    contents = {"format_version": VERSION, "save": name, "checksums": checksums, **stored.settings}
    manifest = draft / MANIFEST
    manifest.write_text(json.dumps(contents, indent=1) + "\n")
    copy_permissions(permissions_of, manifest)
    for path in (*parts.values(), manifest):
        copy_permissions(manifest, path)  # safetensors writes for the owner alone
        flush_to_disk(path)
    flush_to_disk(draft)
    return list(parts.values())


def _write_parts(draft: Path, name: str, stored: Stored) -> dict[str, Path]:
    paths = _paths(draft, name)
    words = json.dumps(stored.words, ensure_ascii=False, separators=(",\n", ":"))  # `indent` is far slower
    paths[_WORDS].write_bytes(words.encode(errors="backslashreplace"))
    save_arrays(paths[_ARRAYS], stored.arrays)
    for section in Section:
        if stored.sections.get(section):
            save_arrays(paths[section], stored.sections[section])
        else:
            del paths[section]
    return paths


def _enter_in_ledger(folder: Path, name: str) -> None:
    """List this save and the present one, so that the files of whichever loses can be deleted, even after a kill."""
    with (folder / LEDGER).open("a") as ledger:
        ledger.write(f"\n{name}\n{save_name(folder) or ''}\n")
    flush_to_disk(folder / LEDGER)


def _delete_other_saves(folder: Path) -> None:
    """Delete each save in the ledger that the manifest does not name, and then the ledger."""
    with suppress(OSError):  # there is no ledger, or Windows keeps a file that is mapped, for the next save to delete
        entries = (folder / LEDGER).read_text(errors="replace").split()
        listed = set(filter(_SAVE_NAME.fullmatch, entries))
        # `save_name` would give None for a manifest that cannot be read just now, and the present save would go too.
        present = json.loads((folder / MANIFEST).read_bytes()).get("save") if recognizes(folder) else None
        for name in listed - {present}:
            for path in _paths(folder, name).values():
                path.unlink(missing_ok=True)
        (folder / LEDGER).unlink()


def _open_one_save(folder: Path) -> tuple[int, dict[str, Any], dict[str, MappedFile]]:
    """The format version, the settings and the parts, all of one save, even if a writer replaces it meanwhile."""
    while True:
        manifest = (folder / MANIFEST).read_bytes()
        settings = json.loads(manifest)
        version = settings.pop("format_version")
        _require_known_version(folder, version)
        checksums = settings.pop("checksums", {})  # version 1 has none, and its migration comes after the checks
        paths = _paths(folder, settings["save"])
        parts = _map_those_present(paths, checksums)
        # A file that is mapped stays readable. One that is missing may have been deleted by a newer save.
        if len(parts) == len(paths) or (folder / MANIFEST).read_bytes() == manifest:
            break
    for part in (_WORDS, _ARRAYS):
        if part not in parts:
            raise FileNotFoundError(f"{paths[part].name} is missing")
    return version, settings, parts


def _require_known_version(folder: Path, version: int) -> None:
    if version > VERSION:
        raise InvalidValueError(
            f"{folder} has format version {version}, and this firth reads up to version {VERSION}. Upgrade firth."
        )


def _require_known_kind(folder: Path, kind: object) -> None:
    if not isinstance(kind, str):
        raise damaged(folder, LookupError(f"{MANIFEST} does not name its kind"))
    if kind not in list(Kind):
        raise unknown_kind(folder, kind)


def _map_those_present(paths: dict[str, Path], checksums: dict[str, str]) -> dict[str, MappedFile]:
    parts = {}
    for part, path in paths.items():
        with suppress(FileNotFoundError):
            mapped = MappedFile.open(path, checksums.get(part))
            if part != _WORDS:
                _check_layout(path)
            parts[part] = mapped
    return parts


def _check_layout(path: Path) -> None:
    with safe_open(path, "numpy"):
        pass


def _verify_at_once(kind: str, parts: dict[str, MappedFile]) -> None:
    """Check each file that is small or will be read whole. A damaged index is dropped from `parts`."""
    limits: dict[str, int] = {Section.TRAINING: MOST_CHECKED_SECTION, Section.TEXT: MOST_CHECKED_SECTION}
    if kind == Kind.VECTORS:  # only static vectors are of use without being read whole
        limits[_ARRAYS] = MOST_CHECKED_VECTORS
    for part, mapped in list(parts.items()):
        if part in limits and len(mapped) > limits[part]:
            continue
        try:
            mapped.verify()
        except ChecksumError:
            if part != Section.INDEX:
                raise
            warn("The search is exact and slower, because the index is damaged. Make it again with firth index.")
            del parts[part]


def _arrays_in(memory: MappedFile) -> Arrays:
    """Read-only views of the file, which safetensors' NumPy reader would copy."""
    data_start = _HEADER_SIZE_BYTES + int.from_bytes(memory[:_HEADER_SIZE_BYTES], "little")
    header = json.loads(memory[_HEADER_SIZE_BYTES:data_start])
    arrays: Arrays = {}
    for name, entry in header.items():
        if name != "__metadata__":
            start, _ = entry["data_offsets"]
            arrays[name] = np.ndarray(entry["shape"], _DTYPES[entry["dtype"]], memory, data_start + start)
    return arrays
