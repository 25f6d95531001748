"""Whether the hub's cache holds all of a model. A file that is not there may not exist, or may not have been fetched.

The cache keeps a folder for each revision. Beside it may lie a list of all the revision's files, and an empty file for
each name that is known not to exist.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from firth.base.errors import MissingFileError
from firth.base.files import read_lines
from firth.formats.huggingface import model_config, sentence_modules, weight_files
from firth.formats.huggingface.model_config import ADAPTER_CONFIG, CONFIG, GENERATION_CONFIG
from firth.formats.huggingface.sentence_modules import READER_CONFIGS
from firth.formats.huggingface.settings_files import (
    ADDED_TOKENS,
    DECODER,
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
    config = read_json(folder / CONFIG)
    if config.get("model_type", "bert") != "bert" and not model_config.task_head(config):
        yield GENERATION_CONFIG
    yield from sentence_modules.file_names(folder)


def note_absent(folder: Path, name: str) -> None:
    with suppress(OSError):  # a cache may be read-only
        (note := _absent(folder) / name).parent.mkdir(parents=True, exist_ok=True)
        note.touch()


def require_whole(model: str, folder: Path) -> None:
    if names := _unknown(folder):
        if READER_CONFIGS[0] in names:  # which stands for its rare other names
            names = [name for name in names if name not in READER_CONFIGS[1:]]
        raise MissingFileError(
            f"{model}: the hub does not answer, and the cache may lack files that change the results: "
            f"{', '.join(names)}. Load it once with a network. If it has none of those, load the folder {folder}."
        )


def _unknown(folder: Path) -> list[str]:
    listed = read_json(folder.parents[1] / "trees" / f"{folder.name}.json").get("files")
    missing = [name for name in small_files(folder) if not (folder / name).is_file()]
    if listed:
        return [name for name in missing if name in listed]
    if _is_of_first_release(folder):
        return []
    # Other tools ask for one kind of vocabulary alone, and for an adapter only if they can apply it.
    needed = (name for name in missing if name not in (*VOCABULARY_FILES, ADAPTER_CONFIG))
    return [name for name in needed if not (_absent(folder) / name).is_file()]


def _is_of_first_release(folder: Path) -> bool:
    """firth's first release left no notes, and fetched a few small files before the weights.

    Those suffice unless the model has sentence-transformers' modules, or pieces beside its vocabulary.
    """
    fetched = {CONFIG, TOKENIZER, TOKENIZER_CONFIG, *VOCABULARY_FILES, *weight_files.present(folder)}
    if _absent(folder).exists() or not {path.name for path in folder.iterdir()} <= fetched:
        return False
    config = read_json(folder / CONFIG)
    if any(str(name) in ("BertModel", "GPT2Model") for name in config.get("architectures") or ()):
        return False  # sentence-transformers saves a network so, and another tool may have left its modules out
    if (folder / TOKENIZER).is_file():
        return True
    has_lines = (folder / "vocab.txt").is_file()
    pieces = list(read_lines(folder / "vocab.txt")) if has_lines else read_json(folder / "vocab.json")
    return len(pieces) == config.get("vocab_size")


def _absent(folder: Path) -> Path:
    return folder.parents[1] / ".no_exist" / folder.name
