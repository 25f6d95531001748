"""Whether the hub's cache holds all of a model. A file that is not there may not exist, or may not have been fetched.

The cache keeps a folder for each commit. Beside it may lie a list of all the commit's files, and an empty file for each
name that is known not to exist.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import huggingface_hub as hub

from firth.base.errors import MissingFileError
from firth.formats.huggingface import model_config, sentence_files, static_folder
from firth.formats.huggingface.hub_names import HubName
from firth.formats.huggingface.sentence_files import MODULES, READER_CONFIGS
from firth.formats.huggingface.settings_files import (
    ADAPTER_CONFIG,
    ADDED_TOKENS,
    CONFIG,
    DECODER,
    GENERATION_CONFIG,
    SPECIAL_TOKENS,
    TOKENIZER,
    TOKENIZER_CONFIG,
    VOCABULARY_FILES,
    read_json,
)

FIRST_FILES = (CONFIG, MODULES)  # every model has one of them


class Snapshot(NamedTuple):
    """A model's files of one commit."""

    name: HubName
    folder: Path  # with the subfolder

    @staticmethod
    def cached(name: HubName) -> "Snapshot | None":
        for file in FIRST_FILES:
            path = hub.try_to_load_from_cache(name.id, name.file(file), revision=name.revision)
            if isinstance(path, str):
                return Snapshot(name, Path(path).parent)
        return None

    def note_absent(self, file: str) -> None:
        note = self._note_of_absence(file)
        with suppress(OSError):  # a cache may be read-only
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()

    def perhaps_missing(self) -> list[str]:
        """The files that are not in the cache, and of which it does not know that the model lacks them."""
        not_cached = [file for file in small_files(self.folder) if not (self.folder / file).is_file()]
        commit = self._commit_folder
        listed = read_json(commit.parents[1] / "trees" / f"{commit.name}.json").get("files")
        if listed:
            return [file for file in not_cached if self.name.file(file) in listed]
        # Other tools ask for one kind of vocabulary alone, and for an adapter only if they can apply it.
        needed = [file for file in not_cached if Path(file).name not in (*VOCABULARY_FILES, ADAPTER_CONFIG)]
        return [file for file in needed if not self._note_of_absence(file).is_file()]

    @property
    def _commit_folder(self) -> Path:
        depth = len(Path(self.name.subfolder).parts)
        return self.folder.parents[depth - 1] if depth else self.folder

    def _note_of_absence(self, file: str) -> Path:
        commit = self._commit_folder
        return commit.parents[1] / ".no_exist" / commit.name / self.name.file(file)


def small_files(folder: Path) -> Iterator[str]:
    """The names that firth looks for. Each depends on those before it, which a caller may fetch meanwhile."""
    yield MODULES
    first = sentence_files.first_module(folder)
    yield first.file(CONFIG)
    if static_folder.recognizes(folder):
        yield first.file(TOKENIZER)
    else:
        yield from map(first.file, _files_of_network(folder / first.path))
    yield from sentence_files.file_names(folder)


def require_whole(snapshot: Snapshot) -> None:
    files = snapshot.perhaps_missing()
    if not files:
        return
    usual_reader_config, *rare_reader_configs = READER_CONFIGS
    if any(Path(file).name == usual_reader_config for file in files):
        files = [file for file in files if Path(file).name not in rare_reader_configs]
    raise MissingFileError(
        f"{snapshot.name}: the hub does not answer, and the cache may lack files that change the results: "
        f"{', '.join(files)}. Load it once with a network. If it has none of those, load the folder {snapshot.folder}."
    )


def _files_of_network(folder: Path) -> Iterator[str]:
    yield from (ADAPTER_CONFIG, TOKENIZER_CONFIG, TOKENIZER)
    if not (folder / TOKENIZER).is_file():
        yield from VOCABULARY_FILES
    if DECODER not in read_json(folder / TOKENIZER_CONFIG):
        yield from (SPECIAL_TOKENS, ADDED_TOKENS)
    if (folder / CONFIG).is_file() and model_config.has_family(folder):
        config = model_config.read_config(folder)
        if model_config.family_of(config).is_causal and not model_config.task_head(config):
            yield GENERATION_CONFIG
