"""A Hugging Face folder of a BERT or a GPT: its settings, its tokenizer, and its way to pool a text."""

import json
from pathlib import Path
from typing import Any

from firth.errors import FirthError, brief, warn
from firth.files import fault, read_blocks, read_lines
from firth.formats import export_folder
from firth.store import Arrays

CONFIG, TOKENIZER, TOKENIZER_CONFIG = "config.json", "tokenizer.json", "tokenizer_config.json"
MODULES, POOLING = "modules.json", "1_Pooling/config.json"  # of sentence-transformers
SMALL_FILES = (TOKENIZER, TOKENIZER_CONFIG, "vocab.txt", "vocab.json", "merges.txt", MODULES, POOLING)
WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors", "pytorch_model.bin", "pytorch_model-*-of-*.bin")
FAMILIES = ("bert", "openai-gpt", "gpt2")
TASK_HEADS = ("SequenceClassification", "MultipleChoice", "TokenClassification", "QuestionAnswering")

_ACTIVATIONS = {"gelu": "gelu", "gelu_new": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh", "relu": "relu"}
_USUAL = {  # transformers has other networks for other values
    "position_embedding_type": "absolute",
    "add_cross_attention": False,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}
_POOLINGS = {"mean": "pooling_mode_mean_tokens", "cls": "pooling_mode_cls_token"}
_TOKENIZER_CLASSES = {"bert": "BertTokenizer", "openai-gpt": "OpenAIGPTTokenizer", "gpt2": "GPT2Tokenizer"}


def recognizes(folder: Path) -> bool:
    return (folder / CONFIG).is_file() or bool(weight_files(folder))


def weight_files(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in WEIGHTS)), [])


def read_config(folder: Path) -> dict[str, Any]:
    """The oldest folders name no model type, or have no settings at all. They hold a BERT."""
    config = {"model_type": "bert"} | (_json(folder / CONFIG) or _json(folder / "bert_config.json"))
    usual = _USUAL | ({"is_decoder": False} if config["model_type"] == "bert" else {})
    odd = [f"{name} {brief(config[name])}" for name, value in usual.items() if config.get(name, value) != value]
    if config["model_type"] not in FAMILIES:
        odd = [f"the architecture {brief(config['model_type'])}"]
    elif not odd and activation(config) is None:
        odd = [f"the activation {brief(_activation_name(config))}"]
    if odd:
        raise fault(folder / CONFIG, None, f"firth does not have {odd[0]}. It loads plain {', '.join(FAMILIES)}.")
    return config


def task_head(config: dict[str, Any]) -> str | None:
    return next((head for head in TASK_HEADS if f"For{head}" in str(config.get("architectures"))), None)


def new_config(family: str) -> dict[str, Any]:
    """Of a network that firth makes. An export adds its sizes."""
    if family == "bert":
        return {"model_type": family, "hidden_act": "gelu"}
    return {"model_type": family, "activation_function": "gelu", "bos_token_id": None, "eos_token_id": None}


def activation(config: dict[str, Any]) -> str | None:
    name = str(_activation_name(config))
    return "gelu_tanh" if (config["model_type"], name) == ("openai-gpt", "gelu") else _ACTIVATIONS.get(name)


def read_tokenizer(folder: Path) -> str:
    """As the content of a `tokenizer.json`. Like transformers, `tokenizer_config.json` has the last word."""
    import tokenizers

    settings, vocabulary, merges = _json(folder / TOKENIZER_CONFIG), folder / "vocab.json", folder / "merges.txt"
    try:
        if (folder / TOKENIZER).is_file():
            tokenizer = tokenizers.Tokenizer.from_str("".join(read_blocks(folder / TOKENIZER)))
        elif (folder / "vocab.txt").is_file():
            if not (kind := settings.get("tokenizer_class") or "BertTokenizer").startswith("BertTokenizer"):
                raise fault(folder, None, f"firth does not have the tokenizer {brief(kind)}.")
            ids = {piece: id for id, piece in enumerate(read_lines(folder / "vocab.txt"))}
            tokenizer = tokenizers.BertWordPieceTokenizer(ids)
        elif vocabulary.is_file() and merges.is_file():
            if "Ġ" in _json(vocabulary):
                tokenizer = tokenizers.ByteLevelBPETokenizer(str(vocabulary), str(merges))
            else:  # GPT-1's, which strips accents too
                tokenizer = tokenizers.CharBPETokenizer(str(vocabulary), str(merges))
                tokenizer.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=True)
        else:
            raise fault(folder, None, f"it has no {TOKENIZER}, vocab.txt, or vocab.json with merges.txt. Copy them.")
        if isinstance(normalizer := tokenizer.normalizer, tokenizers.normalizers.BertNormalizer):
            normalizer.lowercase = settings.get("do_lower_case", normalizer.lowercase)
            normalizer.strip_accents = settings.get("strip_accents", normalizer.strip_accents)
            normalizer.handle_chinese_chars = settings.get("tokenize_chinese_chars", normalizer.handle_chinese_chars)
        return tokenizer.to_str()
    except FirthError:
        raise
    except Exception as error:  # the library raises no narrower class
        raise fault(folder, None, f"its tokenizer is damaged ({error}). Copy its files again.") from error


def read_pooling(folder: Path) -> dict[str, Any]:
    """A sentence-transformers model's own rule, or else the mean."""
    modules = [str(module.get("type")).rsplit(".", 1)[-1] for module in _json(folder / MODULES, list)]
    settings = _json(folder / POOLING) if "Pooling" in modules else {"pooling_mode": "mean"}
    modes = [name for name, value in settings.items() if name.startswith("pooling_mode_") and value]
    rule = next((r for r, flag in _POOLINGS.items() if modes == [flag] or settings.get("pooling_mode") == r), None)
    if missing := sorted({*modules} - {"Transformer", "Pooling", "Normalize"}) or ["pooling"] * (rule is None):
        warn(f"firth does not have the {missing[0]} module of {folder}, so embed differs from sentence-transformers.")
    return {"rule": rule or "mean", "unit": "Normalize" in modules}


def write(
    folder: Path, config: dict[str, Any], arrays: Arrays, tokenizer: str, pooling: dict[str, Any], overwrite: bool
) -> None:
    definition = json.loads(tokenizer)
    files = {CONFIG: config, TOKENIZER: definition}
    files |= {TOKENIZER_CONFIG: _tokenizer_config(config, definition), **_pooling_files(config, pooling)}
    export_folder.write(folder, files, arrays, overwrite)


def _activation_name(config: dict[str, Any]) -> object:
    usual = "gelu_new" if config["model_type"] == "gpt2" else "gelu"
    return config.get("hidden_act") or config.get("activation_function") or config.get("afn") or usual


def _tokenizer_config(config: dict[str, Any], definition: dict[str, Any]) -> dict[str, Any]:
    """A family's own class builds its usual steps and drops any other, so the rest get the general class."""
    family, normalizer = config["model_type"], definition["normalizer"] or {}
    settings = {"model_max_length": config.get("max_position_embeddings") or config["n_positions"]}
    steps = normalizer.get("type"), (definition["pre_tokenizer"] or {}).get("type")
    is_usual = steps == ((None, "ByteLevel") if family == "gpt2" else ("BertNormalizer", "BertPreTokenizer"))
    settings["tokenizer_class"] = _TOKENIZER_CLASSES[family] if is_usual else "PreTrainedTokenizerFast"
    if family != "bert":
        return settings
    if is_usual:
        names = {"do_lower_case": "lowercase", "tokenize_chinese_chars": "handle_chinese_chars"}
        return settings | {name: normalizer[own] for name, own in (names | {"strip_accents": "strip_accents"}).items()}
    specials = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")}
    return settings | specials | {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}


def _pooling_files(config: dict[str, Any], pooling: dict[str, Any]) -> dict[str, Any]:
    modules = [("Transformer", ""), ("Pooling", "1_Pooling"), *[("Normalize", "2_Normalize")] * pooling["unit"]]
    listed = [
        {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for number, (kind, path) in enumerate(modules)
    ]
    flags = {flag: rule == pooling["rule"] for rule, flag in _POOLINGS.items()}
    return {
        MODULES: listed,
        POOLING: {"word_embedding_dimension": config.get("hidden_size") or config["n_embd"], **flags},
    }


def _json(path: Path, kind: type = dict) -> Any:
    """Empty if there is no such file."""
    if not path.is_file():
        return kind()
    text = "".join(read_blocks(path))
    try:
        if isinstance(content := json.loads(text), kind):
            return content
    except ValueError:
        pass
    raise fault(path, None, f"this is not the JSON that is expected: it begins {brief(text[:40])}. Copy it again.")
