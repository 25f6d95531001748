"""Whether the hub's cache holds all of a model. A file that is not there may not exist, or may not have been fetched.

The cache keeps a folder for each revision. Beside it may lie a list of all the revision's files, and an empty file for
each name that is known not to exist.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from firth.base.errors import MissingFileError
from firth.formats.huggingface import model_config, sentence_modules
from firth.formats.huggingface.sentence_modules import READER_CONFIGS
from firth.formats.huggingface.settings_files import (
    ADAPTER_CONFIG,
    ADDED_TOKENS,
    DECODER,
    GENERATION_CONFIG,
    SPECIAL_TOKENS,
    TOKENIZER,
    TOKENIZER_CONFIG,
    read_json,
)

VOCABULARY_FILES = ("vocab.txt", "vocab.json", "merges.txt")


def small_files(folder: Path) -> Iterator[str]:
    """The names that firth looks for. Each depends on those before it, which a caller may fetch meanwhile."""
    yield from (ADAPTER_CONFIG, TOKENIZER_CONFIG, TOKENIZER)
    if not (folder / TOKENIZER).is_file():
        yield from VOCABULARY_FILES
    if DECODER not in read_json(folder / TOKENIZER_CONFIG):
        yield from (SPECIAL_TOKENS, ADDED_TOKENS)
    config = model_config.read_config(folder)
    if model_config.family_of(config).is_causal and not model_config.task_head(config):
        yield GENERATION_CONFIG
    yield from sentence_modules.file_names(folder)


def note_absent(folder: Path, name: str) -> None:
    note = _notes_of_absence(folder) / name
    with suppress(OSError):  # a cache may be read-only
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()


def require_whole(model: str, folder: Path) -> None:
    names = _perhaps_missing(folder)
    if not names:
        return
    usual_reader_config, *rare_reader_configs = READER_CONFIGS
    if usual_reader_config in names:
        names = [name for name in names if name not in rare_reader_configs]
    raise MissingFileError(
        f"{model}: the hub does not answer, and the cache may lack files that change the results: "
        f"{', '.join(names)}. Load it once with a network. If it has none of those, load the folder {folder}."
    )


def _perhaps_missing(folder: Path) -> list[str]:
    """The files that are not in the cache, and of which it does not know that the model lacks them."""
    not_cached = [name for name in small_files(folder) if not (folder / name).is_file()]
    listed = read_json(folder.parents[1] / "trees" / f"{folder.name}.json").get("files")
    if listed:
        return [name for name in not_cached if name in listed]
    # Other tools ask for one kind of vocabulary alone, and for an adapter only if they can apply it.
    needed = [name for name in not_cached if name not in (*VOCABULARY_FILES, ADAPTER_CONFIG)]
    return [name for name in needed if not (_notes_of_absence(folder) / name).is_file()]


def _notes_of_absence(folder: Path) -> Path:
    return folder.parents[1] / ".no_exist" / folder.name
