"""The socket and the web server."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import uvicorn
from fastapi import FastAPI

from firth.base.errors import InvalidValueError, option, warn

GRACE_SECONDS = 3  # after a signal, for the requests that have begun
LAST_SECONDS = 4  # after which the process ends, whatever a model is doing
IDLE_SECONDS = 75  # longer than clients keep a connection, or they would send on one that is being closed
BY_SIGNAL = 128  # as in a shell, the exit status is this plus the signal's number


def open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if _is_ipv6(host) else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidValueError(f"Cannot listen on {host}: {cause}. Change {option('port')} or host.") from error


def serve(app: FastAPI, listener: socket.socket) -> None:
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an acknowledgement
    config = uvicorn.Config(app, log_level="warning", server_header=False, ws="none", timeout_keep_alive=IDLE_SECONDS)
    _PromptServer(config).run([listener])


@contextmanager
def ending_promptly() -> Iterator[None]:
    """For a signal that comes while models work, but before the web server runs."""
    try:
        yield
    except KeyboardInterrupt:
        _set_deadline(BY_SIGNAL + signal.SIGINT)
        raise
    except SystemExit as stop:
        _set_deadline(int(stop.code or 0))
        raise


def _set_deadline(exit_status: int) -> None:
    """Python waits for its threads before it exits, and a model's thread cannot be interrupted."""
    deadline = threading.Timer(LAST_SECONDS, os._exit, [exit_status])
    deadline.daemon = True
    deadline.start()


class _PromptServer(uvicorn.Server):
    _exit_status = 0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._exit_status = BY_SIGNAL + sig
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        _set_deadline(self._exit_status)
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self._end_requests)
        await super().shutdown(sockets)

    def _end_requests(self) -> None:
        """Each then answers 503. uvicorn's own time limit would log this as an error, in its own terms."""
        requests = self.server_state.tasks
        if requests:
            warn(f"Stopping without {len(requests):,} request(s) that did not finish in {GRACE_SECONDS} seconds.")
        for request in requests:
            request.cancel()


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    if _is_ipv6(host):
        host = f"[{host}]"
    return f"http://{host}:{port}/"


def _is_ipv6(host: str) -> bool:
    return ":" in host
