"""The format that an output's name asks for, and the names that promise what firth would not write."""

from pathlib import Path
from typing import get_args

from firth.base.errors import InvalidValueError, check_choice, option
from firth.base.files import STANDARD_INPUT, content_suffix, is_compressed
from firth.base.options import Format
from firth.formats import store
from firth.formats.saving.outputs import ARCHIVES

_FORMATS: dict[str, Format] = {
    ".vec": "word2vec-text",
    ".txt": "word2vec-text",
    ".bin": "word2vec-binary",
    ".tsv": "projector",
    ".onnx": "onnx",
}
_TABLES = (".csv", ".json", ".jsonl", ".parquet", ".xlsx")
_OTHER_WEIGHTS = (".ftz", ".h5", ".kv", ".npy", ".npz", ".pkl", ".pt", ".safetensors")
_OTHER_FILES = (*_TABLES, *_OTHER_WEIGHTS, *ARCHIVES)
_FOLDER_FORMATS = ("firth", "huggingface")


def format_for(path: Path, asked: Format | None, usual: Format, has_ngrams: bool = False) -> Format:
    """The format that was asked for, or else the one that the extension names, or else the usual one."""
    if asked is not None:
        check_choice("format", asked, get_args(Format))
        return asked
    _refuse_standard_output(path)
    suffix = content_suffix(path)
    if suffix == ".bin" and has_ngrams:
        return "fasttext"  # word2vec's `.bin` would lose the n-grams
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    cure = f"End the name in one of {', '.join(_FORMATS)}, or set {option('format')}."
    if suffix in _OTHER_FILES:
        raise InvalidValueError(f"{path}: firth writes no model as a {suffix} file. {cure}")
    if usual in _FOLDER_FORMATS and is_compressed(path):
        raise InvalidValueError(f"{path}: the {usual} format is a folder, not a {path.suffix} file. {cure}")
    return usual


def require_folder_name(path: Path) -> None:
    """Refuse a command's folder output whose name promises a file, unless firth has saved there before."""
    if store.recognizes(path):
        return
    _refuse_standard_output(path)
    if is_compressed(path) or is_file_suffix(path.suffix.lower()):
        raise InvalidValueError(
            f"{path} would be a folder, not a {path.suffix} file. Save to a folder with a plain name. "
            "Then firth convert can write a file of vectors from a model."
        )


def require_suffix(path: Path, suffix: str) -> None:
    """Refuse a name that promises another kind of file."""
    found = content_suffix(path)
    if found != suffix and is_file_suffix(found):
        raise InvalidValueError(f"{path} would be a {suffix} file, not a {found} one. End its name in {suffix}.")


def is_file_suffix(suffix: str) -> bool:
    return suffix in _FORMATS or suffix in _OTHER_FILES


def _refuse_standard_output(path: Path) -> None:
    if str(path) == STANDARD_INPUT:
        raise InvalidValueError(f"This output cannot go to standard output ({path}). Give it a name.")
