"""The socket and the web server."""

import socket
from collections.abc import Mapping

import uvicorn

from firth.base.errors import InvalidValueError, option
from firth.models.encoder import Encoder
from firth.models.task_model import TaskModel
from firth.server.app import create_app


def open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if _is_ipv6(host) else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidValueError(f"Cannot listen on {host}: {cause}. Change {option('port')} or host.") from error


def serve(models: Mapping[str, Encoder | TaskModel], listener: socket.socket, hosts: list[str]) -> None:
    app = create_app(models, hosts)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an acknowledgement
    print(f"Open {_url_of(listener)}  (Ctrl-C stops)", flush=True)
    config = uvicorn.Config(app, log_level="warning", server_header=False, ws="none")
    uvicorn.Server(config).run([listener])


def _url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    if _is_ipv6(host):
        host = f"[{host}]"
    return f"http://{host}:{port}/"


def _is_ipv6(host: str) -> bool:
    return ":" in host
