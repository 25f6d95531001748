"""`firth explore`."""

from firth.base.errors import check_integer, require_extra
from firth.cli.arguments import Threads
from firth.cli.loading import USUAL_LOADING, Loading

LAST_PORT = 65535


def explore(
    models: list[str],
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8765,
    allow_host: list[str] | None = None,
    threads: Threads = None,
    loading: Loading = USUAL_LOADING,
) -> None:
    """Serve a page to look at models in, and their JSON API.

    Args:
        models: Anything that firth can load. No others are served.
        host: The address to listen on. There is no password, so whoever reaches it can query the models.
        port: 0 takes any free one.
        allow_host: A further name by which the page may be asked for. May be repeated.
    """
    for module in ("fastapi", "uvicorn"):
        require_extra("web", module, "firth explore")
    from firth.runtime.threads import command_threads
    from firth.server.listening import open_listener, serve

    port = check_integer("port", port, least=0, most=LAST_PORT)
    # A port that is in use shows before the models are loaded.
    with command_threads(threads), open_listener(host, port) as listener:
        serve(loading.models(models), listener, hosts=[host, *(allow_host or ())])
