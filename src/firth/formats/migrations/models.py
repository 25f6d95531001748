"""Models of earlier format versions."""

import re

from firth.base.options import FIRST_RULES
from firth.formats.migrations import transformers
from firth.formats.stored import Kind, Stored

_SHARED_BILSTM = re.compile(r"^backbone\.(?=project|compare|forwards|backwards)")


def _vectors(stored: Stored) -> None:
    _word_model(stored)
    stored.settings.setdefault("pooling", "mean")
    stored.settings.setdefault("identity", False)
    stored.settings.setdefault("ngrams", None)


def _word_model(stored: Stored) -> None:
    tokenizer = stored.settings["tokenizer"]
    tokenizer.setdefault("phrases", [])
    tokenizer["rules"] = FIRST_RULES
    tokenizer["matching"] = "exact"


def _task(stored: Stored) -> None:
    stored.settings.setdefault("apart", False)
    for name in list(stored.arrays):
        stored.arrays[_SHARED_BILSTM.sub("backbone.bilstms.0.", name)] = stored.arrays.pop(name)
    for settings in stored.settings["encoders"]:
        FROM_VERSION_1[settings["kind"]](Stored(settings, [], {}))


FROM_VERSION_1 = {
    Kind.VECTORS: _vectors,
    Kind.LANGUAGE_MODEL: _word_model,
    Kind.TRANSFORMER: transformers.from_version_1,
    Kind.TASK: _task,
}
