"""sentence-transformers' files, which say how a model makes one vector of a text."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NotRequired, TypedDict

from firth.base.errors import brief
from firth.base.files import fault
from firth.formats.huggingface.settings_files import Settings, is_inside, read_json

MODULES, MODEL_CONFIG = "modules.json", "config_sentence_transformers.json"
READER_CONFIGS = [  # the first that there is holds
    f"sentence_{name}_config.json"
    for name in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]
FLAGS = {  # how older files name each rule
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
_READER_FOLLOWED = ("max_seq_length", "do_lower_case")
_READER_HARMLESS = ("unpad_inputs", "query_length", "document_length", "query_expansion")  # not for a plain `encode`
_READER_USUAL = {
    "transformer_task": "feature-extraction",
    "module_output_name": "token_embeddings",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
}


class OwnPooling(TypedDict):
    rule: str
    unit: bool  # whether the result has length 1
    longest: NotRequired[int]  # of a sequence. Without it a long text is read in windows, and the rest does not apply
    prompt: NotRequired[str]  # stands before each text
    skips_prompt: NotRequired[bool]
    lowercase: NotRequired[bool]
    lacks: NotRequired[str]  # what firth does not have, so that it cannot give these vectors


def plain() -> OwnPooling:
    return {"rule": "mean", "unit": False}


def after_training(pooling: OwnPooling) -> OwnPooling:
    """A trained copy is a new model, and does not inherit a module that firth lacks."""
    return plain() if "lacks" in pooling else pooling


def file_names(folder: Path) -> Iterator[str]:
    """Of the files that `read` looks for. Each depends on those before it, which a caller may fetch meanwhile."""
    yield MODULES
    if not (modules := _modules(folder)):
        return
    yield MODEL_CONFIG
    yield from (config for kind, config in modules if kind in ("Pooling", "Normalize"))
    for name in READER_CONFIGS:
        yield name
        if read_json(folder / name):
            return


def read(folder: Path, positions: int, longest: float, is_export: bool) -> OwnPooling:
    """`longest` is the tokenizer's. firth's exports that state no length read a long text in windows."""
    modules, model = _modules(folder), read_json(folder / MODEL_CONFIG)
    if not modules or model.get("model_type") == "CrossEncoder":
        return plain()
    reader: Settings = next(filter(None, (read_json(folder / name) for name in READER_CONFIGS)), {})
    configs = dict(modules)
    if "Pooling" in configs and not (folder / configs["Pooling"]).is_file():
        return plain() | {"lacks": f"the file {configs['Pooling']}"}
    settings = {kind: read_json(folder / name) for kind, name in modules if kind in ("Pooling", "Normalize")}
    if lacks := _lacking([kind for kind, _ in modules], settings, reader, model):
        return plain() | {"lacks": lacks}

    pooling: OwnPooling = {"rule": _rules(settings["Pooling"])[0], "unit": "Normalize" in configs}
    if is_export and not reader.get("max_seq_length"):
        return pooling
    pooling["longest"] = int(min(reader.get("max_seq_length") or longest, positions))
    if prompt := (model.get("prompts") or {}).get(model.get("default_prompt_name")):
        pooling["prompt"] = prompt
        pooling["skips_prompt"] = not settings["Pooling"].get("include_prompt", True)
    if reader.get("do_lower_case"):
        pooling["lowercase"] = True
    return pooling


def exported(pooling: OwnPooling, dim: int) -> Settings:
    """The content of each file."""
    modules = [("Transformer", ""), ("Pooling", "1_Pooling")]
    if pooling["unit"]:
        modules.append(("Normalize", "2_Normalize"))
    settings = {"word_embedding_dimension": dim} | {flag: rule == pooling["rule"] for rule, flag in FLAGS.items()}
    prompts = {"default": pooling["prompt"]} if "prompt" in pooling else {}
    return {
        MODULES: [
            {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for number, (kind, path) in enumerate(modules)
        ],
        "1_Pooling/config.json": settings | {"include_prompt": not pooling.get("skips_prompt")},
        READER_CONFIGS[0]: {"max_seq_length": pooling.get("longest"), "do_lower_case": pooling.get("lowercase", False)},
        MODEL_CONFIG: {"prompts": prompts, "default_prompt_name": "default" if prompts else None},
    }


def _modules(folder: Path) -> list[tuple[str, str]]:
    """Each one's class, and its settings file."""
    modules = []
    for module in read_json(folder / MODULES, list):
        if not (isinstance(module, dict) and is_inside(path := module.get("path", ""))):
            raise fault(folder / MODULES, None, f"{brief(module)} is no module of this folder. Copy it again.")
        kind = str(module.get("type"))
        is_in_place = not (kind.endswith("Transformer") and path)
        if kind.startswith("sentence_transformers.") and is_in_place:
            kind = kind.rpartition(".")[2]
        modules.append((kind, str(PurePosixPath(path, "config.json"))))
    return modules


def _rules(settings: Settings) -> list[str]:
    given = settings.get("pooling_mode") or [rule for rule, flag in FLAGS.items() if settings.get(flag)] or "mean"
    return list(map(str, given)) if isinstance(given, list) else [str(given)]


def _lacking(kinds: list[str], settings: dict[str, Settings], reader: Settings, model: Settings) -> str | None:
    kinds = [kind for kind in kinds if kind != "Dropout"]
    for kind in kinds:
        if kind not in ("Transformer", "Pooling", "Normalize"):
            return f"the module {kind}"
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return f"the modules {', '.join(kinds)}, in that order"
    if len(rules := _rules(settings["Pooling"])) > 1 or rules[0] not in FLAGS:
        return f"the pooling_mode {' with '.join(rules)}"
    for name, value in settings.get("Normalize", {}).items():
        if name in ("module_input_name", "module_output_name") and value not in (None, "sentence_embedding"):
            return f"the {name} {brief(value)}"
    for name, value in reader.items():
        if value and name not in (*_READER_FOLLOWED, *_READER_HARMLESS) and value != _READER_USUAL.get(name):
            return f"the {name} {brief(value)}"
    return "truncate_dim" if model.get("truncate_dim") else None
