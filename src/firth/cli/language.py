"""`firth perplexity`, `generate`, `fill-mask`, `next-sentence` and `senses`."""

from dataclasses import asdict, astuple
from typing import Annotated

from cyclopts import Parameter

import firth
from firth.base.errors import InvalidValueError
from firth.base.options import MAX_TOKENS, MOST_USES, SEED
from firth.cli.arguments import FILE_OR_STANDARD_INPUT, Column, Encoding, Json, K, Layer, Loading, Model, layer_named
from firth.cli.output import print_json, print_table, print_text


def perplexity(
    model: Model,
    files: Annotated[list[str], FILE_OR_STANDARD_INPUT],
    /,
    *,
    column: Column = None,
    encoding: Encoding = None,
    loading: Loading = Loading(),
    json: Json = False,
) -> None:
    """Show how well a language model predicts a text, and how many of its words are unknown.

    Args:
        files: Files, folders or globs; - is standard input.
    """
    result = _language_model(model, loading).perplexity(files, encoding=encoding or "utf-8-sig", column=column)
    if json:
        print_json(asdict(result))
    else:
        print_table([astuple(result)], header=list(asdict(result)))


def generate(
    model: Model,
    prompt: str = "",
    /,
    *,
    max_tokens: int = MAX_TOKENS,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
    seed: int | None = None,
    loading: Loading = Loading(),
    json: Json = False,
) -> None:
    """Show the text that a language model writes after a prompt.

    Args:
        max_tokens: Stop after so many tokens.
        temperature: Lower is more predictable, and 0 always takes the likeliest token.
        top_k: Draw among so many of the likeliest tokens.
        top_p: Draw among the fewest tokens that have this probability together.
        seed: The same seed gives the same text.
    """
    text = _language_model(model, loading).generate(
        prompt, max_tokens=max_tokens, temperature=temperature, top_k=top_k, top_p=top_p, seed=seed
    )
    if json:
        print_json({"prompt": prompt, "text": text})
    else:
        print_text(text)


def fill_mask(model: Model, text: str, /, *, k: K = 10, loading: Loading = Loading(), json: Json = False) -> None:
    """Show BERT's guesses for each [MASK] in a text."""
    guesses = _language_model(model, loading).fill_mask(text, k)
    rows = [(number, *guess) for number, found in enumerate(guesses, 1) for guess in found]
    if json:
        print_json([dict(zip(("mask", "word", "score"), row, strict=True)) for row in rows])
    else:
        print_table(row[len(guesses) == 1 :] for row in rows)


def next_sentence(
    model: Model, first: str, second: str, /, *, loading: Loading = Loading(), json: Json = False
) -> None:
    """Show BERT's probability that the second text follows the first."""
    probability = _language_model(model, loading).next_sentence(first, second)
    if json:
        print_json({"probability": probability})
    else:
        print_table([[probability]])


def senses(
    model: Model,
    word: str,
    corpus: Annotated[list[str], FILE_OR_STANDARD_INPUT],
    /,
    *,
    k: Annotated[int | None, Parameter(name=["-k", "--k"])] = None,
    sentences: int = 3,
    max_uses: int = MOST_USES,
    layer: Layer = None,
    seed: int = SEED,
    column: Column = None,
    encoding: Encoding = None,
    loading: Loading = Loading(),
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
        _language_model(model, loading),
        word,
        corpus,
        k=k,
        sentences=sentences,
        max_uses=max_uses,
        layer=layer_named(layer),
        seed=seed,
        encoding=encoding or "utf-8-sig",
        column=column,
    )
    if json:
        return print_json([asdict(sense) for sense in found])
    for number, sense in enumerate(found, 1):
        print_text("\n  ".join([f"{number}. {sense.uses:,} use(s), {sense.share:.0%}", *sense.sentences]))
    return None


def _language_model(name: str, loading: Loading) -> "firth.LanguageModel":
    if not isinstance(model := loading.load(name), firth.LanguageModel):
        raise InvalidValueError(
            f"{name} holds static vectors, and this needs a language model. Try rnnlm, or a BERT or GPT."
        )
    return model
