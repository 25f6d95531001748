"""Other tools' models: a file of vectors, a Hugging Face id or folder, or a published ELMo."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from firth.base.errors import InvalidValueError
from firth.base.files import fault
from firth.formats import allennlp, peers, store
from firth.formats.fasttext import FastTextFile
from firth.formats.huggingface import export_folder, model_config, sentence_files, static_folder, weight_files
from firth.formats.huggingface.hub_names import HubName
from firth.formats.huggingface.settings_files import CONFIG
from firth.models.loaders import Loader, LoadOptions
from firth.models.vectors import peer_files
from firth.models.vectors.vectors import Vectors


class FolderReader(NamedTuple):
    """Both are functions of the folder and the `LoadOptions`."""

    read: Loader
    check: Loader  # refuses all that it can without the weights


_CHECK_TRANSFORMER = Loader("firth.neural.transformer.transformer_loaders:check_published", ("torch",))
TRANSFORMER = FolderReader(
    Loader("firth.neural.transformer.transformer_loaders:read_published", ("torch",)), _CHECK_TRANSFORMER
)
TASK_MODEL = FolderReader(Loader("firth.neural.tasks.task_loaders:read_published", ("torch",)), _CHECK_TRANSFORMER)
WRAPPED = FolderReader(
    Loader("firth.neural.wrapped.wrapped_loaders:read_published", ("torch",)),
    Loader("firth.neural.wrapped.wrapped_loaders:check_published", ("torch",)),
)
STATIC_PIECES = FolderReader(
    Loader("firth.models.vectors.published_pieces:read"), Loader("firth.models.vectors.published_pieces:check")
)
ELMO = Loader("firth.neural.word_level.word_loaders:read_published", ("h5py", "torch"))


def read(source: Path, encoding: str | None, options: LoadOptions) -> Any:
    if not os.path.isdir(source):  # Path.is_dir raises for a name that is too long
        return _read_file(source, encoding, options)
    if model_config.recognizes(source) or (source / sentence_files.MODULES).is_file():
        return export_folder.read_one_export(source, lambda folder: _read_huggingface(folder, options))
    if allennlp.recognizes(source):
        return ELMO.function()(source, options)
    raise store.holds_no_model(source)


def read_from_hub(name: HubName, options: LoadOptions) -> Any:
    from firth.formats.huggingface import hub  # its client is slow to import

    def check(folder: Path) -> None:
        _reader_of(folder, options).check.function()(folder, options)

    return _read_huggingface(hub.download(name, check), options)


def _read_file(path: Path, encoding: str | None, options: LoadOptions) -> Any:
    """A supervised fastText model becomes a task model, unless `tokenizer` asks for its words' vectors."""
    try:
        file = peers.read(path, encoding)
    except InvalidValueError:
        _refuse_network_file(path)
        raise
    if isinstance(file, FastTextFile) and file.labels is not None and options.tokenizer is None:
        from firth.models.linear import fasttext_classifier  # loads SciPy

        return fasttext_classifier.of_file(file, encoding, options)
    return Vectors.from_parts(
        peer_files.imported(path, file, encoding, options.tokenizer or "words", options.lowercase)
    )


def _refuse_network_file(path: Path) -> None:
    if path.name in weight_files.WHOLE_FILES:
        raise fault(path, None, "this is only the weights of a Hugging Face model. Give its folder.")
    if path.suffix == ".onnx":
        raise fault(path, None, "firth does not load ONNX. Give the model that it was exported from.")


def _read_huggingface(folder: Path, options: LoadOptions) -> Any:
    return _reader_of(folder, options).read.function()(folder, options)


def _reader_of(folder: Path, options: LoadOptions) -> FolderReader:
    """A model with a task's head becomes a task model, unless `tokenizer` asks for its words' vectors."""
    if static_folder.recognizes(folder):
        return STATIC_PIECES
    first = sentence_files.first_module(folder)
    network = folder / first.path
    if first.kind != "Transformer" and not (folder / CONFIG).is_file():
        cause = f"firth does not have the module {first.kind}"
        raise fault(folder / sentence_files.MODULES, None, f"{cause}. Use sentence-transformers for this model.")
    if not model_config.has_family(network):
        return WRAPPED
    has_head = model_config.task_head(model_config.read_config(network))
    return TASK_MODEL if has_head and network == folder and options.tokenizer is None else TRANSFORMER
