"""When a run stops to keep its state, where it keeps it, and whether a kept state belongs to this run."""

import json
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from firth import store
from firth.cluster import Cluster, is_launched
from firth.errors import FileError, InvalidValueError, OutputExistsError, brief, check_flag, check_number, option
from firth.files import PathLike, as_path
from firth.options import CHECKPOINT_MINUTES, RULES
from firth.outputs import check_output
from firth.progress import announce

State = dict[str, Any]
"""JSON's types, and arrays."""

NOT_DUE, BY_TIME = 0, 1  # any higher cause is a signal's number
_SUBJECTS = {name: f"the {name}" for name in ("corpus", "method", "model")}
_SUBJECTS |= {"processes": "the number of processes", "counts": "the window of the counts"}
_ARRAY = "array of the checkpoint"


class Checkpoints:
    """Without a folder it keeps nothing, and leaves signals alone."""

    def __init__(self, folder: Path | None = None, minutes: float = CHECKPOINT_MINUTES, talks: bool = False) -> None:
        self.cluster, self._folder, self._seconds, self._talks = Cluster.current(), folder, 60 * minutes, talks
        self.saved: State | None = None  # that the run goes on from
        self.is_interrupted = False  # though the run still gave a model
        self.text_rules = RULES  # the version of the tokenizer's rules under which the run began
        self._found: State = {}
        self._must_fit, self._signal, self._last = True, NOT_DUE, time.monotonic()
        self._facts: dict[str, Any] = {}
        self._own_save = folder and store.save_name(folder)  # another run may keep its state there later

    @staticmethod
    def opened(
        path: PathLike | None, minutes: float | None, resume: bool, overwrite: bool, talks: bool
    ) -> "Checkpoints":
        """torchrun restarts a run with the same command, so there a checkpoint that fits is always taken."""
        resume = check_flag("resume", resume)
        if path is None:
            if resume or minutes is not None:
                name = option("resume" if resume else "checkpoint_minutes")
                raise InvalidValueError(f"{name} needs a folder for the run's state. Name one: {option('checkpoint')}.")
            return Checkpoints()
        minutes = CHECKPOINT_MINUTES if minutes is None else check_number("checkpoint_minutes", minutes)
        checkpoints = Checkpoints(folder := as_path(path), minutes, talks)
        if checkpoints.cluster.rank == 0:
            try:
                check_output(folder, True, store.folder_kind(store.CHECKPOINT))
            except FileError as error:
                raise type(error)(f"{error} To keep checkpoints elsewhere, set {option('checkpoint')}.") from error
        if resume or is_launched():
            checkpoints._found, checkpoints._must_fit = _newest(folder, checkpoints.cluster), resume or not overwrite
            if checkpoints._found:
                checkpoints.text_rules = checkpoints._found.get("text_rules", 1)
            elif resume:
                checkpoints._say(f"There is no checkpoint in {folder}, so the run starts from the beginning.")
        elif store.recognizes(folder) and not overwrite:
            raise OutputExistsError(
                f"{folder} holds an unfinished run. Go on with it by {option('resume')}, or delete that folder."
            )
        return checkpoints

    def require(self, **facts: Any) -> None:
        """What must not change between runs. A function stands for a digest, which is made once, if it is needed."""
        facts = {name: cache(value) if callable(value) else value for name, value in facts.items()}
        self._facts |= facts
        kept = self._found.get("facts", {})
        for name, value in facts.items() if self._found else ():
            if name in kept and (now := _plain(value)) != kept[name]:
                if not self._must_fit:
                    self._found = {}
                    return
                change = "has changed" if callable(value) else f"was {brief(kept[name])}, and is now {brief(now)}"
                raise InvalidValueError(
                    f"{self._folder} is from another run: {_SUBJECTS.get(name) or option(name)} {change}. "
                    "Give what that run had, or delete that folder to start afresh."
                )

    def kept(self, name: str) -> Any:
        """A fact of the checkpoint that the run will go on from; None if there is none, or if it lacks that fact."""
        return self._found.get("facts", {}).get(name)

    def begin(self) -> None:
        """Call it once all facts are known."""
        if self.cluster.size > 1:
            first = json.loads(self.cluster.text_of(0, json.dumps(self._plain_facts)))
            for name in (name for name, value in self._plain_facts.items() if first.get(name) != value):
                raise InvalidValueError(
                    f"Process {self.cluster.rank} has another {name} than the first. Give all the same."
                )
        if self._found:
            self._say(f"Going on from {self._folder}, {self._found['done']:.0%} done.")
            self.saved, self._found = self._found["state"], {}

    @property
    def cause(self) -> int:
        """Why a checkpoint is due, in this process."""
        is_time = self._folder is not None and time.monotonic() - self._last >= self._seconds
        return self._signal or (BY_TIME if is_time else NOT_DUE)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM wait for the next checkpoint. A second Ctrl-C does not."""

        def note(number: int, frame: object) -> None:
            if self._signal and number == signal.SIGINT and not is_launched():  # torchrun passes each signal on
                raise KeyboardInterrupt
            self._signal = number

        is_heard = self._folder is not None and threading.current_thread() is threading.main_thread()
        before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_heard}
        before = {number: old for number, old in before.items() if old not in (signal.SIG_IGN, None)}
        self._last = time.monotonic()
        for number in before:
            signal.signal(number, note)
        try:
            yield
        finally:
            for number, old in before.items():
                signal.signal(number, old)
        _stop_for(self._signal)

    def save(self, state: Callable[[], State], done: float, cause: int) -> None:
        """After a signal it ends the run."""
        if self._folder and self.cluster.rank == 0:
            arrays: store.Arrays = {}
            settings = {"kind": store.CHECKPOINT, "done": done, "facts": self._plain_facts}
            settings["text_rules"] = self.text_rules
            settings["state"] = _with_arrays(state(), lambda array: _set_aside(array, arrays))
            self._own_save = store.save(self._folder, store.Stored(settings, [], arrays, {}), overwrite=True)
        self._last = time.monotonic()
        if cause > BY_TIME:
            self.cluster.agreed(0)  # or torchrun would end the first process while it writes
            self._say(f"Stopped at {done:.0%}. The same command with --resume goes on from {self._folder}.")
            _stop_for(cause)

    def finish(self) -> None:
        """Call it once the result is safe."""
        if self._folder and self._own_save and self.cluster.rank == 0 and not self.is_interrupted:
            store.remove(self._folder, self._own_save)

    @cached_property
    def _plain_facts(self) -> dict[str, Any]:
        return {name: _plain(value) for name, value in self._facts.items()}

    def _say(self, line: str) -> None:
        if self._talks and self.cluster.rank == 0:
            announce(line)


def _stop_for(cause: int) -> None:
    if cause > BY_TIME:
        raise KeyboardInterrupt if cause == signal.SIGINT else SystemExit(128 + cause)


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value() if callable(value) else value))


def _newest(folder: Path, cluster: Cluster) -> State:
    """After a restart another machine may be the first, so the one with the latest checkpoint hands it round."""
    done = np.zeros(cluster.size)
    if (settings := store.settings_of(folder)).get("kind") == store.CHECKPOINT:
        done[cluster.rank] = 1 + settings["done"]
    if not cluster.sum(done).any():
        return {}
    stored = store.load(folder) if cluster.rank == (source := int(done.argmax())) else None
    settings = json.loads(cluster.text_of(source, json.dumps(stored and stored.settings)))

    def fetch(entry: dict[str, Any]) -> Any:
        if stored and cluster.size == 1:
            return stored.vectors[entry[_ARRAY]].view(entry["dtype"]).reshape(entry["shape"])
        array = stored.vectors[entry[_ARRAY]].copy() if stored else np.empty(entry["bytes"], np.uint8)
        return cluster.broadcast(array, source).view(entry["dtype"]).reshape(entry["shape"])

    try:
        return _with_arrays(settings, fetch)
    except (LookupError, TypeError, ValueError) as error:
        raise store.damaged(folder, error) from error


def _set_aside(array: Any, arrays: store.Arrays) -> dict[str, Any]:
    arrays[name := str(len(arrays))] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return {_ARRAY: name, "dtype": array.dtype.str, "shape": array.shape, "bytes": array.nbytes}


def _with_arrays(value: Any, change: Callable[[Any], Any]) -> Any:
    """Each array changed to its entry, or each entry to its array."""
    if isinstance(value, np.ndarray) or (isinstance(value, dict) and _ARRAY in value):
        return change(value)
    if isinstance(value, dict):
        return {name: _with_arrays(part, change) for name, part in value.items()}
    return [_with_arrays(part, change) for part in value] if isinstance(value, list | tuple) else value
