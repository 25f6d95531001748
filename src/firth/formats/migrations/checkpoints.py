"""Checkpoints of earlier format versions."""

from firth.base.options import FIRST_RULES
from firth.formats.migrations import network_states, static_states
from firth.formats.stored import Stored

_STATIC_METHODS = ("skipgram", "cbow", "fasttext", "glove")
_FIRST_TEMPLATE = 1  # the version of the special pieces that a fine-tuned transformer puts around its texts


def from_version_1(stored: Stored) -> None:
    """An array of the state is still its entry in the manifest, so it can be moved and not read."""
    settings = stored.settings
    settings["text_rules"] = FIRST_RULES
    facts = settings["facts"]
    is_task = "frozen" in facts
    if is_task:
        facts.setdefault("template", _FIRST_TEMPLATE)
    states = static_states if facts["method"] in _STATIC_METHODS else network_states
    settings["state"] = states.from_version_1(settings["state"], facts)
