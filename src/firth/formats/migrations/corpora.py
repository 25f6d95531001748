"""Prepared corpora of earlier format versions."""

from firth.base.options import FIRST_RULES
from firth.formats.stored import Section, Stored


def from_version_1(stored: Stored) -> None:
    tokenizer = stored.settings["tokenizer"]
    tokenizer["rules"] = FIRST_RULES
    tokenizer["matching"] = "parts"  # for the models that will be trained on it
    tokenizer["stop_words"] = []
    if Section.TRAINING in stored.sections:
        stored.sections[Section.TEXT] = stored.sections.pop(Section.TRAINING)
