"""From a path or a Hugging Face id to a model, whichever kind and format it has."""

import os
from types import ModuleType
from typing import Any, get_args

from firth.base.errors import InvalidValueError, check_choice, option
from firth.base.files import PathLike, as_path
from firth.base.options import ComputePrecision, TokenizerName
from firth.formats import store
from firth.formats.huggingface import hub_names
from firth.formats.stored import Kind
from firth.models import loaders
from firth.models.encoder import Encoder, is_encoder
from firth.models.language_model import LanguageModel
from firth.models.searchable import Searchable
from firth.models.task_model import TaskModel, encoder_of
from firth.models.vectors.vectors import Vectors


def load(
    path: PathLike,
    *,
    revision: str | None = None,
    subfolder: str | None = None,
    encoding: str | None = None,
    tokenizer: TokenizerName | None = None,
    lowercase: bool | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
) -> Vectors | LanguageModel | TaskModel | Searchable:
    """Open a firth model or collection, another tool's vectors, a published ELMo, or a Hugging Face id or folder.

    Args:
        path: A folder, a file of vectors, or a Hugging Face id. A file's format is known from its content.
            It may be compressed, or in a zip archive: `glove.6B.zip/glove.6B.50d.txt`.
        revision: The branch, tag or commit of a Hugging Face id. The id may name it too: `owner/name@v2`.
        subfolder: The folder within an id or a folder that holds the model. Or so: `owner/name/subfolder`.
        encoding: The encoding of the words in another tool's file of vectors. By default UTF-8.
        tokenizer: How another tool's model, or a BERT or GPT, splits a text into words: `words`, `whitespace` or
            `characters`. Other models in firth's format keep the tokenizer that they were trained with.
        lowercase: Whether those models lower-case a text. By default vectors do if none of their words has a capital,
            and a published network does as it was trained.
        device: Where a network runs, such as `cpu`, `cuda`, `cuda:1` or `mps`. By default on a GPU, if one works.
        precision: The arithmetic of a network: `float32`, `bfloat16`, `int16`, or for a BERT or GPT also `int8`.

    Returns:
        `Vectors`, a `LanguageModel`, a `TaskModel` or a `Collection`, whichever the path holds.

    Raises:
        FirthError: If nothing is found at the path or id, it is damaged or of an unknown format, it needs an extra that
            is not installed, or an option does not apply to it.
    """
    options = loaders.LoadOptions(tokenizer=tokenizer, lowercase=lowercase, device=device, precision=precision)
    if precision is not None:
        check_choice("precision", precision, get_args(ComputePrecision))
    place = hub_names.located(path, revision, subfolder)
    if isinstance(place, hub_names.HubName):
        return _foreign_models().read_from_hub(place, options)
    source = as_path(place)
    is_folder = os.path.isdir(source)  # Path.is_dir raises for a name that is too long
    if not (is_folder and store.recognizes(source)):
        return _foreign_models().read(source, encoding, options)
    stored = store.load(source)
    if stored.kind in (Kind.CORPUS, Kind.CHECKPOINT):
        cure = "Train on it." if stored.kind == Kind.CORPUS else f"Finish its run with {option('resume')}."
        raise InvalidValueError(f"{source} is {store.described(source)}, not a model. {cure}")
    return loaders.restore(source, stored, options)


def load_encoder(model: Any, device: str | None, precision: ComputePrecision | None = None) -> Encoder:
    """The encoder that a model or its path stands for. For a task model that is its first one."""
    if not is_loaded(model):
        model = load(model, device=device, precision=precision)
    return encoder_of(model_of(model))


def is_loaded(model: object) -> bool:
    return is_encoder(model) or isinstance(model, TaskModel | Searchable)


def model_of(loaded: Any) -> Vectors | LanguageModel | TaskModel:
    """A collection stands for the model that it holds."""
    model: Any = loaded.model if isinstance(loaded, Searchable) else loaded
    return model


def _foreign_models() -> ModuleType:
    from firth.models import foreign_models  # only now, so that firth's own models open sooner

    return foreign_models
