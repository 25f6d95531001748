"""A run's checkpoint in firth's own format: its state in the manifest, and that state's arrays as bytes beside it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from firth.base.errors import FileError, InvalidValueError, OutputExistsError, check_flag, check_number, option
from firth.base.files import PathLike, as_path
from firth.base.options import CHECKPOINT_MINUTES
from firth.formats import store
from firth.formats.saving.outputs import check_output
from firth.formats.stored import Arrays, Kind, Stored
from firth.runtime.checkpoints import Checkpoint, Checkpoints
from firth.runtime.cluster import Cluster, is_launched

_ARRAY = "array of the checkpoint"  # the key that marks an array's entry in the manifest


def open_checkpoints(
    path: PathLike | None, *, minutes: float | None, resume: bool, overwrite: bool = False, verbose: bool
) -> Checkpoints:
    """The checkpoints of a run that keeps them in the folder `path`, or of one that keeps none.

    torchrun restarts a run with the same command, so there a checkpoint that fits is taken without `resume`.
    """
    resume = check_flag("resume", resume)
    if path is None:
        if resume or minutes is not None:
            name = option("resume" if resume else "checkpoint_minutes")
            raise InvalidValueError(f"{name} needs a folder for the run's state. Name one: {option('checkpoint')}.")
        return Checkpoints()
    minutes = CHECKPOINT_MINUTES if minutes is None else check_number("checkpoint_minutes", minutes)
    folder = CheckpointFolder(as_path(path))
    cluster = Cluster.current()
    if cluster.rank == 0:
        folder.require_writable()
    found = None
    if resume or is_launched():
        found = folder.newest(cluster)
    elif store.recognizes(folder.path) and not overwrite:
        raise OutputExistsError(
            f"{folder.path} holds an unfinished run. Go on with it by {option('resume')}, or delete that folder."
        )
    must_fit = resume or not overwrite
    checkpoints = Checkpoints(folder, minutes=minutes, verbose=verbose, found=found, must_fit=must_fit)
    if resume and not found:
        checkpoints.say(f"There is no checkpoint in {folder.path}, so the run starts from the beginning.")
    return checkpoints


class CheckpointFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._own_save = store.save_name(path)  # only this one is cleared, since another run may save there later

    def require_writable(self) -> None:
        try:
            check_output(self.path, overwrite=True, kind=store.folder_kind(Kind.CHECKPOINT))
        except FileError as error:
            raise type(error)(f"{error} To keep checkpoints elsewhere, set {option('checkpoint')}.") from error

    def put(self, checkpoint: Checkpoint) -> None:
        arrays: Arrays = {}
        settings = _with_arrays(checkpoint._asdict(), lambda array: _set_aside(array, arrays))
        stored = Stored({"kind": Kind.CHECKPOINT, **settings}, words=[], arrays=arrays)
        self._own_save = store.save(self.path, stored, overwrite=True)

    def clear(self) -> None:
        if self._own_save:
            store.remove(self.path, self._own_save)

    def newest(self, cluster: Cluster) -> Checkpoint | None:
        """After a restart another machine may be the first, so the one with the latest checkpoint hands it round."""
        source = self._rank_of_newest(cluster)
        if source is None:
            return None
        stored = store.load(self.path) if cluster.rank == source else None
        own_settings = stored.settings if stored else None
        settings = json.loads(cluster.text_of(source, json.dumps(own_settings)))

        def fetch(entry: dict[str, Any]) -> Any:
            if stored is None:
                data = cluster.broadcast(np.empty(entry["bytes"], np.uint8), source)
            elif cluster.size > 1:
                data = cluster.broadcast(stored.arrays[entry[_ARRAY]].copy(), source)  # PyTorch needs a writable array
            else:
                data = stored.arrays[entry[_ARRAY]]
            return data.view(entry["dtype"]).reshape(entry["shape"])

        try:
            state = _with_arrays(settings["state"], fetch)
            return Checkpoint(settings["done"], settings["facts"], settings["text_rules"], state)
        except (LookupError, TypeError, ValueError) as error:
            raise store.damaged(self.path, error) from error

    def _rank_of_newest(self, cluster: Cluster) -> int | None:
        progress = np.zeros(cluster.size)
        settings = store.settings_of(self.path)
        if settings.get("kind") == Kind.CHECKPOINT:
            progress[cluster.rank] = 1 + settings["done"]  # above 0, which stands for no checkpoint
        progress = cluster.sum(progress)
        return int(progress.argmax()) if progress.any() else None


def _set_aside(array: Any, arrays: Arrays) -> dict[str, Any]:
    """Add the array's bytes to `arrays`, and return its entry for the manifest."""
    name = str(len(arrays))
    arrays[name] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return {_ARRAY: name, "dtype": array.dtype.str, "shape": array.shape, "bytes": array.nbytes}


def _with_arrays(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of a nested value, with `change` applied to each array, or to each entry that stands for one."""
    if isinstance(value, np.ndarray) or (isinstance(value, dict) and _ARRAY in value):
        return change(value)
    if isinstance(value, dict):
        return {name: _with_arrays(part, change) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_with_arrays(part, change) for part in value]
    return value
