"""`firth explore`."""

from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.serving import USUAL_SERVER, ServerOptions, run_server


def explore(models: list[str], /, *, server: ServerOptions = USUAL_SERVER, loading: Loading = USUAL_LOADING) -> None:
    """Serve a page to look at models in, and their JSON API.

    Unless the variable FIRTH_API_KEY holds a key, whoever reaches --host can query the models.

    Args:
        models: Anything that firth can load. No others are served.
    """
    run_server(models, server, loading, page=True)
