"""An object that lives in a process of its own, for a library that cannot share one.

multiprocessing would import the user's program there again, and its workers may have no children.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any

from firth.base.errors import LostProcessError

_PROGRAM = f"from {__name__} import serve; serve()"


class ObjectProcess:
    """It has the methods of `make(*arguments)`, and raises their errors. The process ends when this object does.

    After a fork, or a call that was cut short, the next call gets a new object in a new process.
    """

    def __init__(self, make: Callable[..., object], *arguments: object) -> None:
        self._make = partial(make, *arguments)
        self._worker = _Worker(self._make)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._call, method)

    def _call(self, method: str, *arguments: object) -> Any:
        if not self._worker.is_usable:
            self._worker = _Worker(self._make)
        return self._worker.ask((method, arguments))


class _Worker:
    def __init__(self, make: Callable[[], object]) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command = [sys.executable, "-P", "-c", _PROGRAM]  # -P: no module of the current folder is imported
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self._parent = os.getpid()
        self._lock = threading.Lock()
        self._end = weakref.finalize(self, _end, self._process, self._parent)
        self.ask(make)

    @property
    def is_usable(self) -> bool:
        return self._parent == os.getpid() and self._end.alive

    def ask(self, request: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with self._lock:
            try:
                _send(request, self._process.stdin)
                result, error = pickle.load(self._process.stdout)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError) as failure:
                self._end()
                cause = f"A process that firth started has ended, with status {self._process.returncode}"
                raise LostProcessError(f"{cause}. It may have run out of memory.") from failure
            except BaseException:  # its answer would be taken for that of the next request
                self._end()
                raise
        if error:
            raise error
        return result


def serve() -> None:
    """The worker's whole life. The first request makes the object, and each later one calls a method."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints stays out of them
    served = None
    with suppress(EOFError, BrokenPipeError):  # the parent has gone
        while True:
            request = pickle.load(sys.stdin.buffer)
            result = None
            error = None
            try:
                if served is None:
                    served = request()
                else:
                    method, arguments = request
                    result = getattr(served, method)(*arguments)
            except Exception as failure:
                error = failure
            _send((result, error), answers)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _end(process: "subprocess.Popen[bytes]", parent: int) -> None:
    if os.getpid() == parent:  # a forked child leaves it to its parent
        process.kill()
        with suppress(OSError), process:  # closes the pipes, and waits
            pass
