"""Checkpoints of earlier format versions."""

from typing import Any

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
    is_static = facts["method"] in _STATIC_METHODS
    if is_static:
        facts["pinned"] = _settings_with_new_defaults(facts)
    states = static_states if is_static else network_states
    settings["state"] = states.from_version_1(settings["state"], facts)


def _settings_with_new_defaults(facts: dict[str, Any]) -> dict[str, Any]:
    """What a static run of version 1 had for them."""
    pinned: dict[str, Any] = {"whitening": 0.0}
    if facts["method"] == "glove":
        pinned["center"] = False
    if facts["method"] == "fasttext":
        pinned["learning_rate"] = facts.pop("learning_rate")
    return pinned
