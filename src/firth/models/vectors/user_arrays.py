"""Checked copies of the words and numbers that a user hands over."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, brief
from firth.data.text.vocabulary import Word, as_words


def checked_rows(words: Iterable[Word], matrix: ArrayLike) -> tuple[list[str], Float32s]:
    """Distinct words, and a row of finite numbers for each."""
    if isinstance(words, str):
        raise InvalidValueError(f"words must be a list of words, not the one string {brief(words)}.")
    spellings = as_words(words)
    rows = as_floats(matrix)
    if rows.ndim != 2 or len(rows) != len(spellings) or not rows.size:
        raise InvalidValueError(
            f"{len(spellings):,} words need a matrix with a row for each, not one of shape {rows.shape}."
        )
    if len(set(spellings)) < len(spellings):
        repeated, _ = Counter(spellings).most_common(1)[0]
        raise InvalidValueError(f"The word {brief(repeated)} stands twice. Keep one.")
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
