"""Finished rows on disk, each under a digest of all that it depends on."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from firth.base.errors import FileError, warn
from firth.base.files import PathLike, as_path, write_errors
from firth.comparison.costs import ModelCosts
from firth.comparison.trials import TrialResult
from firth.formats.saving.outputs import check_writable, writing


@dataclass(frozen=True, kw_only=True)
class JournalEntry:
    """All that was measured of one model."""

    method: str
    costs: ModelCosts
    path: str | None  # of the trained model, if it is kept
    results: dict[str, TrialResult]  # by each trial's key


class Journal:
    """In the user's folder, or else in the cache, from which a run that ends well removes its rows."""

    def __init__(self, keep: PathLike | None) -> None:
        import pooch

        self.keeps_models = keep is not None
        self.folder = pooch.os_cache("firth") / "rows" if keep is None else as_path(keep)
        self._keys: set[str] = set()  # of this run
        if self.keeps_models:
            with write_errors(self.folder):
                self.folder.mkdir(exist_ok=True)
            check_writable(self.folder)

    def read(self, key: str) -> JournalEntry | None:
        """A missing or damaged row is only measured again."""
        self._keys.add(key)
        try:
            record = json.loads(self._path(key).read_bytes())
            return JournalEntry(
                method=record["method"],
                costs=ModelCosts(**record["costs"]),
                path=record["path"] if os.path.isdir(record["path"] or "") else None,
                results={trial: TrialResult(**result) for trial, result in record["results"].items()},
            )
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def write(self, key: str, entry: JournalEntry) -> None:
        self._keys.add(key)
        try:
            with write_errors(self.folder):
                self.folder.mkdir(parents=True, exist_ok=True)
            with writing(self._path(key), overwrite=True) as file:
                file.write(json.dumps(asdict(entry)).encode())
        except FileError as error:
            warn(f"A finished row could not be kept. {error}")

    def finish(self) -> None:
        if self.keeps_models:
            return
        for key in self._keys:
            with suppress(OSError):
                self._path(key).unlink()

    def _path(self, key: str) -> Path:
        return self.folder / f"row-{key}.json"


def file_stamps(source: PathLike) -> list[tuple[str, int, int]]:
    """The name, size and time of each file of a saved model. A published model's id has none."""
    path = as_path(source)
    files = sorted(path.iterdir()) if os.path.isdir(path) else [path]
    stamps = []
    for file in filter(os.path.isfile, files):
        status = file.stat()
        stamps.append((str(file.resolve()), status.st_size, status.st_mtime_ns))
    return stamps
