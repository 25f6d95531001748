"""The format that an output's name asks for."""

from pathlib import Path
from typing import get_args

from firth.base.errors import InvalidValueError, check_choice, option
from firth.base.files import content_suffix
from firth.base.options import Format

_FORMATS: dict[str, Format] = {
    ".vec": "word2vec-text",
    ".txt": "word2vec-text",
    ".bin": "word2vec-binary",
    ".tsv": "projector",
    ".onnx": "onnx",
}
_OTHER_FILES = (".csv", ".ftz", ".h5", ".json", ".jsonl", ".kv", ".npy", ".npz", ".parquet", ".pkl", ".pt", ".xlsx")


def format_for(path: Path, asked: Format | None, usual: Format, has_ngrams: bool = False) -> Format:
    """Only fastText's `.bin` keeps n-grams, so that is what the extension means for a model that has them."""
    if asked is not None:
        check_choice("format", asked, get_args(Format))
        return asked
    suffix = content_suffix(path)
    if suffix in _OTHER_FILES:
        cure = f"End the name in one of {', '.join(_FORMATS)}, or set {option('format')}."
        raise InvalidValueError(f"{path}: firth writes no model as a {suffix} file. {cure}")
    return "fasttext" if suffix == ".bin" and has_ngrams else _FORMATS.get(suffix, usual)


def require_suffix(path: Path, suffix: str) -> None:
    """Refuse a name that promises another kind of file."""
    found = content_suffix(path)
    if found != suffix and found in (*_FORMATS, *_OTHER_FILES):
        raise InvalidValueError(f"{path} would be a {suffix} file, not a {found} one. End its name in {suffix}.")
