"""The `config.json` of a Hugging Face folder.

Each setting that transformers honours is followed, refused, or changes no result. docs/bert-and-gpt.md lists them.
"""

from pathlib import Path

from firth.base.errors import brief
from firth.base.files import fault
from firth.formats.huggingface import weight_files
from firth.formats.huggingface.export_folder import EXPORT_MARK
from firth.formats.huggingface.families import BERT, FAMILIES, Family, TaskHead
from firth.formats.huggingface.settings_files import ADAPTER_CONFIG, CONFIG, GENERATION_CONFIG, Settings, read_json

# The keys that firth adds to the config.json of an export.
OWN_TASK = "firth_task"
TEMPLATE_VERSION = "firth_template"

_USE_TRANSFORMERS = "Use transformers for this model."
# Each of these is refused unless it is empty, with this cure.
_REFUSED = {
    "quantization_config": "Load the model that it was made from. For int8, set precision (--precision).",
    "pruned_heads": "Load the model that it was pruned from.",
    "auto_map": "It names code of the model's own, which firth does not run. Remove it if the network is a plain one.",
    "transformers_weights": "Rename that file to model.safetensors, and remove the setting.",
    "configuration_files": _USE_TRANSFORMERS,
    "fusion_config": _USE_TRANSFORMERS,
}
# The library follows these, and firth's own networks do not.
_REFUSED_OF_FAMILIES = _REFUSED | {
    "per_layer_config": _USE_TRANSFORMERS,
    "sliding_window": _USE_TRANSFORMERS,
    "attention_chunk_size": _USE_TRANSFORMERS,
    "layer_types": _USE_TRANSFORMERS,
}


def recognizes(folder: Path) -> bool:
    return (folder / CONFIG).is_file() or (folder / ADAPTER_CONFIG).is_file() or bool(weight_files.present(folder))


def has_family(folder: Path) -> bool:
    """Whether firth has a network of its own for the model type."""
    return str(read_json(folder / CONFIG).get("model_type", BERT.name)) in FAMILIES


def read_config(folder: Path) -> Settings:
    """The settings with transformers' defaults, if firth can follow them."""
    _refuse_adapter(folder)
    stated = read_json(folder / CONFIG) or _read_oldest_config(folder)
    config = {"model_type": BERT.name} | stated  # the oldest folders name no model type
    _refuse_other_networks(folder, config)

    family = family_of(config)
    for alias, key in family.config_aliases.items():
        if alias in config:
            config[key] = config.pop(alias)
    if not (folder / CONFIG).is_file():
        return config
    return {**family.config_defaults, **config}


def read_for_library(folder: Path) -> Settings:
    """The settings of a model without a family, if transformers can follow them with its own code alone."""
    _refuse_adapter(folder)
    config = read_json(folder / CONFIG)
    _refuse_settings(folder, config, _REFUSED)
    return config


def family_of(config: Settings) -> Family:
    return FAMILIES[config["model_type"]]


def new_config(family: str) -> Settings:
    """Of a network that firth makes. An export adds its sizes."""
    return {"model_type": family, **FAMILIES[family].new_config}


def activation(config: Settings) -> str | None:
    """firth's name for it, or None if firth does not have it."""
    family = family_of(config)
    published_name = config.get(family.activation_key, family.default_activation)
    return family.activations.get(str(published_name))


def task_head(config: Settings) -> TaskHead | None:
    classes = str(config.get("architectures"))
    return next((head for head in TaskHead if f"For{head}" in classes), None)


def read_stops(folder: Path, config: Settings) -> list[int]:
    """The pieces at which transformers ends a generated text."""
    generation = read_json(folder / GENERATION_CONFIG)
    stated = generation.get("eos_token_id", config.get("eos_token_id"))
    ids = stated if isinstance(stated, list) else [stated]
    return [id for id in ids if isinstance(id, int)]


def is_export(config: Settings) -> bool:
    """Whether firth wrote it last. transformers keeps firth's mark when it saves an export, but adds a `dtype`."""
    has_dtype = "dtype" in config or "torch_dtype" in config
    return bool(config.get(EXPORT_MARK)) and not has_dtype


def is_first_export(config: Settings) -> bool:
    """The files of such an export do not state its template, which is the first version's."""
    return is_export(config) and TEMPLATE_VERSION not in config


def _read_oldest_config(folder: Path) -> Settings:
    config = read_json(folder / "bert_config.json")
    if "num_attention_heads" not in config:
        cure = "Copy that file from where the model is published."
        raise fault(folder, None, f"it has no {CONFIG}, and weights do not tell their attention heads. {cure}")
    return config


def _refuse_adapter(folder: Path) -> None:
    if (folder / ADAPTER_CONFIG).is_file():
        cure = "Merge it into its model with PEFT's merge_and_unload, and save that in a new folder."
        raise fault(folder / ADAPTER_CONFIG, None, f"firth does not apply an adapter. {cure}")


def _refuse_settings(folder: Path, config: Settings, cures: dict[str, str]) -> None:
    for key, cure in cures.items():
        if config.get(key):
            raise fault(folder / CONFIG, None, f"firth does not follow its {key}. {cure}")


def _refuse_other_networks(folder: Path, config: Settings) -> None:
    if str(config["model_type"]) not in FAMILIES:
        raise _lacking(folder, f"the architecture {brief(config['model_type'])}")
    _refuse_settings(folder, config, _REFUSED_OF_FAMILIES)
    family = family_of(config)
    for key, required in family.required_config.items():
        if config.get(key, required) != required:
            raise _lacking(folder, f"{key} {brief(config[key])}")
    if activation(config) is None:
        raise _lacking(folder, f"the activation {brief(config[family.activation_key])}")


def _lacking(folder: Path, what: str) -> Exception:
    return fault(folder / CONFIG, None, f"firth does not have {what}. It loads plain {', '.join(FAMILIES)}.")
