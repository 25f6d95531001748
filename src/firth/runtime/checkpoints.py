"""When a run stops to keep its state, and whether a kept state belongs to this run."""

import json
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from firth.base.errors import InvalidValueError, brief, option
from firth.base.options import CHECKPOINT_MINUTES, RULES
from firth.runtime.cluster import Cluster, is_launched
from firth.runtime.progress import announce

State = dict[str, Any]
"""What a trainer needs in order to go on. It may hold JSON's types and arrays."""

# Why a checkpoint is due. Any higher cause is a signal's number, so processes agree by taking the largest.
NOT_DUE = 0
BY_TIME = 1

_SIGNAL_EXIT_STATUS = 128  # a shell reports this plus the signal's number

# How a message names a fact that is not an option.
_SUBJECTS = {
    "corpus": "the corpus",
    "method": "the method",
    "model": "the model",
    "processes": "the number of processes",
    "counts": "the window of the counts",
    "pinned": "a setting",
}


class Checkpoint(NamedTuple):
    done: float  # the share of the run
    facts: dict[str, Any]  # a run that goes on from here must have the same ones
    text_rules: int  # the version of the tokenizer's rules under which the run began
    state: State


class CheckpointStore(Protocol):
    """Where a run's latest checkpoint lies."""

    path: Path

    def put(self, checkpoint: Checkpoint) -> None: ...

    def clear(self) -> None: ...


def asks_to_stop(cause: int) -> bool:
    return cause > BY_TIME


class Checkpoints:
    """The checkpoints of one run. Without a store it keeps nothing, and leaves signals alone.

    The planner states the run's facts with `require`. The trainer calls `begin`, and goes on from `saved` if that is
    set. It trains within `watching`, and calls `save` whenever `cause` says so. Last comes `finish`.

    If the checkpoint that was `found` has other facts, it is refused when it `must_fit`, and is otherwise forgotten.
    """

    def __init__(
        self,
        store: CheckpointStore | None = None,
        *,
        minutes: float = CHECKPOINT_MINUTES,
        verbose: bool = False,
        found: Checkpoint | None = None,
        must_fit: bool = True,
    ) -> None:
        self.saved: State | None = None  # the state that the run goes on from
        self.is_interrupted = False  # the run gave a model but is not finished, so its checkpoint stays
        self.text_rules = found.text_rules if found else RULES
        self._store = store
        self._seconds = 60 * minutes
        self._verbose = verbose
        self._found = found
        self._must_fit = must_fit
        self._signal = NOT_DUE
        self._last_time = time.monotonic()
        self._facts: dict[str, Any] = {}

    def require(self, **facts: Any) -> None:
        """State what must not change on resuming. A costly digest is given as a function, which runs at most once."""
        for name, value in facts.items():
            self._facts[name] = cache(value) if callable(value) else value
            if self._found and name in self._found.facts:
                self._compare(name, self._found.facts[name])

    def earlier_fact(self, name: str) -> Any:
        """A fact of the checkpoint that the run will go on from; None if there is none, or if it lacks that fact."""
        return self._found.facts.get(name) if self._found else None

    def begin(self) -> None:
        """Call it once all facts are known."""
        self._require_same_in_all_processes()
        if self._found:
            self.say(f"Going on from {self._path}, {self._found.done:.0%} done.")
            self.saved = self._found.state
            self._found = None

    @property
    def cause(self) -> int:
        """Why a checkpoint is due in this process: `NOT_DUE`, `BY_TIME`, or the number of a signal."""
        if self._signal:
            return self._signal
        if self._store is not None and time.monotonic() - self._last_time >= self._seconds:
            return BY_TIME
        return NOT_DUE

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM wait for the next checkpoint. A second Ctrl-C does not."""

        def note(number: int, frame: object) -> None:
            is_second = self._signal != NOT_DUE and not is_launched()  # under torchrun, one signal arrives twice
            if number == signal.SIGINT and is_second:
                raise KeyboardInterrupt
            self._signal = number

        handlers = _replaceable_handlers() if self._store else {}
        self._last_time = time.monotonic()
        for number in handlers:
            signal.signal(number, note)
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        _stop_for(self._signal)

    def save(self, state: Callable[[], State], done: float, cause: int) -> None:
        """Only the first process asks for the state, and writes it. If the cause is a signal, the run then ends."""
        cluster = Cluster.current()
        if self._store and cluster.rank == 0:
            self._store.put(Checkpoint(done, self._plain_facts, self.text_rules, state()))
        self._last_time = time.monotonic()
        if asks_to_stop(cause):
            cluster.of_first(0)  # all wait here, or torchrun would end the first process while it writes
            self.say(f"Stopped at {done:.0%}. The same command with --resume goes on from {self._path}.")
            _stop_for(cause)

    def finish(self) -> None:
        """Call it once the result is safe."""
        if self._store and Cluster.current().rank == 0 and not self.is_interrupted:
            self._store.clear()

    def say(self, line: str) -> None:
        if self._verbose and Cluster.current().rank == 0:
            announce(line)

    def _require_same_in_all_processes(self) -> None:
        cluster = Cluster.current()
        if cluster.size == 1:
            return
        of_first = json.loads(cluster.text_of(0, json.dumps(self._plain_facts)))
        for name, value in self._plain_facts.items():
            if of_first.get(name) != value:
                raise InvalidValueError(f"Process {cluster.rank} has another {name} than the first. Give all the same.")

    def _compare(self, name: str, earlier: Any) -> None:
        fact = self._facts[name]
        now = _plain(fact)
        if now == earlier:
            return
        if not self._must_fit:
            self._found = None
            return
        change = "has changed" if callable(fact) else f"was {brief(earlier)}, and is now {brief(now)}"
        raise InvalidValueError(
            f"{self._path} is from another run: {_SUBJECTS.get(name) or option(name)} {change}. "
            "Give what that run had, or delete that folder to start afresh."
        )

    @property
    def _path(self) -> Path | None:
        return self._store.path if self._store else None

    @cached_property
    def _plain_facts(self) -> dict[str, Any]:
        return {name: _plain(value) for name, value in self._facts.items()}


def _replaceable_handlers() -> dict[signal.Signals, Any]:
    """A signal that is ignored stays so, and only the main thread may set a handler."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    return {number: handler for number, handler in handlers.items() if handler not in (signal.SIG_IGN, None)}


def _stop_for(cause: int) -> None:
    if cause == signal.SIGINT:
        raise KeyboardInterrupt
    if asks_to_stop(cause):
        raise SystemExit(_SIGNAL_EXIT_STATUS + cause)


def _plain(value: Any) -> Any:
    """A fact as it would come back from a checkpoint's JSON."""
    return json.loads(json.dumps(value() if callable(value) else value))
