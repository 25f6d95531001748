"""A Hugging Face folder of a BERT or a GPT, and its `config.json`.

Each setting that transformers honours is followed, refused, or changes no result. docs/bert-and-gpt.md lists them.
"""

from pathlib import Path

from firth.base.errors import brief
from firth.base.files import fault
from firth.formats.huggingface import weight_files
from firth.formats.huggingface.export_folder import EXPORT_MARK
from firth.formats.huggingface.settings_files import Settings, read_json

CONFIG, GENERATION_CONFIG, ADAPTER_CONFIG = "config.json", "generation_config.json", "adapter_config.json"
FAMILIES = ("bert", "openai-gpt", "gpt2")
TASK_HEADS = ("SequenceClassification", "MultipleChoice", "TokenClassification", "QuestionAnswering")
OWN_TASK, TEMPLATE_VERSION = "firth_task", "firth_template"  # in an export's config.json

ACTIVATION_KEYS = {"bert": "hidden_act", "gpt2": "activation_function", "openai-gpt": "afn"}
_ACTIVATIONS = {
    **dict.fromkeys(("gelu", "gelu_python"), "gelu"),
    **dict.fromkeys(("gelu_new", "gelu_fast", "gelu_accurate", "gelu_pytorch_tanh", "gelu_python_tanh"), "gelu_tanh"),
    "relu": "relu",
}
_FIRST_GPT_ACTIVATIONS = {"gelu": "gelu_tanh", "relu": "relu"}
GPT_ALIASES = {
    "hidden_size": "n_embd",
    "max_position_embeddings": "n_positions",
    "num_attention_heads": "n_head",
    "num_hidden_layers": "n_layer",
}
_DEFAULTS: dict[str, Settings] = {  # transformers' own, of what the weights do not tell
    "bert": {"num_attention_heads": 12, "num_hidden_layers": 12},
    "gpt2": {"n_head": 12, "n_layer": 12},
    "openai-gpt": {"n_head": 12, "n_layer": 12},
}
USUAL: dict[str, Settings] = {  # transformers has other networks for other values
    "bert": {
        "position_embedding_type": "absolute",
        "is_decoder": False,
        "is_causal": False,
        "add_cross_attention": False,
    },
    "gpt2": {
        "is_causal": True,
        "add_cross_attention": False,
        "scale_attn_weights": True,
        "scale_attn_by_inverse_layer_idx": False,
    },
    "openai-gpt": {},
}
_USE_TRANSFORMERS = "Use transformers for this model."
REFUSED = {  # unless they are empty; with their cures
    "quantization_config": "Load the model that it was made from. For int8, set precision (--precision).",
    "pruned_heads": "Load the model that it was pruned from.",
    "auto_map": "It names code of the model's own, which firth does not run. Remove it if the network is a plain one.",
    "transformers_weights": "Rename that file to model.safetensors, and remove the setting.",
    **dict.fromkeys(("configuration_files", "per_layer_config", "fusion_config"), _USE_TRANSFORMERS),
    **dict.fromkeys(("sliding_window", "attention_chunk_size", "layer_types"), _USE_TRANSFORMERS),
}


def recognizes(folder: Path) -> bool:
    return (folder / CONFIG).is_file() or (folder / ADAPTER_CONFIG).is_file() or bool(weight_files.present(folder))


def read_config(folder: Path) -> Settings:
    """The oldest folders name no model type. They hold a BERT."""
    if (folder / ADAPTER_CONFIG).is_file():
        cure = "Merge it into its model with PEFT's merge_and_unload, and save that in a new folder."
        raise fault(folder / ADAPTER_CONFIG, None, f"firth does not apply an adapter. {cure}")
    config = {"model_type": "bert"} | (read_json(folder / CONFIG) or _oldest_config(folder))
    if (family := config["model_type"]) not in FAMILIES:
        raise _lacking(folder, f"the architecture {brief(family)}")
    for name, cure in REFUSED.items():
        if config.get(name):
            raise fault(folder / CONFIG, None, f"firth does not follow its {name}. {cure}")
    for name, usual in USUAL[family].items():
        if config.get(name, usual) != usual:
            raise _lacking(folder, f"{name} {brief(config[name])}")
    if activation(config) is None:
        raise _lacking(folder, f"the activation {brief(config[ACTIVATION_KEYS[family]])}")
    if family != "bert":
        config |= {name: config.pop(alias) for alias, name in GPT_ALIASES.items() if alias in config}
    return _DEFAULTS[family] | config if (folder / CONFIG).is_file() else config


def read_stops(folder: Path, config: Settings) -> list[int]:
    """The pieces at which transformers ends a generated text."""
    given = read_json(folder / GENERATION_CONFIG).get("eos_token_id", config.get("eos_token_id"))
    return [id for id in (given if isinstance(given, list) else [given]) if isinstance(id, int)]


def task_head(config: Settings) -> str | None:
    return next((head for head in TASK_HEADS if f"For{head}" in str(config.get("architectures"))), None)


def is_export(config: Settings) -> bool:
    """transformers keeps firth's mark when it saves an export again, and adds the weights' type."""
    return bool(config.get(EXPORT_MARK)) and not {"dtype", "torch_dtype"} & config.keys()


def is_first_export(config: Settings) -> bool:
    """Its files do not state its template, which is the first version's."""
    return is_export(config) and TEMPLATE_VERSION not in config


def new_config(family: str) -> Settings:
    """Of a network that firth makes. An export adds its sizes."""
    if family == "bert":
        return {"model_type": family, "hidden_act": "gelu"}
    return {"model_type": family, "activation_function": "gelu", "bos_token_id": None, "eos_token_id": None}


def activation(config: Settings) -> str | None:
    family = config["model_type"]
    name = config.get(ACTIVATION_KEYS[family], "gelu_new" if family == "gpt2" else "gelu")
    return activations_of(family).get(str(name))


def activations_of(family: str) -> dict[str, str]:
    """firth's name for each of transformers'."""
    return _FIRST_GPT_ACTIVATIONS if family == "openai-gpt" else _ACTIVATIONS


def _oldest_config(folder: Path) -> Settings:
    if "num_attention_heads" not in (config := read_json(folder / "bert_config.json")):
        cure = "Copy that file from where the model is published."
        raise fault(folder, None, f"it has no {CONFIG}, and weights do not tell their attention heads. {cure}")
    return config


def _lacking(folder: Path, what: str) -> Exception:
    return fault(folder / CONFIG, None, f"firth does not have {what}. It loads plain {', '.join(FAMILIES)}.")
