"""What `firth serve` and `firth explore` share: their options, and the way from them to a running server."""

import os
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from cyclopts import Parameter

from firth.base.errors import InvalidValueError, check_integer, option, require_extra
from firth.cli.arguments import Threads
from firth.cli.loading import Loading

if TYPE_CHECKING:
    from firth.server.limits import Limits

KEY_VARIABLE = "FIRTH_API_KEY"
LAST_PORT = 65535
MEGABYTE = 1_000_000
OPENMP_SPINS = 10_000  # enough to bridge two of a network's operations; GNU's default is 300,000


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = 8765
    """0 takes any free one."""
    allow_host: list[str] | None = None
    """A further name by which a server without a key may be asked for. May be repeated."""
    threads: Threads = None
    max_texts: int = 2048
    """The most texts of a request."""
    max_characters: int = 100_000
    """The most characters of one text."""
    max_megabytes: int = 32
    """The largest body of a request."""
    max_numbers: int = 10_000_000
    """The most numbers of an answer."""
    max_waiting: int = 256
    """The most requests that wait for one model. A further one gets 429."""

    def limits(self) -> "Limits":
        from firth.server.limits import Limits

        for keyword, value in asdict(self).items():
            if keyword.startswith("max_"):
                check_integer(keyword, value)
        return Limits(
            texts=self.max_texts,
            characters=self.max_characters,
            body_bytes=self.max_megabytes * MEGABYTE,
            numbers=self.max_numbers,
            waiting=self.max_waiting,
        )


USUAL_SERVER = ServerOptions()


def run_server(names: list[str], options: ServerOptions, loading: Loading, *, page: bool) -> None:
    _shorten_spinning()
    for module in ("fastapi", "uvicorn"):
        require_extra("web", module, "firth explore" if page else "firth serve")
    from firth.models.searchable import Searchable
    from firth.runtime.threads import command_threads
    from firth.server import listening
    from firth.server.access import Access, is_loopback
    from firth.server.app import create_app
    from firth.server.served_model import ServedModels

    port = check_integer("port", options.port, least=0, most=LAST_PORT)
    limits = options.limits()
    key = _key()
    is_public = key is None and not is_loopback(options.host)
    if is_public and not page:
        raise _needs_key("A server")
    # A port that is in use shows before the models are loaded.
    with command_threads(options.threads), listening.open_listener(options.host, port) as listener:
        models = loading.opened(names)
        if is_public and any(isinstance(model, Searchable) for model in models.values()):
            raise _needs_key("A search of your documents")
        access = Access([options.host, *(options.allow_host or ())], key)
        served = ServedModels(models, limits)
        with listening.ending_promptly():
            served.warm_up()
        app = create_app(served, access, page=page)
        url = listening.url_of(listener)
        invitation = f"Open {url}" if page else f"Serving {url}v1"
        print(f"{invitation}  (Ctrl-C stops)", flush=True)
        listening.serve(app, listener)


def _shorten_spinning() -> None:
    """A server shares its cores. When one is taken, PyTorch's idle threads would spin in the way of the others.

    OpenMP reads this when PyTorch is imported.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", str(OPENMP_SPINS))


def _key() -> str | None:
    """It is no option, since every user of a machine can read a command line."""
    key = os.environ.get(KEY_VARIABLE)
    if key is None:
        return None
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InvalidValueError(f"{KEY_VARIABLE} is empty, or is not plain ASCII. Set it to a long random text.")
    return key


def _needs_key(subject: str) -> InvalidValueError:
    cure = f"Set the variable {KEY_VARIABLE} to a long random text, or leave out {option('host')}."
    return InvalidValueError(f"{subject} that other machines can reach needs a key. {cure}")
