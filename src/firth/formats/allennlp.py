"""ELMo as AllenNLP published it: a folder with the options as JSON and the weights as HDF5."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from firth.base.errors import FirthError
from firth.base.files import fault, read_lines
from firth.formats.stored import Arrays
from firth.runtime.machine import require_memory

LONGEST_WORD = 50
_GATES = [0, 2, 3, 1]  # the file has input, cell, forget, output; firth has the cell last


def recognizes(folder: Path) -> bool:
    return bool(_files(folder, "options.json") or _files(folder, ".hdf5"))


def read(folder: Path) -> tuple[dict[str, Any], Arrays]:
    """The fields of `ELMo`, and its network's weights."""
    import h5py

    options = _only(folder, _files(folder, "options.json"), "options.json")
    try:
        settings = _settings(json.loads("\n".join(read_lines(options))))
    except FirthError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise fault(options, None, f"these are not ELMo's options ({error!r}). Download the file again.") from error
    candidates = _files(folder, ".hdf5")
    named = [path for path in candidates if "weights" in path.name.lower() and "softmax" not in path.name.lower()]
    weights = _only(folder, named or candidates, "weights.hdf5")
    try:
        with h5py.File(weights, "r") as file:
            return settings, _arrays(lambda name: _array(file[name]), settings)
    except FirthError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cure = f"Download it again, with the {options.name} that belongs to it."
        raise fault(weights, None, f"it is cut off, or these are not ELMo's weights ({error}). {cure}") from error


def _files(folder: Path, ending: str) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.name.lower().endswith(ending))


def _only(folder: Path, files: list[Path], name: str) -> Path:
    if len(files) != 1:
        found = ", ".join(path.name for path in files) or "none"
        raise fault(folder, None, f"a published ELMo needs one *{name} in its folder, and this has {found}.")
    return files[0]


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    lstm, cnn = options["lstm"], options["char_cnn"]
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


def _array(dataset: Any) -> np.ndarray:
    require_memory(4 * dataset.size, f"The array {dataset.name}", "Use a smaller ELMo.")
    if not np.isfinite(values := np.asarray(dataset, np.float32)).all():
        raise ValueError(f"{dataset.name} holds nan or inf")
    return values


def _arrays(get: Any, settings: dict[str, Any]) -> Arrays:
    arrays, dim = {"characters.symbols.weight": get("char_embed")}, settings["dim"]

    def linear(name: str, group: str, suffix: str) -> None:
        weight = get(f"{group}/W_{suffix}")
        arrays[f"characters.{name}.weight"] = weight.reshape(-1, weight.shape[-1]).T
        arrays[f"characters.{name}.bias"] = get(f"{group}/b_{suffix}")

    for i in range(len(settings["filters"])):
        linear(f"convolutions.{i}", "CNN", f"cnn_{i}")
    for i in range(settings["highways"]):
        linear(f"highways.{i}.transform", f"CNN_high_{i}", "transform")
        linear(f"highways.{i}.gate", f"CNN_high_{i}", "carry")  # despite its name, it weights the transformed branch
    linear("projection", "CNN_proj", "proj")
    for i in range(settings["layers"]):
        cells = [f"RNN_{direction}/RNN/MultiRNNCell/Cell{i}/LSTMCell" for direction in (0, 1)]
        weight, bias, projection = (
            np.stack([get(f"{cell}/{name}") for cell in cells]) for name in ("W_0", "B", "W_P_0")
        )
        weight = weight.reshape(2, weight.shape[1], 4, -1)[:, :, _GATES].reshape(weight.shape)
        bias = bias.reshape(2, 4, -1)[:, _GATES]
        bias[:, 1] += 1  # TensorFlow adds this to the forget gate as it runs
        parts = {
            "inputs": weight[:, :dim],
            "recurrent": weight[:, dim:],
            "bias": bias.ravel(),
            "projection": projection,
        }
        arrays |= {f"lstms.{i}.{name}": part for name, part in parts.items()}
    return arrays
