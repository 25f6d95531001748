"""`firth next-sentence`."""

from firth.cli.arguments import Json, Model
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.output import print_json, print_table


def next_sentence(
    model: Model, first: str, second: str, /, *, loading: Loading = USUAL_LOADING, json: Json = False
) -> None:
    """Show BERT's probability that the second text follows the first."""
    probability = loading.language_model(model).next_sentence(first, second)
    if json:
        print_json({"probability": probability})
    else:
        print_table([[probability]])
