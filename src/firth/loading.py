"""From a path or a Hugging Face id to a model, whichever kind and format it has."""

import os
from typing import TYPE_CHECKING, Any, get_args

from firth import store
from firth.errors import (
    InvalidValueError,
    check_choice,
    option,
    require_extra,
)
from firth.files import PathLike, as_path
from firth.formats import allennlp, export_folder, hub, huggingface
from firth.language_model import Model
from firth.options import ComputePrecision, TokenizerName
from firth.task_model import TaskModel, encoder_of
from firth.vectors import exchange
from firth.vectors.index import Index
from firth.vectors.model import StaticModel
from firth.vectors.vectors import Vectors

if TYPE_CHECKING:
    from firth.tasks.loading import TaskLoader


def load(
    path: PathLike,
    *,
    encoding: str | None = None,
    tokenizer: TokenizerName | None = None,
    lowercase: bool | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
) -> Any:
    """Open a firth model, another tool's vectors, a published ELMo, or a Hugging Face id or folder.

    The result is `Vectors`, a `LanguageModel` or a `TaskModel`. The first three keywords say how another tool's model
    reads text. The last two say where and how exactly a network runs.
    """

    def neural() -> "TaskLoader":
        require_extra("neural", "torch", "A language model")
        from firth.tasks.loading import TaskLoader

        return TaskLoader(tokenizer, lowercase, device, precision)

    source = as_path(path)
    if precision is not None:
        check_choice("precision", precision, get_args(ComputePrecision))
    if isinstance(path, str) and (model_id := hub.id_named(path)):
        source = hub.download(model_id, check=huggingface.read_config)
    if not os.path.isdir(source):  # Path.is_dir raises for a name that is too long
        return Vectors._of(exchange.read(source, encoding, tokenizer or "words", lowercase))
    if not store.recognizes(source) and huggingface.recognizes(source):
        return export_folder.read_one_export(source, neural().published)
    if not store.recognizes(source) and allennlp.recognizes(source):
        require_extra("neural", "h5py", "A published ELMo")
        return neural().published_elmo(source)
    stored = store.load(source)
    if (kind := stored.settings.get("kind")) in (store.CORPUS, store.CHECKPOINT):
        cure = "Train on it." if kind == store.CORPUS else f"Finish its run with {option('resume')}."
        raise InvalidValueError(f"{source} is {store.described(source)}, not a model. {cure}")
    if kind == store.TRANSFORMER:
        return neural().transformer(source, stored)
    if tokenizer is not None or lowercase is not None:
        raise InvalidValueError(
            f"{source} keeps the tokenizer it was trained with. Leave out {option('tokenizer')} and lowercase."
        )
    if kind == store.TASK:
        return neural().task(source, stored)
    if kind == store.LANGUAGE_MODEL:
        return neural().word_model(source, stored)
    return Vectors._of(StaticModel.restore(source, stored), Index.restore(source, stored.neighbors))


def load_encoder(model: Any, device: str | None, precision: ComputePrecision | None = None) -> Model:
    is_loaded = isinstance(model, Model | TaskModel)
    return encoder_of(model if is_loaded else load(model, device=device, precision=precision))
