"""The hidden lock that makes a process an output's only writer, and the hidden folder in which it prepares that output.

Both lie beside the output, or within it if it is a folder already. The system frees the lock of a process that dies, so
a draft whose lock is free belongs to nobody.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from firth.base.digests import digest
from firth.base.errors import OutputExistsError
from firth.runtime.progress import announce

PATIENCE = 2.0  # seconds for which a writer waits in silence
POLL = 0.01  # seconds between two tries
_FOR_EVER = -1  # as filelock's timeout

# A lock is STEM.lock, and a draft is STEM-RANDOM.tmp. A draft's name without the random part is still cleared away.
_HIDDEN_NAME = re.compile(r"(?P<stem>\.firth-[0-9a-f]{12})(\.lock|(-[0-9a-f]{8})?\.tmp)")
_held: ContextVar[frozenset[Path]] = ContextVar("locks that this thread holds", default=frozenset())


def is_draft_or_lock(name: str) -> bool:
    return bool(_HIDDEN_NAME.fullmatch(name))


@contextmanager
def sole_writer(target: Path, waits: bool) -> Iterator[Path]:
    """Gives the lock, which a thread may take again. Unless it `waits`, another writer is a reason to refuse."""
    with ExitStack() as locks:
        if not target.is_dir():
            lock = _lock_path(target.parent, target.name)
            locks.enter_context(_taking_turn(lock, target, waits))
        if target.is_dir():  # it is asked again, since the writer before this one may have made the folder
            lock = _lock_path(target, "")
            locks.enter_context(_taking_turn(lock, target, waits))
        yield lock


@contextmanager
def draft_under(lock: Path) -> Iterator[Path]:
    """An empty folder, which goes afterwards with whatever is left in it."""
    draft = lock.with_name(f"{lock.stem}-{os.urandom(4).hex()}.tmp")
    try:
        draft.mkdir()
        yield draft
    finally:
        _delete(draft)


@contextmanager
def _taking_turn(lock: Path, target: Path, waits: bool) -> Iterator[None]:
    from filelock import Timeout

    if lock in _held.get():
        yield
        return
    with ExitStack() as stack:
        try:
            stack.enter_context(_holding(lock, PATIENCE))
        except Timeout:
            _require_room_for(lock)
            if not waits:
                cure = "Choose another name, or let that one finish."
                raise OutputExistsError(f"Another run is writing {target} already. {cure}") from None
            announce(f"Waiting for another run that is writing {target}.")
            stack.enter_context(_holding(lock, _FOR_EVER))
        _clear_dead_drafts(lock)
        yield


def _require_room_for(lock: Path) -> None:
    """filelock also times out where it can make no file. Making a draft there raises the real error."""
    with draft_under(lock):
        pass


@contextmanager
def _holding(lock: Path, seconds: float) -> Iterator[None]:
    from filelock import FileLock

    with FileLock(lock).acquire(timeout=seconds, poll_interval=POLL):
        before = _held.set(_held.get() | {lock})
        try:
            yield
        finally:
            _held.reset(before)
            with suppress(OSError):  # Windows keeps an open file, and there filelock removes it
                lock.unlink()  # filelock starts again if the file that it has locked is gone


def _clear_dead_drafts(own_lock: Path) -> None:
    folder = own_lock.parent
    names = []
    with suppress(PermissionError):  # a folder may take files and not list them
        names = os.listdir(folder)
    for name in names:
        hidden = _HIDDEN_NAME.fullmatch(name)
        if not hidden:
            continue
        lock = folder / f"{hidden['stem']}.lock"
        with suppress(OSError):  # its writer is alive, or is another user
            if lock == own_lock:
                _delete_if_draft(folder / name)
            elif lock not in _held.get():
                with _holding(lock, seconds=0):  # which removes the lock's file afterwards
                    _delete_if_draft(folder / name)


def _delete_if_draft(path: Path) -> None:
    if path.suffix == ".tmp":
        _delete(path)


def _lock_path(folder: Path, name: str) -> Path:
    """On some systems, names that differ in letter case are one file."""
    return folder / f".firth-{digest([name.casefold()])[:12]}.lock"


def _delete(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
