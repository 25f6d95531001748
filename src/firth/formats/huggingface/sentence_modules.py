"""sentence-transformers' settings, which say how a model makes one vector of a text.

prompt + text → network → pooling modes, side by side → steps such as Dense → unit length → truncate_dim
"""

from pathlib import Path
from typing import NotRequired, TypedDict

from firth.base.errors import brief
from firth.base.files import fault
from firth.formats.huggingface import sentence_files
from firth.formats.huggingface.export_folder import WEIGHTS
from firth.formats.huggingface.sentence_files import (
    MODEL_CONFIG,
    MODULES,
    READER_CONFIGS,
    WITH_WEIGHTS,
    SentenceModule,
)
from firth.formats.huggingface.settings_files import CONFIG, Settings, read_json
from firth.formats.stored import Arrays

# Of a Dense module: classes of torch.nn, each by the name under which sentence-transformers saves it.
ACTIVATIONS = {"Identity": "torch.nn.modules.linear.Identity"} | {
    name: f"torch.nn.modules.activation.{name}"
    for name in ("Tanh", "ReLU", "GELU", "SiLU", "Sigmoid", "ELU", "LeakyReLU", "Mish", "Softplus")
}
# The pooling modes, each with the flag by which older files name it. Their vectors are joined in this order.
_MODE_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
# The modules that may follow the pooling, with the settings that firth keeps of each.
_STEP_SETTINGS = {
    "Dense": ("in_features", "out_features", "bias", "activation_function", "use_residual"),
    "LayerNorm": ("dimension",),
    "Normalize": (),
}
_IMPLIED_PROMPTS = ("query", "document")  # empty, where a model does not list them
_READER_KNOWN = ("max_seq_length", "do_lower_case")
_READER_HARMLESS = ("unpad_inputs", "query_length", "document_length", "query_expansion")  # not for a plain `encode`
_READER_USUAL = {
    "transformer_task": "feature-extraction",
    "module_output_name": "token_embeddings",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
}


class PoolingStep(TypedDict):
    """A module that follows the pooling. The names of its weights begin with its number among the steps."""

    kind: str
    settings: Settings


class OwnPooling(TypedDict):
    rule: str | list[str]  # a pooling mode, or several
    unit: bool  # whether the result of the steps gets length 1
    steps: NotRequired[list[PoolingStep]]
    truncate_dim: NotRequired[int]
    prompts: NotRequired[dict[str, str]]  # by their names; one of them may stand before each text
    default_prompt: NotRequired[str]  # a name
    skips_prompt: NotRequired[bool]
    lowercase: NotRequired[bool]
    max_seq_length: NotRequired[int]  # where sentence-transformers cuts a text. firth keeps it only for an export
    similarity: NotRequired[str]  # likewise
    lacks: NotRequired[str]  # what firth does not have, so that it cannot give these vectors


def plain() -> OwnPooling:
    return {"rule": "mean", "unit": False}


def lacking(what: str) -> OwnPooling:
    return plain() | {"lacks": what}


def after_training(pooling: OwnPooling) -> OwnPooling:
    """A trained copy is a new model, and does not inherit a module that firth lacks."""
    return plain() if "lacks" in pooling else pooling


def modes_of(pooling: OwnPooling) -> list[str]:
    rule = pooling["rule"]
    return [rule] if isinstance(rule, str) else rule


def read(folder: Path, *, positions: int, longest: float, is_export: bool) -> OwnPooling:
    """`positions` is the network's longest sequence, and `longest` the tokenizer's."""
    modules = sentence_files.modules(folder)
    if not modules or read_json(folder / MODEL_CONFIG).get("model_type") == "CrossEncoder":
        return plain()
    reader = sentence_files.reader_config(folder)
    lacks = _lacking_module(modules) or _lacking_setting(folder, modules) or _lacking_of_reader(reader)
    if lacks:
        return lacking(lacks)

    _, pooler, *later = modules
    pooler_config = read_json(folder / pooler.file(CONFIG))
    modes = _stated_modes(pooler_config)
    pooling = with_model_config(folder, OwnPooling(rule=modes if len(modes) > 1 else modes[0], unit=False))
    if later and later[-1].kind == "Normalize":
        pooling["unit"] = True
        later.pop()
    if later:
        pooling["steps"] = [_read_step(folder, module) for module in later]
    if not pooler_config.get("include_prompt", True):
        pooling["skips_prompt"] = True
    if reader.get("do_lower_case"):
        pooling["lowercase"] = True
    stated_length = reader.get("max_seq_length")
    if stated_length or not is_export:  # or else the model was no sentence-transformers model before its export
        pooling["max_seq_length"] = int(min(stated_length or longest, positions))
    return pooling


def with_model_config(folder: Path, pooling: OwnPooling) -> OwnPooling:
    """With the settings that belong to no module: the prompts and `truncate_dim`."""
    path = folder / MODEL_CONFIG
    config = read_json(path)
    pooling = pooling.copy()
    prompts = config.get("prompts") or {}
    if not isinstance(prompts, dict) or not all(isinstance(text, str | None) for text in prompts.values()):
        raise fault(path, None, f"its prompts must be names with texts, not {brief(prompts)}. Correct them.")
    if prompts:
        pooling["prompts"] = {name: text or "" for name, text in prompts.items()}

    default = config.get("default_prompt_name")
    if isinstance(default, str) and default in prompts:
        pooling["default_prompt"] = default
    elif default not in (None, *_IMPLIED_PROMPTS):
        raise fault(path, None, f"its default_prompt_name {brief(default)} is none of its prompts. Correct it.")

    width = config.get("truncate_dim")
    if width is not None:
        if type(width) is not int or width < 1:
            raise fault(path, None, f"its truncate_dim must be 1 or more, not {brief(width)}. Correct it.")
        pooling["truncate_dim"] = width
    if config.get("similarity_fn_name") not in (None, "cosine"):
        pooling["similarity"] = config["similarity_fn_name"]
    return pooling


def step_folders(folder: Path) -> dict[int, Path]:
    """Of the steps that have weights, by their numbers."""
    steps = sentence_files.modules(folder)[2:]
    return {number: folder / step.path for number, step in enumerate(steps) if step.kind in WITH_WEIGHTS}


def exported(pooling: OwnPooling, dim: int) -> Settings:
    """The content of each JSON file, by its path."""
    modules = _exported_modules(pooling)
    files = {
        **model_files(modules, pooling),
        modules[1].file(CONFIG): _exported_pooler(pooling, dim),
        READER_CONFIGS[0]: {
            "max_seq_length": pooling.get("max_seq_length"),
            "do_lower_case": pooling.get("lowercase", False),
        },
    }
    for step, module in zip(pooling.get("steps", ()), modules[2:], strict=False):
        files[module.file(CONFIG)] = step["settings"]
    return files


def model_files(modules: list[SentenceModule], pooling: OwnPooling) -> Settings:
    """Those of the JSON files that belong to no one module."""
    entries = [
        {"idx": number, "name": str(number), "path": module.path, "type": f"sentence_transformers.models.{module.kind}"}
        for number, module in enumerate(modules)
    ]
    return {
        MODULES: entries,
        MODEL_CONFIG: {
            "prompts": pooling.get("prompts", {}),
            "default_prompt_name": pooling.get("default_prompt"),
            "truncate_dim": pooling.get("truncate_dim"),
            "similarity_fn_name": pooling.get("similarity", "cosine"),
        },
    }


def exported_weights(pooling: OwnPooling, weights: Arrays) -> dict[str, Arrays]:
    """The content of each step's safetensors file, by its path."""
    steps = _exported_modules(pooling)[2:]
    files: dict[str, Arrays] = {}
    for full_name, array in weights.items():
        number, _, name = full_name.partition(".")
        files.setdefault(steps[int(number)].file(WEIGHTS), {})[name] = array
    return files


def _exported_modules(pooling: OwnPooling) -> list[SentenceModule]:
    kinds = ["Pooling", *(step["kind"] for step in pooling.get("steps", ()))]
    if pooling["unit"]:
        kinds.append("Normalize")
    later = [SentenceModule(kind, f"{number}_{kind}") for number, kind in enumerate(kinds, start=1)]
    return [SentenceModule("Transformer", ""), *later]


def _exported_pooler(pooling: OwnPooling, dim: int) -> Settings:
    """Every version of the library reads the flags, but they cannot state another order than their own."""
    modes = modes_of(pooling)
    flags = {flag: mode in modes for mode, flag in _MODE_FLAGS.items()}
    stated: Settings = flags if _stated_modes(flags) == modes else {"pooling_mode": modes}
    return {"word_embedding_dimension": dim, **stated, "include_prompt": not pooling.get("skips_prompt")}


def _read_step(folder: Path, module: SentenceModule) -> PoolingStep:
    config = read_json(folder / module.file(CONFIG))
    settings = {key: config[key] for key in _STEP_SETTINGS[module.kind] if key in config}
    if module.kind == "Dense":
        settings["activation_function"] = ACTIVATIONS[_activation(config)]
    return PoolingStep(kind=module.kind, settings=settings)


def _activation(dense_config: Settings) -> str:
    """The name of a class of torch.nn, or else the full name of another."""
    name = str(dense_config.get("activation_function", "Tanh"))
    return name.rpartition(".")[2] if name.startswith("torch.nn.") else name


def _stated_modes(pooler_config: Settings) -> list[str]:
    named = pooler_config.get("pooling_mode")
    if named:
        return [str(mode) for mode in named] if isinstance(named, list) else [str(named)]
    flagged = [mode for mode, flag in _MODE_FLAGS.items() if pooler_config.get(flag)]
    return flagged or ["mean"]


def _lacking_module(modules: list[SentenceModule]) -> str | None:
    kinds = [module.kind for module in modules]
    for kind in kinds:
        if kind not in ("Transformer", "Pooling", *_STEP_SETTINGS):
            return f"the module {kind}"
    if kinds[:2] != ["Transformer", "Pooling"] or any(kind not in _STEP_SETTINGS for kind in kinds[2:]):
        return f"the modules {', '.join(kinds)}, in that order"
    return None


def _lacking_setting(folder: Path, modules: list[SentenceModule]) -> str | None:
    for module in modules[1:]:
        path = folder / module.file(CONFIG)
        if module.kind != "Normalize" and not path.is_file():
            return f"the file {module.file(CONFIG)}"
        config = read_json(path)
        for mode in _stated_modes(config):
            if mode not in _MODE_FLAGS:
                return f"the pooling_mode {brief(mode)}"
        if _activation(config) not in ACTIVATIONS:
            return f"the activation_function {brief(config['activation_function'])}"
        for name in ("module_input_name", "module_output_name"):
            if config.get(name) not in (None, "sentence_embedding"):
                return f"the {name} {brief(config[name])}"
    return None


def _lacking_of_reader(reader: Settings) -> str | None:
    for name, value in reader.items():
        if value and name not in (*_READER_KNOWN, *_READER_HARMLESS) and value != _READER_USUAL.get(name):
            return f"the {name} {brief(value)}"
    return None
