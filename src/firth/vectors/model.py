"""All that static vectors consist of, and how that maps to a stored model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firth.arrays import Float32s
from firth.errors import InvalidValueError, brief
from firth.formats import store
from firth.options import TokenizerName
from firth.text.tokenizer import Tokenizer
from firth.text.vocabulary import Vocabulary, Word, as_words
from firth.vectors.output_layer import OutputLayer

KIND = "vectors"


@dataclass(frozen=True)
class StaticModel:
    vocabulary: Vocabulary
    matrix: Float32s
    tokenizer: Tokenizer
    method: str | None = None  # None for vectors from elsewhere
    settings: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)  # an entry for each training run
    output: OutputLayer | None = None

    @staticmethod
    def imported(words: list[str], matrix: Float32s, tokenizer: TokenizerName, lowercase: bool | None) -> "StaticModel":
        """Vectors from elsewhere are cased if any of their words has a capital."""
        if lowercase is None and tokenizer != "whitespace":
            lowercase = (spellings := "".join(words)) == spellings.lower()
        return StaticModel(Vocabulary(words), matrix, Tokenizer.create(tokenizer, lowercase))

    def save(self, folder: Path, overwrite: bool) -> None:
        about = {"method": self.method, "settings": self.settings, "history": self.history}
        settings = {"kind": KIND, **about, "tokenizer": asdict(self.tokenizer)}
        vectors = _present(matrix=self.matrix, counts=self.vocabulary.counts)
        training = _present(**vars(self.output)) if self.output else {}
        store.save(folder, store.Stored(settings, self.vocabulary.words, vectors, training), overwrite)

    @staticmethod
    def load(folder: Path) -> "StaticModel":
        settings, words, vectors, training = store.load(folder)
        try:
            matrix, tokenizer = vectors["matrix"], settings["tokenizer"]
            if matrix.ndim != 2 or len(matrix) != len(words):
                raise ValueError(f"{len(words):,} words for a matrix of shape {matrix.shape}")
            return StaticModel(
                Vocabulary(words, vectors.get("counts")),
                matrix,
                Tokenizer(tokenizer["name"], tokenizer["lowercase"], tuple(tokenizer["terms"])),
                settings["method"],
                settings["settings"],
                settings["history"],
                OutputLayer(**training) if training else None,
            )
        except (LookupError, TypeError, ValueError) as error:
            raise store.damaged(folder, error) from error


def checked_rows(words: Iterable[Word], matrix: ArrayLike) -> tuple[list[str], Float32s]:
    """A copy of a user's words and vectors."""
    if isinstance(words, str):
        raise InvalidValueError(f"words must be a list of words, not the one string {brief(words)}.")
    spellings, rows = as_words(words), as_floats(matrix)
    if rows.ndim != 2 or len(rows) != len(spellings) or not rows.size:
        raise InvalidValueError(
            f"{len(spellings):,} words need a matrix with a row for each, not one of shape {rows.shape}."
        )
    if len(set(spellings)) < len(spellings):
        raise InvalidValueError(f"The word {brief(Counter(spellings).most_common(1)[0][0])} stands twice. Keep one.")
    return spellings, rows


def as_floats(values: ArrayLike) -> Float32s:
    try:
        with np.errstate(over="ignore"):
            floats = np.array(values, np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise InvalidValueError(f"Vectors must be rows of numbers ({error}).") from None
    if not np.isfinite(floats).all():
        raise InvalidValueError("Vectors must be finite, and these hold nan or inf.")
    return floats


def _present(**arrays: Any) -> store.Arrays:
    return {name: array for name, array in arrays.items() if array is not None}
