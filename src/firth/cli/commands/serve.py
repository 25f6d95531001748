"""`firth serve`."""

from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.serving import USUAL_SERVER, ServerOptions, run_server


def serve(models: list[str], /, *, server: ServerOptions = USUAL_SERVER, loading: Loading = USUAL_LOADING) -> None:
    """Serve vectors by OpenAI's protocol, and searches and predictions as JSON.

    If the variable FIRTH_API_KEY is set, requests must bring that key. Any --host but loopback needs one.

    Args:
        models: Models and collections: anything that firth can load. No others are served.
    """
    run_server(models, server, loading, page=False)
