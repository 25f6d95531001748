"""Finished rows on disk, each under a digest of all that it depends on."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from firth.base.errors import FileError, warn
from firth.base.files import PathLike, as_path, write_errors
from firth.formats.saving.outputs import check_writable, writing


class Journal:
    """In the user's folder, or else in the cache, from which a run that ends well removes its rows."""

    def __init__(self, keep: PathLike | None) -> None:
        import pooch

        self.keeps_models, self._used = keep is not None, list[Path]()
        self.folder = pooch.os_cache("firth") / "rows" if keep is None else as_path(keep)
        if self.keeps_models:
            with write_errors(self.folder):
                self.folder.mkdir(exist_ok=True)
            check_writable(self.folder)

    def read(self, key: str | None) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return json.loads(self._path(key).read_bytes()) if key else {}
        return {}

    def write(self, key: str | None, entry: dict[str, Any]) -> None:
        try:
            if key:
                with write_errors(self.folder):
                    self.folder.mkdir(parents=True, exist_ok=True)
                with writing(self._path(key), overwrite=True) as file:
                    file.write(json.dumps(entry).encode())
        except FileError as error:
            warn(f"A finished row could not be kept. {error}")

    def finish(self) -> None:
        for path in [] if self.keeps_models else self._used:
            with suppress(OSError):
                path.unlink()

    def _path(self, key: str) -> Path:
        self._used.append(path := self.folder / f"row-{key}.json")
        return path


def file_stamps(source: PathLike) -> list[tuple[str, int, int]]:
    """Of a saved model. A published one's id stands for itself."""
    path = as_path(source)
    files = sorted(path.iterdir()) if os.path.isdir(path) else [path]
    return [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files if os.path.isfile(f)]
