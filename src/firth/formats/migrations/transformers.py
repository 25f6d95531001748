"""BERTs and GPTs of earlier format versions."""

from firth.base.options import FIRST_RULES
from firth.formats.stored import Stored


def from_version_1(stored: Stored) -> None:
    settings = stored.settings
    settings.setdefault("history", [])
    settings["rules"] = FIRST_RULES
    # Only the tokenizer knows the ids of the special pieces, so the loader makes the template of this version.
    settings.setdefault("template", {"version": 1})
