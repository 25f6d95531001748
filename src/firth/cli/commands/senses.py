"""`firth senses`."""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

import firth
from firth.base.options import MOST_USES, SEED
from firth.cli.arguments import K_NAMES, Column, Encoding, Files, InputFormatOption, Json, Layer, Model, layer_named
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.output import print_json, print_text


def senses(
    model: Model,
    word: str,
    corpus: Files,
    /,
    *,
    k: Annotated[int | None, Parameter(name=K_NAMES)] = None,
    sentences: int = 3,
    max_uses: int = MOST_USES,
    layer: Layer = None,
    seed: int = SEED,
    column: Column = None,
    encoding: Encoding = None,
    input_format: InputFormatOption = None,
    loading: Loading = USUAL_LOADING,
    json: Json = False,
) -> None:
    """Group a word's uses in a corpus, and show typical sentences of each group.

    Args:
        corpus: Files, folders or globs; - is standard input.
        k: How many groups. By default as many as stand apart, up to 8.
        sentences: How many to show of each group.
        max_uses: A word with more uses is sampled.
    """
    found = firth.senses(
        loading.language_model(model),
        word,
        corpus,
        k=k,
        sentences=sentences,
        max_uses=max_uses,
        layer=layer_named(layer),
        seed=seed,
        encoding=encoding or "utf-8-sig",
        column=column,
        input_format=input_format,
    )
    if json:
        print_json([asdict(sense) for sense in found])
        return
    for number, sense in enumerate(found, start=1):
        heading = f"{number}. {sense.uses:,} use(s), {sense.share:.0%}"
        print_text("\n  ".join([heading, *sense.sentences]))
