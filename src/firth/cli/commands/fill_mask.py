"""`firth fill-mask`."""

from firth.cli.arguments import Json, K, Model
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.output import print_json, print_table


def fill_mask(model: Model, text: str, /, *, k: K = 10, loading: Loading = USUAL_LOADING, json: Json = False) -> None:
    """Show BERT's guesses for each [MASK] in a text."""
    masks = loading.language_model(model).fill_mask(text, k)
    numbered = [(number, guess) for number, guesses in enumerate(masks, start=1) for guess in guesses]
    if json:
        print_json([{"mask": number, **guess._asdict()} for number, guess in numbered])
    elif len(masks) == 1:
        print_table(masks[0])
    else:
        print_table((number, *guess) for number, guess in numbered)
