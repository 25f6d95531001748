"""The weights of a Hugging Face BERT or GPT under firth's names, and back. Sizes are read off the weights."""

import re
from typing import Any

import numpy as np

from firth.formats.huggingface.model_config import ACTIVATION_KEYS, GPT_ALIASES, activation, activations_of, task_head
from firth.formats.stored import Arrays

_BERT = {
    "table": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "segments": "embeddings.token_type_embeddings",
    "input_norm": "embeddings.LayerNorm",
    "blocks.#.attention_in": " ".join(f"encoder.layer.#.attention.self.{part}" for part in ("query", "key", "value")),
    "blocks.#.attention_out": "encoder.layer.#.attention.output.dense",
    "blocks.#.attention_norm": "encoder.layer.#.attention.output.LayerNorm",
    "blocks.#.expand": "encoder.layer.#.intermediate.dense",
    "blocks.#.contract": "encoder.layer.#.output.dense",
    "blocks.#.output_norm": "encoder.layer.#.output.LayerNorm",
    "pooler": "pooler.dense",
    "masked_word": "cls.predictions",
    "masked_word.transform": "cls.predictions.transform.dense",
    "masked_word.norm": "cls.predictions.transform.LayerNorm",
    "next_sentence": "cls.seq_relationship",
    "decoder": "cls.predictions.decoder",
}
_GPT_BLOCK = {
    "blocks.#.attention_in": "h.#.attn.c_attn",
    "blocks.#.attention_out": "h.#.attn.c_proj",
    "blocks.#.attention_norm": "h.#.ln_1",
    "blocks.#.expand": "h.#.mlp.c_fc",
    "blocks.#.contract": "h.#.mlp.c_proj",
    "blocks.#.output_norm": "h.#.ln_2",
}
_NAMES = {
    "bert": _BERT,
    "openai-gpt": {"table": "tokens_embed", "positions": "positions_embed", "decoder": "lm_head", **_GPT_BLOCK},
    "gpt2": {"table": "wte", "positions": "wpe", "final_norm": "ln_f", "decoder": "lm_head", **_GPT_BLOCK},
}
_BERT_HEADS = ("pooler", "masked_word", "next_sentence")
_OF_NETWORK = re.compile(r"(embeddings|encoder|pooler|h|wte|wpe|ln_f|tokens_embed|positions_embed)\.")
_CONSTANT = re.compile(r".*(position_ids|token_type_ids|\.attn\.(masked_)?bias)")  # that older saves hold
_LAYER = re.compile(r"(?:encoder\.layer|h)\.(\d+)\.")
_BERT_KEYS = {
    "pieces": "vocab_size",
    "positions": "max_position_embeddings",
    "dim": "hidden_size",
    "hidden": "intermediate_size",
    "layers": "num_hidden_layers",
    "heads": "num_attention_heads",
    "epsilon": "layer_norm_eps",
    "segments": "type_vocab_size",
}
_GPT_KEYS = {
    "pieces": "vocab_size",
    "positions": "n_positions",
    "dim": "n_embd",
    "hidden": "n_inner",
    "layers": "n_layer",
    "heads": "n_head",
    "epsilon": "layer_norm_epsilon",
}


def imported(config: dict[str, Any], published: Arrays) -> tuple[dict[str, Any], Arrays]:
    """The fields of the network's `Architecture`, and its weights."""
    family, keys = config["model_type"], _keys(config["model_type"])
    published = _with_ties(config, {_plain(name): array for name, array in published.items()})
    numbers = {found[1] for name in published if (found := _LAYER.match(name))}
    layers, arrays = config.get(keys["layers"], len(numbers)), {}
    if layers > len(numbers):
        raise ValueError(f"the settings name {layers} layers, and the weights have {len(numbers)}")
    for name, sources in _pairs(family, layers):
        if all(source in published for source in sources):
            array = published[sources[0]] if len(sources) == 1 else np.concatenate([published[s] for s in sources])
            arrays[name] = np.ascontiguousarray(array.T) if _is_transposed(family, name) else array
    outputs = [head for head in _BERT_HEADS if f"{head}.bias" in arrays]
    if "decoder.weight" in arrays:
        outputs.append("decoder")
    (pieces, dim), hidden = arrays["table.weight"].shape, len(arrays["blocks.0.expand.weight"])
    sizes = {"pieces": pieces, "positions": len(arrays["positions.weight"]), "dim": dim, "hidden": hidden}
    return sizes | {
        "family": family,
        "layers": layers,
        "heads": config[keys["heads"]],
        "activation": activation(config),
        "epsilon": config.get(keys["epsilon"], 1e-12 if family == "bert" else 1e-5),
        "segments": len(arrays.get("segments.weight", ())),
        "outputs": outputs,
    }, arrays


def unknown_weights(config: dict[str, Any], published: Arrays, head: str | None) -> list[str]:
    """Those that a plain network has no place for. A task's model is all its weights, and `head` is their prefix."""
    names = {name: _plain(name) for name in published}
    known = {_LAYER.sub("#", source) for _, sources in _pairs(config["model_type"], 1) for source in sources}
    unknown = [name for name, plain in names.items() if _LAYER.sub("#", plain) not in known]
    if head:
        unknown = [name for name in unknown if not name.startswith((f"{head}.", "cls."))]
    else:
        unknown = [name for name in unknown if _OF_NETWORK.match(names[name])]
    return [name for name in unknown if not _CONSTANT.fullmatch(name)]


def exported(
    config: dict[str, Any], architecture: dict[str, Any], arrays: Arrays, kind: str | None = None
) -> tuple[dict[str, Any], Arrays]:
    family, published = architecture["family"], {}
    kind = kind or _class_name(family, architecture["outputs"])
    for name, targets in _pairs(family, architecture["layers"]):
        if name in arrays:
            parts = np.split(arrays[name].T if _is_transposed(family, name) else arrays[name], len(targets))
            for target, part in zip(targets, parts, strict=True):
                is_bare = kind == "BertModel" or target.startswith(("cls.", "lm_head."))
                prefix = "" if is_bare else "bert." if family == "bert" else "transformer."
                published[prefix + target] = np.ascontiguousarray(part)
    is_tied = "decoder" not in architecture["outputs"]
    if family == "bert" and not is_tied:
        published["cls.predictions.decoder.bias"] = published["cls.predictions.bias"].copy()
    settings = {key: value for key, value in config.items() if family == "bert" or key not in GPT_ALIASES}
    settings |= {key: architecture[field] for field, key in _keys(family).items()}
    if activation(settings) != architecture["activation"]:
        names = (name for name, own in activations_of(family).items() if own == architecture["activation"])
        settings[ACTIVATION_KEYS[family]] = next(names, architecture["activation"])
    return settings | {"architectures": [kind], "tie_word_embeddings": is_tied}, published


def _with_ties(config: dict[str, Any], published: Arrays) -> Arrays:
    """As in transformers, either of two tied weights stands for both, and two that differ are not tied."""
    names, weights = _NAMES[config["model_type"]], dict(published)
    table, decoder = f"{names['table']}.weight", f"{names['decoder']}.weight"
    if (bias := weights.pop("cls.predictions.decoder.bias", None)) is not None:
        weights["cls.predictions.bias"] = bias
    weights.pop("lm_head.bias", None)  # transformers' GPT has none
    predicts_pieces = "cls.predictions.bias" in weights if config["model_type"] == "bert" else not task_head(config)
    is_tied = config.get("tie_word_embeddings", True)
    if decoder not in weights:
        if predicts_pieces and not is_tied:
            raise ValueError(f"tie_word_embeddings is false, and there is no {decoder}")
        return weights
    if is_tied:
        weights.setdefault(table, weights[decoder])
    is_unused = config["model_type"] == "bert" and not predicts_pieces
    if is_unused or np.array_equal(weights[table], weights[decoder]):
        del weights[decoder]
    return weights


def _keys(family: str) -> dict[str, str]:
    return _BERT_KEYS if family == "bert" else _GPT_KEYS


def _plain(name: str) -> str:
    name = re.sub(r"^(bert|transformer)\.", "", name)
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def _pairs(family: str, layers: int) -> list[tuple[str, list[str]]]:
    """Each weight that a network could have, and the published ones that are joined to make it."""
    return [
        (
            f"{ours}.{part}".replace("#", str(layer)),
            [f"{name}.{part}".replace("#", str(layer)) for name in theirs.split()],
        )
        for ours, theirs in _NAMES[family].items()
        for layer in range(layers if "#" in ours else 1)
        for part in ("weight", "bias")
    ]


def _is_transposed(family: str, name: str) -> bool:
    return family != "bert" and name.startswith("blocks.")


def _class_name(family: str, outputs: list[str]) -> str:
    if family != "bert":
        return "GPT2LMHeadModel" if family == "gpt2" else "OpenAIGPTLMHeadModel"
    if "masked_word" in outputs:
        return "BertForPreTraining" if "next_sentence" in outputs else "BertForMaskedLM"
    return "BertForNextSentencePrediction" if "next_sentence" in outputs else "BertModel"
