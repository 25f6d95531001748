"""Puts the files of a Hugging Face export on disk, so that no reader takes parts of two exports for one.

Their names are fixed, so they cannot all be replaced in one step. While they are, `config.json` says so, in a way that
every reader refuses.
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from firth.base.errors import FirthError
from firth.base.files import fault
from firth.formats.huggingface.settings_files import CONFIG
from firth.formats.saving.checksums import checksum_of
from firth.formats.saving.drafts import PATIENCE, POLL
from firth.formats.saving.outputs import FolderKind, copy_permissions, drafting, flush_to_disk, real_path
from firth.formats.store import save_arrays
from firth.formats.stored import Arrays

WEIGHTS = "model.safetensors"
EXPORT_MARK = "exported_by_firth"
UNFINISHED = "unfinished-export"  # as a model type

Result = TypeVar("Result")


def _is_begun(folder: Path) -> bool:
    return _config(folder).get("model_type") == UNFINISHED


def _is_whole(folder: Path) -> bool:
    """transformers keeps the mark when it saves a model that it trained on from an export, but not the weights."""
    mark = _config(folder).get(EXPORT_MARK)
    if not isinstance(mark, dict):
        return bool(mark)
    with suppress(OSError, ValueError):
        if mark.get("weights") == checksum_of(folder / WEIGHTS):
            return True
    return _config(folder).get(EXPORT_MARK) != mark  # another export has come meanwhile


FOLDER_KIND = FolderKind("firth's export", _is_begun, _is_whole)


def write(folder: Path, files: dict[str, Any], weights: dict[str, Arrays], overwrite: bool) -> None:
    """`files` has the content of each JSON file, and `weights` that of each safetensors file.

    Both go by the path within the folder. `config.json` and `model.safetensors` are among them.
    """
    target = real_path(folder)
    with drafting(folder, overwrite, FOLDER_KIND) as draft:
        for name, arrays in weights.items():
            (draft / name).parent.mkdir(exist_ok=True)
            save_arrays(draft / name, arrays, {"format": "pt"})
        others = sorted({*files, *weights} - {CONFIG, WEIGHTS})
        mark = {"files": others, "weights": checksum_of(draft / WEIGHTS)}
        for name in files.keys() - {CONFIG}:
            _write_json(draft / name, files[name])
        _write_json(draft / CONFIG, files[CONFIG] | {EXPORT_MARK: mark})
        copy_permissions(target / CONFIG, draft / CONFIG)
        for name in (*files, *weights):
            copy_permissions(draft / CONFIG, draft / name)  # safetensors writes for the owner alone
            flush_to_disk(draft / name)
        if draft.parent == target:  # the folder exists, and may hold files of the user's
            _move_in(draft, target, others)
        else:
            draft.rename(target)


def read_one_export(folder: Path, read: Callable[[Path], Result]) -> Result:
    """Call `read` until no export has come between its start and its end."""
    while True:
        before = _stamp(folder)
        _wait_for_export(folder)
        try:
            result = read(folder)
        except FirthError:
            if _stamp(folder) == before:
                raise
            continue
        if _stamp(folder) == before:
            return result


def _wait_for_export(folder: Path) -> None:
    deadline = time.monotonic() + PATIENCE
    while _is_begun(folder):
        if time.monotonic() > deadline:
            raise fault(folder, None, "its export was cut off. Export the model again.")
        time.sleep(POLL)


def _move_in(draft: Path, target: Path, names: list[str]) -> None:
    """Mark the folder as unfinished, replace its files, and put the new `config.json` in last."""
    earlier = _listed_files(target)
    mark = {"files": sorted({*earlier, *names})}
    _write_json(draft / UNFINISHED, {"model_type": UNFINISHED, EXPORT_MARK: mark})
    copy_permissions(draft / CONFIG, draft / UNFINISHED)
    (draft / UNFINISHED).replace(target / CONFIG)
    for name in earlier.difference(names):
        (target / name).unlink(missing_ok=True)
    for name in (*names, WEIGHTS, CONFIG):
        (target / name).parent.mkdir(exist_ok=True)
        (draft / name).replace(target / name)


def _listed_files(folder: Path) -> set[str]:
    """Of those that the mark lists, the JSON and safetensors files that do lie in the folder."""
    mark = _config(folder).get(EXPORT_MARK)
    listed = mark.get("files", ()) if isinstance(mark, dict) else ()
    paths = [*folder.rglob("*.json"), *folder.rglob("*.safetensors")]
    present = (path.relative_to(folder).as_posix() for path in paths)
    return {name for name in present if name in listed}


def _write_json(path: Path, content: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, ensure_ascii=False, indent=1), "utf-8")


def _config(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / CONFIG).read_bytes()))
    return {}


def _stamp(folder: Path) -> tuple[int, int] | None:
    """It changes whenever `config.json` is replaced."""
    with suppress(OSError):
        status = os.stat(folder / CONFIG)
        return status.st_ino, status.st_mtime_ns
    return None
