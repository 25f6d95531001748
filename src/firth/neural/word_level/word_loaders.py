"""NNLM, RNNLM and ELMo from firth's folders, and ELMo from published ones."""

from pathlib import Path

from firth.formats.stored import Stored
from firth.models.loaders import LoadOptions
from firth.neural.engines.hardware import Hardware
from firth.neural.word_level.word_model import WordModel
from firth.neural.word_level.word_model_parts import WordModelParts


def restore(folder: Path, stored: Stored, options: LoadOptions) -> WordModel:
    return WordModel(WordModelParts.restore(folder, stored), _hardware(options))


def read_published(folder: Path, options: LoadOptions) -> WordModel:
    hardware = _hardware(options)
    parts = WordModelParts.published(folder, options.tokenizer or "words", options.lowercase)
    return WordModel(parts, hardware)


def _hardware(options: LoadOptions) -> Hardware:
    """These models are small, so they run in float32 unless told otherwise."""
    return Hardware.choose(options.device, options.precision or "float32")
