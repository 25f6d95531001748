"""Puts the files of a Hugging Face export on disk."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors.numpy import save_file

from firth.errors import OutputExistsError
from firth.files import already_exists, check_writable, temporary_name, write_errors
from firth.store import Arrays

CONFIG, WEIGHTS = "config.json", "model.safetensors"
EXPORT_MARK = "exported_by_firth"


def check_output(folder: Path, overwrite: bool) -> None:
    with write_errors(folder):
        if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
            return check_writable(folder if folder.exists() else folder.resolve().parent)
    if not _is_export(folder):
        raise OutputExistsError(f"{folder} exists and is not firth's export, so it is never replaced. Rename it.")
    if not overwrite:
        raise already_exists(folder)
    return check_writable(folder)


def write(folder: Path, files: dict[str, Any], arrays: Arrays, overwrite: bool) -> None:
    """`files` has the content of each JSON file, by its path within the folder. `config.json` is one of them."""
    check_output(folder, overwrite)
    files = files | {CONFIG: files[CONFIG] | {EXPORT_MARK: True}}
    target = folder.resolve()
    draft = temporary_name(target if target.exists() else target.parent)
    with write_errors(folder):
        try:
            for name, content in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_text(json.dumps(content, ensure_ascii=False, indent=1), "utf-8")
            save_file(arrays, draft / WEIGHTS, metadata={"format": "pt"})
            shutil.copymode(draft / CONFIG, draft / WEIGHTS)  # safetensors writes for the owner alone
            if not target.exists():
                draft.rename(target)
                return
            for name in (*files, WEIGHTS):
                (target / name).parent.mkdir(exist_ok=True)
                (draft / name).replace(target / name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _is_export(folder: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return bool(json.loads((folder / CONFIG).read_bytes()).get(EXPORT_MARK))
    return False
