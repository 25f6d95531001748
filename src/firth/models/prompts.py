"""The text that a published model wants before each of the user's, such as "query: "."""

from collections.abc import Mapping

from firth.base.errors import InvalidValueError, brief, option
from firth.base.files import listed

DOCUMENT_PROMPTS = ("document", "passage", "corpus")  # the names that sentence-transformers tries, in its order


def prompt_text(prompts: Mapping[str, str], name: str | None, default: str | None = None) -> str:
    """Of the prompt that is named, or else of the default one. The empty name stands for no prompt."""
    check_prompt(prompts, name)
    chosen = default if name is None else name
    return prompts[chosen] if chosen else ""


def check_prompt(prompts: Mapping[str, str], name: object) -> None:
    if not isinstance(name, str | None):
        raise InvalidValueError(f"{option('prompt')} is the name of a prompt, such as query; not {brief(name)}.")
    if name and name not in prompts:
        offered = f"Its prompts are {listed(prompts)}" if prompts else f"It has none, so leave out {option('prompt')}"
        cure = "Put a prompt of your own before each text."
        raise InvalidValueError(f"This model has no prompt named {brief(name)}. {offered}. {cure}")


def query_prompt(prompts: Mapping[str, str]) -> str | None:
    """The name of the prompt for a question. None stands for the model's default one."""
    return "query" if "query" in prompts else None


def document_prompt(prompts: Mapping[str, str]) -> str | None:
    """The name of the prompt for a text that is to be found. None stands for the model's default one."""
    names = [name for name in DOCUMENT_PROMPTS if name in prompts]
    with_text = [name for name in names if prompts[name]]  # the library saves an empty `document` beside `passage`
    return next(iter(with_text or names), None)
