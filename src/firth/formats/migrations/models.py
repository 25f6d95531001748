"""Models of earlier format versions."""

from firth.base.options import FIRST_RULES
from firth.formats.migrations import tasks, transformers
from firth.formats.stored import Kind, Stored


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
    tokenizer["stop_words"] = []


def _task(stored: Stored) -> None:
    tasks.from_version_1(stored)
    for settings in stored.settings["encoders"]:
        FROM_VERSION_1[settings["kind"]](Stored(settings, [], {}))


FROM_VERSION_1 = {
    Kind.VECTORS: _vectors,
    Kind.LANGUAGE_MODEL: _word_model,
    Kind.TRANSFORMER: transformers.from_version_1,
    Kind.TASK: _task,
}
