"""A table of word pieces without a network: a model2vec folder, or sentence-transformers' StaticEmbedding."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from firth.base.files import fault, read_blocks
from firth.formats.huggingface import export_folder, sentence_files, sentence_modules
from firth.formats.huggingface.export_folder import WEIGHTS
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.formats.huggingface.settings_files import CONFIG, TOKENIZER, read_json
from firth.formats.stored import Arrays
from firth.runtime.machine import require_memory

MODULE = "StaticEmbedding"
_MODEL2VEC_TABLE = "embeddings"
_SENTENCE_TABLE = "embedding.weight"
_SPARSE_TABLE = "embeddings.indices"
_AGAIN = "If git cloned it, run git lfs pull; otherwise download it again."


class StaticFolder(NamedTuple):
    tokenizer: str  # its definition
    table: NDArray[Any]  # a row for each piece, in float32 or float16
    pooling: OwnPooling
    counts_unknown: bool  # model2vec leaves the unknown piece out of a text, and sentence-transformers does not


def recognizes(folder: Path) -> bool:
    if sentence_files.first_module(folder).kind == MODULE:
        return True
    return read_json(folder / CONFIG).get("model_type") == "model2vec"


def read_pooling(folder: Path) -> OwnPooling:
    """As sentence-transformers' files state it. It needs no weights."""
    later = sentence_files.modules(folder)[1:]
    for module in later:
        if module.kind != "Normalize":
            cause = f"firth does not have the module {module.kind} after a {MODULE}"
            raise fault(folder / sentence_files.MODULES, None, f"{cause}. Use sentence-transformers for this model.")
    return sentence_modules.with_model_config(folder, OwnPooling(rule="mean", unit=bool(later)))


def read_tokenizer(folder: Path) -> str:
    path = sentence_files.network_folder(folder) / TOKENIZER
    if not path.is_file():
        raise fault(folder, None, f"it has no {TOKENIZER}. Download the whole model.")
    return "".join(read_blocks(path))


def read(folder: Path) -> StaticFolder:
    """Each library's folder follows that library, though both can read the other's."""
    pooling = read_pooling(folder)
    tokenizer = read_tokenizer(folder)
    path = sentence_files.network_folder(folder) / WEIGHTS
    arrays = _read_arrays(path)
    is_model2vec = _SENTENCE_TABLE not in arrays
    if is_model2vec:
        pooling["unit"] = bool(read_json(path.with_name(CONFIG)).get("normalize", pooling["unit"]))
    try:
        table = _table(path, arrays, _MODEL2VEC_TABLE if is_model2vec else _SENTENCE_TABLE)
    except (LookupError, ValueError) as error:
        raise fault(path, None, f"it holds no whole table of pieces ({error}). Copy it again.") from error
    if not np.isfinite(table).all():
        raise fault(path, None, "it holds numbers that are not finite. Make the model again.")
    return StaticFolder(tokenizer, table, pooling, counts_unknown=not is_model2vec)


def write(folder: Path, model: StaticFolder, overwrite: bool) -> None:
    """In the layout of sentence-transformers, which counts the unknown piece."""
    modules = [sentence_files.SentenceModule(MODULE, "")]
    if model.pooling["unit"]:
        modules.append(sentence_files.SentenceModule("Normalize", "1_Normalize"))
    files = {
        CONFIG: {},
        TOKENIZER: json.loads(model.tokenizer),
        **sentence_modules.model_files(modules, model.pooling),
    }
    export_folder.write(folder, files, {WEIGHTS: {_SENTENCE_TABLE: model.table}}, overwrite)


def _read_arrays(path: Path) -> Arrays:
    if not path.is_file():
        raise fault(path.parent, None, f"it has no {WEIGHTS}. Download the whole model, or save it as safetensors.")
    require_memory(path.stat().st_size, str(path), "Use a smaller model.")
    try:
        arrays = load_file(path)
    except (TypeError, AttributeError) as error:
        raise fault(path, None, f"NumPy lacks its type of numbers ({error}). Save the model in float32.") from error
    except (SafetensorError, OSError) as error:
        raise fault(path, None, f"it is cut off, or it holds no weights. {_AGAIN}") from error
    if _SPARSE_TABLE in arrays:
        raise fault(path, None, "its vectors are sparse. Use model2vec's SparseStaticModel for this model.")
    return arrays


def _table(path: Path, arrays: Arrays, name: str) -> NDArray[Any]:
    """model2vec may let pieces share rows, and give each piece a weight. Its int8 rows have no scale."""
    table = arrays[name]
    if table.ndim != 2 or not table.size:
        raise ValueError(f"{name} has the shape {table.shape}")
    if table.dtype != np.float16 or "weights" in arrays:
        table = table.astype(np.float32, copy=False)
    if "mapping" in arrays:
        require_memory(arrays["mapping"].size * table[0].nbytes, str(path), "Use a smaller model.")
        table = table[arrays["mapping"].ravel()]
    if "weights" in arrays:
        table *= arrays["weights"].reshape(len(table), 1)
    return table
