"""`firth perplexity` and `generate`."""

from dataclasses import asdict, astuple
from typing import Annotated

import firth
from firth.cli.options import FILE_OR_STANDARD_INPUT, Column, Device, Encoding, Json, Model, Precision
from firth.cli.output import print_json, print_table, print_text
from firth.errors import InvalidValueError
from firth.options import MAX_TOKENS, ComputePrecision


def perplexity(
    model: Model,
    files: Annotated[list[str], FILE_OR_STANDARD_INPUT],
    /,
    *,
    column: Column = None,
    encoding: Encoding = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """Show how well a language model predicts a text, and how many of its words are unknown.

    Args:
        files: Files, folders or globs; - is standard input.
    """
    result = _language_model(model, device, None).perplexity(files, encoding=encoding or "utf-8-sig", column=column)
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
    device: Device = None,
    precision: Precision = None,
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
    text = _language_model(model, device, precision).generate(
        prompt, max_tokens=max_tokens, temperature=temperature, top_k=top_k, top_p=top_p, seed=seed
    )
    if json:
        print_json({"prompt": prompt, "text": text})
    else:
        print_text(text)


def _language_model(name: str, device: str | None, precision: ComputePrecision | None) -> "firth.LanguageModel":
    if not isinstance(model := firth.load(name, device=device, precision=precision), firth.LanguageModel):
        raise InvalidValueError(f"{name} holds static vectors, which give no probabilities of text. Train an rnnlm.")
    return model
