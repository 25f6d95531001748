"""Which files of a Hugging Face folder hold the weights."""

import re
from collections.abc import Collection
from pathlib import Path

from firth.base.files import fault
from firth.formats.huggingface.settings_files import is_inside, read_json

WHOLE = ("model.safetensors", "pytorch_model.bin")  # in transformers' order of choice
_CURE = "Download the whole model."


def entry(names: Collection[str]) -> list[str]:
    """Of a model's files, the one with all weights, or else the index of their shards, or else those shards."""
    for whole in WHOLE:
        for name in (whole, f"{whole}.index.json"):
            if name in names:
                return [name]
        if shards := sorted(name for name in names if _shard_count(whole, name)):
            return shards
    return []


def named_by(folder: Path, entry_files: list[str]) -> list[str]:
    """The files with weights that there must be."""
    first = entry_files[0]
    if first.endswith(".index.json"):
        places = read_json(folder / first).get("weight_map")
        if not (isinstance(places, dict) and places and all(map(is_inside, places.values()))):
            raise fault(folder / first, None, "its weight_map does not name files of this folder. Copy it again.")
        return sorted(set(places.values()))
    if first in WHOLE:
        return [first]
    counts = {count for whole in WHOLE for name in entry_files if (count := _shard_count(whole, name))}
    if len(counts) > 1:
        raise fault(folder, None, "it has the shards of several saves, and no index. Remove those of the older ones.")
    stem, count = first.partition("-")[0], counts.pop()
    return [f"{stem}-{number:05}-of-{count:05}{Path(first).suffix}" for number in range(1, count + 1)]


def present(folder: Path) -> list[str]:
    return entry([path.name for path in folder.glob("*model*") if path.is_file()])


def paths(folder: Path) -> list[Path]:
    if not (entry_files := present(folder)):
        raise fault(folder, None, f"it has no {' or '.join(WHOLE)}. {_CURE}")
    names = named_by(folder, entry_files)
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise fault(folder, None, f"it lacks {missing[0]}, a shard of its weights. {_CURE}")
    return [folder / name for name in names]


def _shard_count(whole: str, name: str) -> int:
    stem, suffix = whole.split(".")
    found = re.fullmatch(rf"{stem}-\d{{5}}-of-(\d{{5}})\.{suffix}", name)
    return int(found[1]) if found else 0
