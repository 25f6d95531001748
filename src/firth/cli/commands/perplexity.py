"""`firth perplexity`."""

from dataclasses import asdict, astuple

from firth.cli.arguments import Column, Encoding, Files, InputFormatOption, Json, Model
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.output import print_json, print_table


def perplexity(
    model: Model,
    files: Files,
    /,
    *,
    column: Column = None,
    encoding: Encoding = None,
    input_format: InputFormatOption = None,
    loading: Loading = USUAL_LOADING,
    json: Json = False,
) -> None:
    """Show how well a language model predicts a text, and how many of its words are unknown.

    Args:
        files: Files, folders or globs; - is standard input.
    """
    scorer = loading.language_model(model)
    result = scorer.perplexity(files, encoding=encoding or "utf-8-sig", column=column, input_format=input_format)
    if json:
        print_json(asdict(result))
    else:
        print_table([astuple(result)], header=list(asdict(result)))
