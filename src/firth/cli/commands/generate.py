"""`firth generate`."""

from firth.base.options import MAX_TOKENS
from firth.cli.arguments import Json, Model
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.output import print_json, print_text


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
    loading: Loading = USUAL_LOADING,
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
    text = loading.language_model(model).generate(
        prompt, max_tokens=max_tokens, temperature=temperature, top_k=top_k, top_p=top_p, seed=seed
    )
    if json:
        print_json({"prompt": prompt, "text": text})
    else:
        print_text(text)
