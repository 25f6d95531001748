"""Other tools' models: a file of vectors, a Hugging Face id or folder, or a published ELMo."""

import os
from pathlib import Path
from typing import Any

from firth.base.archives import split_member
from firth.base.files import PathLike, as_path, zip_members
from firth.formats import allennlp, store
from firth.formats.huggingface import export_folder, hub, model_config
from firth.models.loaders import Loader, LoadOptions
from firth.models.vectors import peer_files
from firth.models.vectors.vectors import Vectors

# Each is a function of the folder and the `LoadOptions`.
TRANSFORMER = Loader("firth.neural.transformer.transformer_loaders:read_published", ("torch",))
TASK_MODEL = Loader("firth.neural.tasks.task_loaders:read_published", ("torch",))
ELMO = Loader("firth.neural.word_level.word_loaders:read_published", ("h5py", "torch"))


def read(path: PathLike, encoding: str | None, options: LoadOptions) -> Any:
    source = _local_copy(path)
    if not os.path.isdir(source):  # Path.is_dir raises for a name that is too long
        return Vectors.from_parts(peer_files.read(source, encoding, options.tokenizer or "words", options.lowercase))
    if model_config.recognizes(source):
        return export_folder.read_one_export(source, lambda folder: _read_huggingface(folder, options))
    if allennlp.recognizes(source):
        return ELMO.function()(source, options)
    raise store.holds_no_model(source)


def _local_copy(path: PathLike) -> Path:
    file, member = split_member(as_path(path))  # `glove.6B.zip/glove.6B.50d.txt` has the form of an id too
    is_in_archive = member is not None and zip_members(file) is not None
    model_id = hub.id_named(path) if isinstance(path, str) and not is_in_archive else None
    return hub.download(model_id, check=model_config.read_config) if model_id else as_path(path)


def _read_huggingface(folder: Path, options: LoadOptions) -> Any:
    """A model with a task's head becomes a task model, unless `tokenizer` asks for its words' vectors."""
    if options.tokenizer is None and model_config.task_head(model_config.read_config(folder)):
        return TASK_MODEL.function()(folder, options)
    return TRANSFORMER.function()(folder, options)
