"""The hidden lock that makes a process an output's only writer, and the hidden folder in which it prepares that output.

Both lie beside the output, or within it if it is a folder already. The system frees the lock of a process that dies, so
a draft whose lock is free belongs to nobody.
"""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from firth.base.digests import digest
from firth.base.errors import OutputExistsError
from firth.runtime.progress import announce

PATIENCE, POLL = 2.0, 0.01  # seconds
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
            locks.enter_context(_turn(lock, target, waits))
        if target.is_dir():  # perhaps only since the writer before this one
            lock = _lock_path(target, "")
            locks.enter_context(_turn(lock, target, waits))
        yield lock


@contextmanager
def draft_under(lock: Path) -> Iterator[Path]:
    """An empty folder, which goes afterwards with whatever is left in it."""
    draft = lock.with_name(f"{lock.stem}-{secrets.token_hex(4)}.tmp")
    try:
        draft.mkdir()
        yield draft
    finally:
        _delete(draft)


@contextmanager
def _turn(lock: Path, target: Path, waits: bool) -> Iterator[None]:
    from filelock import Timeout

    if lock in _held.get():
        yield
        return
    with ExitStack() as stack:
        try:
            stack.enter_context(_holding(lock, PATIENCE))
        except Timeout:
            with draft_under(lock):  # filelock also waits where it can make no file, and this says why
                pass
            if not waits:
                cure = "Choose another name, or let that one finish."
                raise OutputExistsError(f"Another run is writing {target} already. {cure}") from None
            announce(f"Waiting for another run that is writing {target}.")
            stack.enter_context(_holding(lock, seconds=-1))
        _clear_dead_drafts(lock)
        yield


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
    for found in filter(None, map(_HIDDEN_NAME.fullmatch, names)):
        path = folder / found.string
        lock = folder / f"{found['stem']}.lock"
        if lock != own_lock and lock in _held.get():
            continue
        with suppress(OSError), ExitStack() as stack:  # its writer is alive, or is another user
            if lock != own_lock:
                stack.enter_context(_holding(lock, seconds=0))
            if path != lock:
                _delete(path)


def _lock_path(folder: Path, name: str) -> Path:
    """On some systems, names that differ in letter case are one file."""
    return folder / f".firth-{digest([name.casefold()])[:12]}.lock"


def _delete(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
