"""From a path or a Hugging Face id to a model, whichever kind and format it has."""

import os
from pathlib import Path
from typing import Any, get_args

from firth.base.errors import InvalidValueError, check_choice, option
from firth.base.files import PathLike, as_path
from firth.base.options import ComputePrecision, TokenizerName
from firth.formats import allennlp, store
from firth.formats.huggingface import export_folder, hub, model_config
from firth.formats.stored import Kind
from firth.models import loaders
from firth.models.encoder import Encoder, is_encoder
from firth.models.language_model import LanguageModel
from firth.models.task_model import TaskModel, encoder_of
from firth.models.vectors import peer_files
from firth.models.vectors.vectors import Vectors


def load(
    path: PathLike,
    *,
    encoding: str | None = None,
    tokenizer: TokenizerName | None = None,
    lowercase: bool | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
) -> Vectors | LanguageModel | TaskModel:
    """Open a firth model, another tool's vectors, a published ELMo, or a Hugging Face id or folder.

    The result is `Vectors`, a `LanguageModel` or a `TaskModel`. The first three keywords say how another tool's model
    reads text. The last two say where and how exactly a network runs.
    """
    options = loaders.LoadOptions(tokenizer=tokenizer, lowercase=lowercase, device=device, precision=precision)
    if precision is not None:
        check_choice("precision", precision, get_args(ComputePrecision))
    source = _local_copy(path)
    if not os.path.isdir(source):  # Path.is_dir raises for a name that is too long
        return Vectors.from_parts(peer_files.read(source, encoding, tokenizer or "words", lowercase))
    if not store.recognizes(source):
        if model_config.recognizes(source):
            return export_folder.read_one_export(source, lambda folder: loaders.read_huggingface(folder, options))
        if allennlp.recognizes(source):
            return loaders.read_allennlp(source, options)
    stored = store.load(source)
    if stored.kind in (Kind.CORPUS, Kind.CHECKPOINT):
        cure = "Train on it." if stored.kind == Kind.CORPUS else f"Finish its run with {option('resume')}."
        raise InvalidValueError(f"{source} is {store.described(source)}, not a model. {cure}")
    return loaders.restore(source, stored, options)


def load_encoder(model: Any, device: str | None, precision: ComputePrecision | None = None) -> Encoder:
    """From a model or its path. Of a task model, its first encoder."""
    is_loaded = is_encoder(model) or isinstance(model, TaskModel)
    return encoder_of(model if is_loaded else load(model, device=device, precision=precision))


def _local_copy(path: PathLike) -> Path:
    source = as_path(path)
    model_id = hub.id_named(path) if isinstance(path, str) else None
    return hub.download(model_id, check=model_config.read_config) if model_id else source
