"""Wrapped transformers from firth's folders and from published ones.

The library is an extra, so the modules that need it are imported only after the check for it.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from firth.base.errors import InvalidValueError, option, require_extra
from firth.formats.huggingface import model_config, sentence_files
from firth.formats.stored import Stored
from firth.models.loaders import LoadOptions
from firth.neural.engines.hardware import Hardware

if TYPE_CHECKING:
    from firth.neural.wrapped.wrapped_model import WrappedModel


def restore(folder: Path, stored: Stored, options: LoadOptions) -> "WrappedModel":
    hardware = _checked_hardware(stored.settings.get("published", {}).get("model_type"), options)
    from firth.neural.wrapped.wrapped_import import faults_of
    from firth.neural.wrapped.wrapped_model import WrappedModel
    from firth.neural.wrapped.wrapped_parts import WrappedParts

    model = WrappedModel(WrappedParts.restore(folder, stored, options.lowercase), hardware)
    with faults_of(folder):
        model.prepare()
    return model


def read_published(folder: Path, options: LoadOptions) -> "WrappedModel":
    hardware = _checked_hardware(_model_type(folder), options)
    from firth.neural.wrapped import wrapped_import
    from firth.neural.wrapped.wrapped_model import WrappedModel

    return WrappedModel(wrapped_import.read(folder, options.lowercase), hardware)


def check_published(folder: Path, options: LoadOptions) -> None:
    _checked_hardware(_model_type(folder), options)
    from firth.neural.wrapped import wrapped_import

    wrapped_import.read_without_weights(folder, options.lowercase)


def _model_type(folder: Path) -> object:
    return model_config.read_for_library(sentence_files.network_folder(folder))["model_type"]


def _checked_hardware(model_type: object, options: LoadOptions) -> Hardware:
    """The default is float32, since firth cannot know what such a network loses in bfloat16."""
    require_extra("transformers", "transformers", f"The architecture {model_type!r}")
    if options.tokenizer is not None:
        raise InvalidValueError(f"{model_type} has its own word pieces. Leave out {option('tokenizer')}.")
    if options.precision == "int8":
        cure = f"Set {option('precision')} to float32, bfloat16 or int16."
        raise InvalidValueError(f"int8 is for firth's own networks, and {model_type} runs through transformers. {cure}")
    return Hardware.choose(options.device, options.precision or "float32")
