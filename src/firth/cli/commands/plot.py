"""`firth plot`."""

from typing import Annotated

from cyclopts import Parameter

from firth.base.errors import InvalidValueError, check_integer, require_extra
from firth.base.options import MapLayout
from firth.cli.arguments import K_NAMES, OUTPUT_NAMES, Json, Model, Overwrite
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded

USUAL_NEIGHBORS = 8
MOST_WORDS_WITH_NEIGHBORS = 12


def plot(
    model: Model,
    words: list[str],
    /,
    *,
    output: Annotated[str, Parameter(name=OUTPUT_NAMES)],
    k: Annotated[int | None, Parameter(name=K_NAMES)] = None,
    layout: MapLayout = "pca",
    loading: Loading = USUAL_LOADING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Draw a map of words and their neighbours.

    Args:
        output: A .png or .svg file.
        k: Neighbours of each word. By default 8; none for over 12 words, or for a BERT or GPT.
        layout: pca keeps the large distances, and tsne the neighbourhoods.
    """
    from firth.base.files import as_path

    target = as_path(output)
    format = target.suffix.lower().removeprefix(".")
    if format not in ("png", "svg"):
        raise InvalidValueError(f"{output} must end in .png or .svg, which says what to write.")
    require_extra("web", "matplotlib", "firth plot")
    from firth.formats.saving.outputs import writing
    from firth.models.lookup_tables import has_table
    from firth.pictures.word_map import word_map

    with guarded(target, overwrite, inputs=[model]):
        encoder = loading.encoder(model)
        if k is None:
            shows_neighbors = len(words) <= MOST_WORDS_WITH_NEIGHBORS and has_table(encoder)
            k = USUAL_NEIGHBORS if shows_neighbors else 0
        image = word_map(encoder, words, k=check_integer("k", k, least=0), layout=layout, format=format)
        with writing(target, overwrite) as file:
            file.write(image.content)
    print_saved(f"Saved {output}: {image.words:,} words.", {"output": output, "words": image.words}, json)
