"""sentence-transformers' files, which say how a model makes one vector of a text."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple, NotRequired, TypedDict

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

# The pooling modes, each with the flag by which older files name it.
_MODE_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
_MODULES_WITH_SETTINGS = ("Pooling", "Normalize")
_READER_KNOWN = ("max_seq_length", "do_lower_case")
_READER_HARMLESS = ("unpad_inputs", "query_length", "document_length", "query_expansion")  # not for a plain `encode`
_READER_USUAL = {
    "transformer_task": "feature-extraction",
    "module_output_name": "token_embeddings",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
}


class OwnPooling(TypedDict):
    rule: str  # a pooling mode
    unit: bool  # whether the result has length 1
    max_seq_length: NotRequired[int]  # where sentence-transformers cuts a text. firth keeps it only for an export
    prompt: NotRequired[str]  # stands before each text
    skips_prompt: NotRequired[bool]
    lowercase: NotRequired[bool]
    lacks: NotRequired[str]  # what firth does not have, so that it cannot give these vectors


class SentenceModule(NamedTuple):
    kind: str  # its class
    config_file: str


def plain() -> OwnPooling:
    return {"rule": "mean", "unit": False}


def lacking(what: str) -> OwnPooling:
    return plain() | {"lacks": what}


def after_training(pooling: OwnPooling) -> OwnPooling:
    """A trained copy is a new model, and does not inherit a module that firth lacks."""
    return plain() if "lacks" in pooling else pooling


def file_names(folder: Path) -> Iterator[str]:
    """Of the files that `read` looks for. Each depends on those before it, which a caller may fetch meanwhile."""
    yield MODULES
    modules = _read_modules(folder)
    if not modules:
        return
    yield MODEL_CONFIG
    yield from (module.config_file for module in modules if module.kind in _MODULES_WITH_SETTINGS)
    for name in READER_CONFIGS:
        yield name
        if read_json(folder / name):
            return


def read(folder: Path, *, positions: int, longest: float, is_export: bool) -> OwnPooling:
    """`positions` is the network's longest sequence, and `longest` the tokenizer's."""
    modules = _read_modules(folder)
    model = read_json(folder / MODEL_CONFIG)
    if not modules or model.get("model_type") == "CrossEncoder":
        return plain()
    reader = _read_reader_config(folder)
    files = {module.kind: module.config_file for module in modules if module.kind in _MODULES_WITH_SETTINGS}
    if "Pooling" in files and not (folder / files["Pooling"]).is_file():
        return lacking(f"the file {files['Pooling']}")
    settings = {kind: read_json(folder / name) for kind, name in files.items()}
    lacks = _lacking_module(modules) or _lacking_setting(settings, reader, model)
    if lacks:
        return lacking(lacks)

    (mode,) = _modes(settings["Pooling"])
    pooling = OwnPooling(rule=mode, unit="Normalize" in files)
    stated_length = reader.get("max_seq_length")
    if is_export and not stated_length:  # the model was no sentence-transformers model before its export
        return pooling
    pooling["max_seq_length"] = int(min(stated_length or longest, positions))
    prompts = model.get("prompts") or {}
    prompt = prompts.get(model.get("default_prompt_name"))
    if prompt:
        pooling["prompt"] = prompt
        pooling["skips_prompt"] = not settings["Pooling"].get("include_prompt", True)
    if reader.get("do_lower_case"):
        pooling["lowercase"] = True
    return pooling


def exported(pooling: OwnPooling, dim: int) -> Settings:
    """The content of each file, by its path."""
    folders = {"Transformer": "", "Pooling": "1_Pooling"}
    if pooling["unit"]:
        folders["Normalize"] = "2_Normalize"
    modules = [
        {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for number, (kind, path) in enumerate(folders.items())
    ]
    flags = {flag: mode == pooling["rule"] for mode, flag in _MODE_FLAGS.items()}
    prompts = {"default": pooling["prompt"]} if "prompt" in pooling else {}
    return {
        MODULES: modules,
        f"{folders['Pooling']}/{CONFIG}": {
            "word_embedding_dimension": dim,
            **flags,
            "include_prompt": not pooling.get("skips_prompt"),
        },
        READER_CONFIGS[0]: {
            "max_seq_length": pooling.get("max_seq_length"),
            "do_lower_case": pooling.get("lowercase", False),
        },
        MODEL_CONFIG: {"prompts": prompts, "default_prompt_name": "default" if prompts else None},
    }


def _read_modules(folder: Path) -> list[SentenceModule]:
    """A module that is not the library's own keeps its full name, and so does a network in a folder of its own."""
    modules = []
    for entry in read_json(folder / MODULES, list):
        if not isinstance(entry, dict) or not is_inside(entry.get("path", "")):
            raise fault(folder / MODULES, None, f"{brief(entry)} is no module of this folder. Copy it again.")
        path = entry.get("path", "")
        kind = str(entry.get("type"))
        is_network_elsewhere = kind.endswith("Transformer") and path
        if kind.startswith("sentence_transformers.") and not is_network_elsewhere:
            kind = kind.rpartition(".")[2]
        modules.append(SentenceModule(kind, str(PurePosixPath(path, CONFIG))))
    return modules


def _read_reader_config(folder: Path) -> Settings:
    for name in READER_CONFIGS:
        config = read_json(folder / name)
        if config:
            return config
    return {}


def _modes(pooling_config: Settings) -> list[str]:
    named = pooling_config.get("pooling_mode")
    if named:
        return [str(mode) for mode in named] if isinstance(named, list) else [str(named)]
    flagged = [mode for mode, flag in _MODE_FLAGS.items() if pooling_config.get(flag)]
    return flagged or ["mean"]


def _lacking_module(modules: list[SentenceModule]) -> str | None:
    kinds = [module.kind for module in modules if module.kind != "Dropout"]
    for kind in kinds:
        if kind not in ("Transformer", "Pooling", "Normalize"):
            return f"the module {kind}"
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return f"the modules {', '.join(kinds)}, in that order"
    return None


def _lacking_setting(by_module: dict[str, Settings], reader: Settings, model: Settings) -> str | None:
    modes = _modes(by_module["Pooling"])
    if len(modes) > 1 or modes[0] not in _MODE_FLAGS:
        return f"the pooling_mode {' with '.join(modes)}"
    for name, value in by_module.get("Normalize", {}).items():
        if name in ("module_input_name", "module_output_name") and value not in (None, "sentence_embedding"):
            return f"the {name} {brief(value)}"
    for name, value in reader.items():
        if value and name not in (*_READER_KNOWN, *_READER_HARMLESS) and value != _READER_USUAL.get(name):
            return f"the {name} {brief(value)}"
    return "truncate_dim" if model.get("truncate_dim") else None
