"""Which files of a Hugging Face folder hold the weights."""

import re
from collections.abc import Collection
from pathlib import Path

from firth.base.files import fault
from firth.formats.huggingface.settings_files import is_inside, read_json

WHOLE_FILES = ("model.safetensors", "pytorch_model.bin")  # in transformers' order of choice
_INDEX = ".index.json"  # follows the name of the whole file
_CURE = "Download the whole model."


def entry_files(names: Collection[str]) -> list[str]:
    """Of a model's files, the one with all weights, or else the index of their shards, or else those shards."""
    for whole in WHOLE_FILES:
        for name in (whole, whole + _INDEX):
            if name in names:
                return [name]
        shards = sorted(name for name in names if _shard_count(whole, name))
        if shards:
            return shards
    return []


def required_files(folder: Path, entries: list[str]) -> list[str]:
    """The files with weights that there must be, going by the entry files."""
    first = entries[0]
    if first in WHOLE_FILES:
        return [first]
    if first.endswith(_INDEX):
        return _shards_in_index(folder / first)
    return _shards_by_number(folder, entries)


def present(folder: Path) -> list[str]:
    """The entry files that are in the folder."""
    return entry_files([path.name for path in folder.glob("*model*") if path.is_file()])


def paths(folder: Path) -> list[Path]:
    entries = present(folder)
    if not entries:
        raise fault(folder, None, f"it has no {' or '.join(WHOLE_FILES)}. {_CURE}")
    names = required_files(folder, entries)
    for name in names:
        if not (folder / name).is_file():
            raise fault(folder, None, f"it lacks {name}, a shard of its weights. {_CURE}")
    return [folder / name for name in names]


def _shards_in_index(index: Path) -> list[str]:
    shard_of = read_json(index).get("weight_map")
    if not (isinstance(shard_of, dict) and shard_of and all(map(is_inside, shard_of.values()))):
        raise fault(index, None, "its weight_map does not name files of this folder. Copy it again.")
    return sorted(set(shard_of.values()))


def _shards_by_number(folder: Path, shards: list[str]) -> list[str]:
    counts = {_shard_count(whole, name) for whole in WHOLE_FILES for name in shards} - {0}
    if len(counts) > 1:
        raise fault(folder, None, "it has the shards of several saves, and no index. Remove those of the older ones.")
    (count,) = counts
    stem = shards[0].partition("-")[0]
    suffix = Path(shards[0]).suffix
    return [f"{stem}-{number:05}-of-{count:05}{suffix}" for number in range(1, count + 1)]


def _shard_count(whole: str, name: str) -> int:
    """3 for `model-00001-of-00003.safetensors`, and 0 for a name that is no shard of `whole`."""
    stem, suffix = whole.split(".")
    found = re.fullmatch(rf"{stem}-\d{{5}}-of-(\d{{5}})\.{suffix}", name)
    return int(found[1]) if found else 0
