"""BERT and GPT from firth's folders and from published ones."""

from pathlib import Path

from firth.base.errors import InvalidValueError, option
from firth.data.pieces import tokenizer_import
from firth.formats.huggingface import model_config, sentence_files, sentence_modules
from firth.formats.stored import Stored
from firth.models.loaders import LoadOptions
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.onnx_sessions import require_int8, require_runtime
from firth.neural.transformer import published
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts


def restore(folder: Path, stored: Stored, options: LoadOptions) -> TransformerModel:
    hardware = _checked_hardware(options)
    return _model(TransformerParts.restore(folder, stored, options.lowercase), hardware)


def read_published(folder: Path, options: LoadOptions) -> TransformerModel:
    hardware = _checked_hardware(options)
    return _model(published.read(folder, options.lowercase).parts, hardware)


def check_published(folder: Path, options: LoadOptions) -> None:
    _checked_hardware(options)
    network_folder = sentence_files.network_folder(folder)
    config = model_config.read_config(network_folder)
    if options.precision == "int8":
        require_int8(model_config.family_of(config))
    tokenizer_import.read(network_folder, config, options.lowercase)
    sentence_modules.with_model_config(folder, sentence_modules.plain())


def _model(parts: TransformerParts, hardware: Hardware) -> TransformerModel:
    if hardware.precision == "int8":
        require_int8(parts.architecture.family_record)
    return TransformerModel(parts, hardware)


def _checked_hardware(options: LoadOptions) -> Hardware:
    if options.tokenizer is not None:
        raise InvalidValueError(f"BERT and GPT have their own word pieces. Leave out {option('tokenizer')}.")
    hardware = Hardware.choose(options.device, options.precision, has_int8=True)
    if options.precision == "int8":
        require_runtime()
    return hardware
