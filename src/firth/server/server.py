"""The socket and the web server."""

import socket
from collections.abc import Mapping

import uvicorn

from firth.base.errors import InvalidValueError, option
from firth.models.encoder import Encoder
from firth.models.task_model import TaskModel
from firth.server.routes import create_app


def listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidValueError(f"Cannot listen on {host}: {cause}. Change {option('port')} or host.") from error


def serve(models: Mapping[str, Encoder | TaskModel], listener: socket.socket, hosts: list[str]) -> None:
    app, (host, port, *_) = create_app(models, hosts), listener.getsockname()
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an acknowledgement
    print(f"Open http://{f'[{host}]' if ':' in host else host}:{port}/  (Ctrl-C stops)", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", server_header=False, ws="none")).run([listener])
