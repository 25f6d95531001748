"""Who opens each kind of model. A loader is imported when it is needed, since most need PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from firth.base.errors import InvalidValueError, option, require_extra
from firth.base.options import ComputePrecision, TokenizerName
from firth.formats import store
from firth.formats.stored import Kind, Stored


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """The keywords of `firth.load` that a loader may need."""

    tokenizer: TokenizerName | None = None
    lowercase: bool | None = None
    device: str | None = None
    precision: ComputePrecision | None = None


class Loader(NamedTuple):
    implementation: str  # "module:function"
    packages: tuple[str, ...] = ()  # those of the extra `neural` that it needs
    takes_text_options: bool = False  # `tokenizer` and `lowercase`

    def function(self) -> Callable[..., Any]:
        for package in self.packages:
            require_extra("neural", package, "A language model")
        return resolve_name(self.implementation)


# By the `kind` of a save. Each is a function of the folder, the `Stored` and the `LoadOptions`.
STORED = {
    Kind.VECTORS: Loader("firth.models.vectors.vectors_loaders:restore"),
    Kind.LANGUAGE_MODEL: Loader("firth.neural.word_level.word_loaders:restore", ("torch",)),
    Kind.TRANSFORMER: Loader(
        "firth.neural.transformer.transformer_loaders:restore", ("torch",), takes_text_options=True
    ),
    Kind.WRAPPED: Loader("firth.neural.wrapped.wrapped_loaders:restore", ("torch",), takes_text_options=True),
    Kind.TASK: Loader("firth.neural.tasks.task_loaders:restore", ("torch",)),
    Kind.COSINE_TASK: Loader("firth.models.tasks.cosine_model:restore"),
    Kind.LINEAR: Loader("firth.models.linear.linear_classifier:restore"),
    Kind.FASTTEXT_CLASSIFIER: Loader("firth.models.linear.fasttext_classifier:restore"),
    Kind.COLLECTION: Loader("firth.search.collection:restore"),
}


def restore(folder: Path, stored: Stored, options: LoadOptions) -> Any:
    """Open a saved model, or an encoder within a task model."""
    if stored.kind not in STORED:
        raise store.unknown_kind(folder, stored.kind)
    loader = STORED[stored.kind]
    has_text_options = options.tokenizer is not None or options.lowercase is not None
    if has_text_options and not loader.takes_text_options:
        raise InvalidValueError(
            f"{folder} keeps the tokenizer it was trained with. Leave out {option('tokenizer')} and lowercase."
        )
    return loader.function()(folder, stored, options)
