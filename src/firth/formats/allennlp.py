"""ELMo as AllenNLP published it: a folder with the options as JSON and the weights as HDF5."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from firth.base.errors import FirthError
from firth.base.files import fault, read_lines
from firth.formats.stored import Arrays
from firth.runtime.machine import require_memory

LONGEST_WORD = 50
_DIRECTIONS = 2
_FILE_GATES = ["input", "cell", "forget", "output"]
_OWN_GATES = ["input", "forget", "output", "cell"]
_FLOAT_BYTES = 4

_ArrayReader = Callable[[str], np.ndarray]
"""Gives the array of that name in the file."""


def recognizes(folder: Path) -> bool:
    return bool(_files(folder, "options.json") or _files(folder, ".hdf5"))


def read(folder: Path) -> tuple[dict[str, Any], Arrays]:
    """The fields of `ELMo`, and its network's weights."""
    options = _only(folder, _files(folder, "options.json"), "options.json")
    settings = _read_options(options)
    return settings, _read_weights(_weights_file(folder), settings, options.name)


def _read_options(path: Path) -> dict[str, Any]:
    try:
        return _settings(json.loads("\n".join(read_lines(path))))
    except FirthError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise fault(path, None, f"these are not ELMo's options ({error!r}). Download the file again.") from error


def _read_weights(path: Path, settings: dict[str, Any], options_name: str) -> Arrays:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            return _arrays(lambda name: _checked_array(file[name]), settings)
    except FirthError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cure = f"Download it again, with the {options_name} that belongs to it."
        raise fault(path, None, f"it is cut off, or these are not ELMo's weights ({error}). {cure}") from error


def _weights_file(folder: Path) -> Path:
    """The folder may hold other HDF5 files, such as the weights of a softmax."""
    candidates = _files(folder, ".hdf5")
    named = [path for path in candidates if "weights" in path.name.lower() and "softmax" not in path.name.lower()]
    return _only(folder, named or candidates, "weights.hdf5")


def _files(folder: Path, ending: str) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.name.lower().endswith(ending))


def _only(folder: Path, files: list[Path], name: str) -> Path:
    if len(files) != 1:
        found = ", ".join(path.name for path in files) or "none"
        raise fault(folder, None, f"a published ELMo needs one *{name} in its folder, and this has {found}.")
    return files[0]


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    lstm = options["lstm"]
    cnn = options["char_cnn"]
    widths, filters = zip(*cnn["filters"], strict=True)
    if widths != tuple(range(1, len(widths) + 1)) or cnn["max_characters_per_token"] != LONGEST_WORD:
        raise ValueError(f"filters must have the widths 1, 2, 3 and so on, over {LONGEST_WORD} characters")
    return {
        "dim": lstm["projection_dim"],
        "hidden": lstm["dim"],
        "layers": lstm["n_layers"],
        "residual": lstm["use_skip_connections"],
        "cell_clip": lstm["cell_clip"] or 0,
        "projection_clip": lstm["proj_clip"] or 0,
        "character_dim": cnn["embedding"]["dim"],
        "filters": filters,
        "highways": cnn["n_highway"],
        "activation": cnn["activation"],
    }


def _checked_array(dataset: Any) -> np.ndarray:
    require_memory(_FLOAT_BYTES * dataset.size, f"The array {dataset.name}", "Use a smaller ELMo.")
    values = np.asarray(dataset, np.float32)
    if not np.isfinite(values).all():
        raise ValueError(f"{dataset.name} holds nan or inf")
    return values


def _arrays(get: _ArrayReader, settings: dict[str, Any]) -> Arrays:
    arrays = _character_arrays(get, filters=len(settings["filters"]), highways=settings["highways"])
    for layer in range(settings["layers"]):
        arrays |= _lstm_arrays(get, layer, settings["dim"])
    return arrays


def _character_arrays(get: _ArrayReader, *, filters: int, highways: int) -> Arrays:
    arrays = {"characters.symbols.weight": get("char_embed")}

    def add_linear(name: str, group: str, suffix: str) -> None:
        weight = get(f"{group}/W_{suffix}")
        arrays[f"characters.{name}.weight"] = weight.reshape(-1, weight.shape[-1]).T
        arrays[f"characters.{name}.bias"] = get(f"{group}/b_{suffix}")

    for i in range(filters):
        add_linear(f"convolutions.{i}", "CNN", f"cnn_{i}")
    for i in range(highways):
        add_linear(f"highways.{i}.transform", f"CNN_high_{i}", "transform")
        add_linear(f"highways.{i}.gate", f"CNN_high_{i}", "carry")  # despite its name, it weights the transform
    add_linear("projection", "CNN_proj", "proj")
    return arrays


def _lstm_arrays(get: _ArrayReader, layer: int, dim: int) -> Arrays:
    def of_both_directions(name: str) -> np.ndarray:
        cells = [f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell" for direction in range(_DIRECTIONS)]
        return np.stack([get(f"{cell}/{name}") for cell in cells])

    weight = of_both_directions("W_0")
    bias = _by_own_gates(of_both_directions("B"))
    bias[:, _OWN_GATES.index("forget")] += 1  # TensorFlow adds this as it runs
    weight = _by_own_gates(weight).reshape(weight.shape)
    return {
        f"lstms.{layer}.inputs": weight[:, :dim],
        f"lstms.{layer}.recurrent": weight[:, dim:],
        f"lstms.{layer}.bias": bias.ravel(),
        f"lstms.{layer}.projection": of_both_directions("W_P_0"),
    }


def _by_own_gates(array: np.ndarray) -> np.ndarray:
    """Splits the last axis into gates and their cells, with the gates in firth's order."""
    by_gate = array.reshape(*array.shape[:-1], len(_FILE_GATES), -1)
    return by_gate[..., [_FILE_GATES.index(gate) for gate in _OWN_GATES], :]
