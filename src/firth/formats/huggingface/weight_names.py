"""Published weights under firth's names, and back. The names come from the model's `Family`."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from firth.formats.huggingface.families import FAMILIES, Family, TaskHead, WeightNames
from firth.formats.huggingface.model_config import activation, family_of, task_head
from firth.formats.huggingface.settings_files import Settings
from firth.formats.stored import Arrays

_OPTIONAL_HEADS = ("pooler", "masked_word", "next_sentence")
_ONLY_KIND = {"masked_word": "bias", "decoder": "weight"}  # in DistilBERT, one published module has both
_CONSTANT = re.compile(r".*(position_ids|token_type_ids|\.attn\.(masked_)?bias)")  # older saves hold these buffers


class WeightSource(NamedTuple):
    """One of firth's weights, and the published ones that are concatenated to make it."""

    name: str
    published: list[str]  # without the family's prefix
    is_transposed: bool


def imported(config: Settings, published: Arrays) -> tuple[dict[str, Any], Arrays]:
    """The fields of the network's `Architecture`, and its weights. Sizes are read off the weights."""
    family = family_of(config)
    published = {_plain_name(family, name): array for name, array in published.items()}
    _settle_decoder(config, published)
    layers = _count_layers(config, published)

    arrays = {}
    for source in _sources(family, layers, task_head(config)):
        if all(name in published for name in source.published):
            parts = [published[name] for name in source.published]
            if source.is_transposed:
                parts = [np.ascontiguousarray(part.T) for part in parts]
            arrays[source.name] = parts[0] if len(parts) == 1 else np.concatenate(parts)

    outputs = [head for head in _OPTIONAL_HEADS if f"{head}.bias" in arrays]
    if "decoder.weight" in arrays:
        outputs.append("decoder")
    pieces, dim = arrays["table.weight"].shape
    hidden = len(arrays["blocks.0.expand.weight"])
    arrays["positions.weight"] = arrays["positions.weight"][family.first_position_row(config) :]
    architecture = {
        "family": family.name,
        "pieces": pieces,
        "positions": len(arrays["positions.weight"]),
        "dim": dim,
        "hidden": hidden,
        "layers": layers,
        "heads": config[family.config_keys["heads"]],
        "activation": activation(config),
        "epsilon": _stated(config, "epsilon", family.default_epsilon),
        "segments": len(arrays.get("segments.weight", ())),
        "outputs": outputs,
    }
    return architecture, arrays


def unknown_weights(config: Settings, published: Arrays, head: str | None) -> list[str]:
    """The weights that would change the results, and that a plain network has no place for.

    `head` begins the names of a task head's weights. Without one, the weights of any other head do no harm.
    """
    family = family_of(config)
    # A head with a pooler of its own may have been saved with the network's too.
    sources = [*_sources(family, layers=1, head=None), *_sources(family, layers=1, head=task_head(config))]
    known = {name for source in sources for name in source.published}
    known.add(f"{family.head_weights['decoder']}.bias")
    block_number = _block_pattern(family)
    head_roots = _roots(family.head_weights)
    network_roots = _network_roots()

    unknown = []
    for name in published:
        plain = _plain_name(family, name)
        if block_number.sub(f"{family.block_prefix}.0.", plain) in known or _CONSTANT.fullmatch(name):
            continue
        if head:
            matters = not name.startswith(f"{head}.") and _root(name) not in head_roots
        else:
            matters = _root(plain) in network_roots
        if matters:
            unknown.append(name)
    return unknown


def exported(
    config: Settings, architecture: dict[str, Any], arrays: Arrays, task_class: str | None = None
) -> tuple[Settings, Arrays]:
    """The content of `config.json`, and the weights under the names that transformers' class gives them."""
    family = FAMILIES[architecture["family"]]
    class_name = task_class or _pretraining_class(family, architecture["outputs"])
    is_tied = "decoder" not in architecture["outputs"]
    unused_rows = ((family.first_position_row(config), 0), (0, 0))
    arrays = arrays | {"positions.weight": np.pad(arrays["positions.weight"], unused_rows)}
    architecture = architecture | {"positions": len(arrays["positions.weight"])}

    head = task_head({"architectures": [class_name]})
    published = _published_weights(family, arrays, architecture["layers"], head)
    heads = family.head_weights
    if "masked_word" in heads and not is_tied:
        published[f"{heads['decoder']}.bias"] = published[f"{heads['masked_word']}.bias"].copy()
    if class_name != family.bare_class:
        published = {_prefixed_name(family, name): array for name, array in published.items()}
    settings = _with_architecture(config, architecture)
    return settings | {"architectures": [class_name], "tie_word_embeddings": is_tied}, published


def _sources(family: Family, layers: int, head: TaskHead | None) -> Iterator[WeightSource]:
    """Of every weight that a network of the family could have under that task head."""
    modules = {**family.network_weights, **family.head_weights}
    if head and head in family.task_poolers:
        modules["pooler"] = family.task_poolers[head]
    yield from _module_sources(modules)
    for layer in range(layers):
        for source in _module_sources(family.block_weights):
            published = [f"{family.block_prefix}.{layer}.{name}" for name in source.published]
            yield WeightSource(f"blocks.{layer}.{source.name}", published, family.transposes_block_weights)


def _module_sources(modules: WeightNames) -> Iterator[WeightSource]:
    for module, published in modules.items():
        kinds = [_ONLY_KIND[module]] if module in _ONLY_KIND else ["weight", "bias"]
        for kind in kinds:
            names = [f"{name}.{kind}" for name in _as_tuple(published)]
            yield WeightSource(f"{module}.{kind}", names, is_transposed=False)


def _count_layers(config: Settings, published: Arrays) -> int:
    pattern = _block_pattern(family_of(config))
    numbers = {found[1] for found in map(pattern.match, published) if found}
    layers = _stated(config, "layers", len(numbers))
    if layers > len(numbers):
        raise ValueError(f"the settings name {layers} layers, and the weights have {len(numbers)}")
    return layers


def _stated(config: Settings, field: str, default: Any) -> Any:
    """The value of a field of `Architecture`. A family may have no key for it."""
    key = family_of(config).config_keys.get(field)
    return config.get(key, default) if key else default


def _settle_decoder(config: Settings, weights: Arrays) -> None:
    """Leave the decoder, which scores the pieces, in `weights` only if it is used and differs from the table.

    As in transformers, either of two tied weights stands for both, and two that differ are not tied.
    """
    family = family_of(config)
    heads = family.head_weights
    table = f"{family.network_weights['table']}.weight"
    decoder = f"{heads['decoder']}.weight"

    decoder_bias = weights.pop(f"{heads['decoder']}.bias", None)  # transformers' GPT ignores it
    if family.is_causal:
        scores_pieces = not task_head(config)
    else:
        if decoder_bias is not None:
            weights[f"{heads['masked_word']}.bias"] = decoder_bias
        scores_pieces = f"{heads['masked_word']}.bias" in weights

    is_tied = config.get("tie_word_embeddings", True)
    if decoder not in weights:
        if scores_pieces and not is_tied:
            raise ValueError(f"tie_word_embeddings is false, and there is no {decoder}")
        return
    if is_tied:
        weights.setdefault(table, weights[decoder])
    is_unused = not family.is_causal and not scores_pieces
    if is_unused or np.array_equal(weights[table], weights[decoder]):
        del weights[decoder]


def _published_weights(family: Family, arrays: Arrays, layers: int, head: TaskHead | None) -> Arrays:
    published = {}
    for source in _sources(family, layers, head):
        if source.name in arrays:
            parts = np.split(arrays[source.name], len(source.published))
            for name, part in zip(source.published, parts, strict=True):
                published[name] = np.ascontiguousarray(part.T if source.is_transposed else part)
    return published


def _with_architecture(config: Settings, architecture: dict[str, Any]) -> Settings:
    family = FAMILIES[architecture["family"]]
    settings = {key: value for key, value in config.items() if key not in family.config_aliases}
    for field, key in family.config_keys.items():
        settings[key] = architecture[field]
    own_name = architecture["activation"]
    if activation(settings) != own_name:
        published_names = (name for name, own in family.activations.items() if own == own_name)
        settings[family.activation_key] = next(published_names, own_name)
    return settings


def _pretraining_class(family: Family, outputs: list[str]) -> str:
    for class_name, needed in family.pretraining_classes.items():
        if all(head in outputs for head in needed):
            return class_name
    return family.bare_class


def _plain_name(family: Family, name: str) -> str:
    """Without the family's prefix, and with PyTorch's names in place of TensorFlow's."""
    name = name.removeprefix(f"{family.weight_prefix}.")
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def _prefixed_name(family: Family, name: str) -> str:
    if _root(name) in _roots(family.head_weights) | set(map(_root, family.task_poolers.values())):
        return name
    return f"{family.weight_prefix}.{name}"


def _block_pattern(family: Family) -> re.Pattern[str]:
    return re.compile(rf"^{re.escape(family.block_prefix)}\.(\d+)\.")


def _network_roots() -> set[str]:
    """Those of every family, so that a network that mixes two families is noticed."""
    roots = set()
    for family in FAMILIES.values():
        roots.add(_root(family.block_prefix))
        roots.update(_roots(family.network_weights))
    return roots


def _roots(modules: WeightNames) -> set[str]:
    return {_root(name) for published in modules.values() for name in _as_tuple(published)}


def _root(name: str) -> str:
    return name.partition(".")[0]


def _as_tuple(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names
