"""A BERT or a GPT from a Hugging Face folder."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from firth.base.errors import FirthError
from firth.base.files import fault
from firth.base.options import FIRST_RULES, RULES
from firth.data.pieces import tokenizer_import
from firth.data.pieces.template import Template
from firth.formats.huggingface import model_config, sentence_modules, weight_files, weight_names
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.formats.huggingface.settings_files import Settings
from firth.formats.stored import Arrays
from firth.neural.transformer.transformer import Architecture
from firth.neural.transformer.transformer_parts import TransformerParts, filled
from firth.runtime.machine import require_memory

_UNREADABLE = SafetensorError, pickle.UnpicklingError, EOFError, OSError, RuntimeError, AttributeError, LookupError
_MISFITTING = AttributeError, LookupError, TypeError, ValueError, RuntimeError
_PLAIN_TYPES = torch.float16, torch.bfloat16, torch.float32, torch.float64
_LONGEST_CAUSE = 200  # characters


class Published(NamedTuple):
    parts: TransformerParts
    weights: Arrays  # all, under their published names
    longest: int  # the sequence to which transformers cuts a text, when it is asked to


def read(folder: Path, lowercase: bool | None, head: str | None = None) -> Published:
    """`head` begins the names of a task head's weights."""
    config = model_config.read_config(folder)
    family = model_config.family_of(config)
    tokenizer = tokenizer_import.read(folder, config, lowercase)
    weights = _read_weights(folder)
    unknown = weight_names.unknown_weights(config, weights, head)
    if unknown:
        cause = f"it has the weight {unknown[0]}, which a plain {family.name} lacks"
        raise fault(folder, None, f"{cause}. Run it with the code that made it.")
    try:
        fields, arrays = weight_names.imported(config, weights)
        architecture = Architecture(**fields)
        longest = int(min(tokenizer.longest, architecture.positions))
        parts = TransformerParts(
            network=filled(architecture, arrays),
            tokenizer=tokenizer.pieces,
            template=_fitted(tokenizer.template, architecture),
            pooling=_read_pooling(folder, config, architecture, tokenizer.template, longest),
            config=config,
            history=[],
            rules=FIRST_RULES if model_config.is_first_export(config) else RULES,
        )
    except FirthError:
        raise
    except _MISFITTING as error:
        raise fault(folder, None, f"this is not a whole {family.name} ({_cause(error)}). Copy it again.") from error
    return Published(parts, weights, longest)


def _read_pooling(
    folder: Path, config: Settings, architecture: Architecture, template: Template, longest: int
) -> OwnPooling:
    is_export = model_config.is_export(config)
    pooling = sentence_modules.read(folder, positions=architecture.positions, longest=longest, is_export=is_export)
    is_sentence_transformer = "max_seq_length" in pooling
    if is_sentence_transformer and architecture.is_causal and template.has_segments:
        return sentence_modules.lacking("token_type_ids in a GPT")
    return pooling


def _fitted(template: Template, architecture: Architecture) -> Template:
    """Some BERTs have a vector for one segment only, or for none."""
    if not architecture.is_causal and max(template.pair.segments) >= architecture.segments:
        return replace(template, has_segments=False)
    return template


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    last_line = str(error).splitlines()[-1]
    return last_line.strip()[:_LONGEST_CAUSE]


def _read_weights(folder: Path) -> Arrays:
    weights: Arrays = {}
    for path in weight_files.paths(folder):
        try:
            weights |= _read_weight_file(path)
        except _UNREADABLE as error:
            cure = "If git cloned it, run git lfs pull; otherwise download it again."
            raise fault(path, None, f"it is cut off, or it holds more or less than weights. {cure}") from error
    return weights


def _read_weight_file(path: Path) -> Arrays:
    require_memory(path.stat().st_size, str(path), "Use a smaller model.")
    tensors = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    for name, tensor in tensors.items():
        if name.endswith("weight") and tensor.dtype not in _PLAIN_TYPES:
            cause = f"{name} is quantized, to {str(tensor.dtype).removeprefix('torch.')}"
            raise fault(path, None, f"{cause}. Load the model that it was made from.")
    return {name: tensor.detach().float().numpy() for name, tensor in tensors.items()}
