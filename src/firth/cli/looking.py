"""`firth explore` and `plot`."""

from typing import Annotated

from cyclopts import Parameter

import firth
from firth.base.errors import InvalidValueError, check_integer, require_extra
from firth.base.options import MapLayout
from firth.cli.arguments import Json, Loading, Model, Overwrite
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded


def explore(
    models: list[str],
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8765,
    allow_host: list[str] | None = None,
    loading: Loading = Loading(),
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
    from firth.server import server

    with server.listening(host, check_integer("port", port, least=0, most=65535)) as socket:
        loaded = {model: firth.load(model, **vars(loading)) for model in models}
        server.serve(loaded, socket, [host, *(allow_host or ())])


def plot(
    model: Model,
    words: list[str],
    /,
    *,
    output: Annotated[str, Parameter(name=["-o", "--output"])],
    k: Annotated[int | None, Parameter(name=["-k", "--k"])] = None,
    layout: MapLayout = "pca",
    loading: Loading = Loading(),
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Draw a map of words and their neighbours.

    Args:
        output: A .png or .svg file.
        k: Neighbours of each word. By default 8; none for over 12 words, or for a BERT or GPT.
        layout: pca keeps the large distances, and tsne the neighbourhoods.
    """
    from firth.base import files

    if (format := (target := files.as_path(output)).suffix.lower()[1:]) not in ("png", "svg"):
        raise InvalidValueError(f"{output} must end in .png or .svg, which says what to write.")
    require_extra("web", "matplotlib", "firth plot")
    from firth.formats.saving.outputs import writing
    from firth.models.lookup_tables import has_table
    from firth.pictures.word_map import word_map

    with guarded(target, overwrite, inputs=[model]):
        loaded = loading.load(model)
        k = 8 * (len(words) <= 12 and has_table(loaded)) if k is None else check_integer("k", k, least=0)
        image, count = word_map(loaded, words, k, layout, format)
        with writing(target, overwrite) as file:
            file.write(image)
    print_saved(f"Saved {output}: {count:,} words.", {"output": output, "words": count}, json)
