"""Where a sentence-transformers folder keeps its modules and their settings."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from firth.base.errors import brief
from firth.base.files import fault
from firth.formats.huggingface.settings_files import CONFIG, Settings, is_inside, read_json

MODULES = "modules.json"
MODEL_CONFIG = "config_sentence_transformers.json"
# The settings of the Transformer module, which reads the text. The first of these files that there is holds.
READER_CONFIGS = [
    f"sentence_{name}_config.json"
    for name in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]
WITH_WEIGHTS = ("Dense", "LayerNorm")
WITH_SETTINGS = ("Pooling", "Normalize", *WITH_WEIGHTS)


class SentenceModule(NamedTuple):
    kind: str  # its class. One that is not the library's own keeps its full name
    path: str  # of its folder, within the model's

    def file(self, name: str) -> str:
        return str(PurePosixPath(self.path, name))


def modules(folder: Path) -> list[SentenceModule]:
    """In the order in which they run. Dropout is left out, since it acts only in training."""
    found = []
    for entry in read_json(folder / MODULES, list):
        if not isinstance(entry, dict) or not is_inside(entry.get("path", "")):
            raise fault(folder / MODULES, None, f"{brief(entry)} is no module of this folder. Copy it again.")
        kind = str(entry.get("type"))
        if kind.startswith("sentence_transformers."):
            kind = kind.rpartition(".")[2]
        if kind != "Dropout":
            found.append(SentenceModule(kind, entry.get("path", "")))
    return found


def first_module(folder: Path) -> SentenceModule:
    """It holds the network and the tokenizer. Any other folder counts as one such module."""
    return next(iter(modules(folder)), SentenceModule("Transformer", ""))


def network_folder(folder: Path) -> Path:
    return folder / first_module(folder).path


def modules_with_weights(folder: Path) -> list[SentenceModule]:
    return [first_module(folder), *(module for module in modules(folder)[1:] if module.kind in WITH_WEIGHTS)]


def file_names(folder: Path) -> Iterator[str]:
    """Of the settings that `modules.json` leads to. Each depends on those before it, which a caller may fetch."""
    listed = modules(folder)
    if not listed:
        return
    yield MODEL_CONFIG
    yield from (module.file(CONFIG) for module in listed if module.kind in WITH_SETTINGS)
    if listed[0].kind == "Transformer":
        for name in map(listed[0].file, READER_CONFIGS):
            yield name
            if read_json(folder / name):
                return


def reader_config(folder: Path) -> Settings:
    network = network_folder(folder)
    for name in READER_CONFIGS:
        config = read_json(network / name)
        if config:
            return config
    return {}
