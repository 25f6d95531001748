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
from firth.formats.stored import Arrays
from firth.neural.transformer.transformer import Architecture
from firth.neural.transformer.transformer_parts import TransformerParts, filled
from firth.runtime.machine import require_memory

_UNREADABLE = SafetensorError, pickle.UnpicklingError, EOFError, OSError, RuntimeError, AttributeError, LookupError
_PLAIN_TYPES = torch.float16, torch.bfloat16, torch.float32, torch.float64


class Published(NamedTuple):
    parts: TransformerParts
    weights: Arrays  # all, under their published names
    longest: int  # the sequence to which transformers cuts a text, when it is asked to


def read(folder: Path, lowercase: bool | None, head: str | None = None) -> Published:
    """`head` begins the names of a task head's weights."""
    config = model_config.read_config(folder)
    tokenizer = tokenizer_import.read(folder, config, lowercase)
    weights = _read_weights(folder)
    if unknown := weight_names.unknown_weights(config, weights, head):
        cause = f"it has the weight {unknown[0]}, which a plain {config['model_type']} lacks"
        raise fault(folder, None, f"{cause}. Run it with the code that made it.")
    try:
        fields, arrays = weight_names.imported(config, weights)
        shape, is_export = Architecture(**fields), model_config.is_export(config)
        longest = int(min(tokenizer.longest, shape.positions))
        pooling = sentence_modules.read(folder, shape.positions, longest, is_export)
        if shape.is_causal and tokenizer.template.has_segments and "longest" in pooling:
            pooling = sentence_modules.plain() | {"lacks": "token_type_ids in a GPT"}
        template = _fitted(tokenizer.template, shape)
        rules = FIRST_RULES if model_config.is_first_export(config) else RULES
        parts = TransformerParts(filled(shape, arrays), tokenizer.pieces, template, pooling, config, [], rules)
    except FirthError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RuntimeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).splitlines()[-1].strip()[:200]
        raise fault(folder, None, f"this is not a whole {config['model_type']} ({cause}). Copy it again.") from error
    return Published(parts, weights, longest)


def _fitted(template: Template, shape: Architecture) -> Template:
    """Some BERTs have a vector for one segment only."""
    if not shape.is_causal and max(template.pair.segments) >= shape.segments:
        return replace(template, has_segments=False)
    return template


def _read_weights(folder: Path) -> Arrays:
    weights: Arrays = {}
    for path in weight_files.paths(folder):
        try:
            require_memory(path.stat().st_size, str(path), "Use a smaller model.")
            found = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
            for name, weight in found.items():
                if name.endswith("weight") and weight.dtype not in _PLAIN_TYPES:
                    cause = f"{name} is quantized, to {str(weight.dtype).removeprefix('torch.')}"
                    raise fault(path, None, f"{cause}. Load the model that it was made from.")
                weights[name] = weight.detach().float().numpy()
        except _UNREADABLE as error:
            cure = "If git cloned it, run git lfs pull; otherwise download it again."
            raise fault(path, None, f"it is cut off, or it holds more or less than weights. {cure}") from error
    return weights
