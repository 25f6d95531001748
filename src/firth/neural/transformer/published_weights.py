"""The weights in a Hugging Face folder, as float32. No file is unpickled beyond its tensors."""

import math
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file

from firth.base.files import fault
from firth.formats.huggingface import sentence_modules, weight_files
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.formats.stored import Arrays
from firth.models.vectors.storage import FLOAT32_BYTES
from firth.neural.transformer.projection import Projection
from firth.runtime.machine import require_memory

MISFITTING = AttributeError, LookupError, TypeError, ValueError, RuntimeError  # of settings and weights that disagree
_UNREADABLE = SafetensorError, pickle.UnpicklingError, EOFError, OSError, RuntimeError, AttributeError, LookupError
_PLAIN_TYPES = torch.float16, torch.bfloat16, torch.float32, torch.float64
_LONGEST_CAUSE = 200  # characters


def read_weights(folder: Path) -> Arrays:
    weights: Arrays = {}
    paths = weight_files.paths(folder)
    require_memory(sum(map(_float32_bytes, paths)), str(folder), "Use a smaller model.")
    for path in paths:
        with _reading(path):
            weights |= _read_weight_file(path)
    return weights


def read_pooling_weights(folder: Path, pooling: OwnPooling, dim: int) -> Arrays:
    """Of the modules that follow the pooling of a network of that width."""
    if "steps" not in pooling:
        return {}
    weights: Arrays = {}
    for number, step_folder in sentence_modules.step_folders(folder).items():
        weights |= {f"{number}.{name}": array for name, array in read_weights(step_folder).items()}
    try:
        Projection(pooling, weights, dim)
    except MISFITTING as error:
        cause = f"the modules after its pooling do not fit ({cause_of(error)})"
        raise fault(folder, None, f"{cause}. Copy it again.") from error
    return weights


def cause_of(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    last_line = str(error).strip().rpartition("\n")[2]
    return last_line.strip()[:_LONGEST_CAUSE]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        cure = "If git cloned it, run git lfs pull; otherwise download it again."
        raise fault(path, None, f"it is cut off, or it holds more or less than weights. {cure}") from error


def _float32_bytes(path: Path) -> int:
    """Only safetensors tells its shapes without being read. Of a pickle it is the least that there can be."""
    if path.suffix != ".safetensors":
        return path.stat().st_size
    with _reading(path), safe_open(path, "pt") as file:
        names = file.keys()
        return FLOAT32_BYTES * sum(math.prod(file.get_slice(name).get_shape()) for name in names)


def _read_weight_file(path: Path) -> Arrays:
    tensors = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    for name, tensor in tensors.items():
        if name.endswith("weight") and tensor.dtype not in _PLAIN_TYPES:
            cause = f"{name} is quantized, to {str(tensor.dtype).removeprefix('torch.')}"
            raise fault(path, None, f"{cause}. Load the model that it was made from.")
    return {name: tensor.detach().float().numpy() for name, tensor in tensors.items()}
