"""Frozen models' vectors for the words of texts, on every layer, worked out once."""

import re
import zlib
from functools import lru_cache
from itertools import accumulate, compress, pairwise
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.base.options import FIRST_RULES
from firth.data.text.vocabulary import Text, as_string
from firth.models.encoder import Encoder
from firth.models.lookup_tables import one_hot_table
from firth.models.vectors.vectors import Vectors
from firth.neural.tasks.model_words import ModelWords, Overlaps, words_of
from firth.neural.tasks.units import Units, knows_word
from firth.runtime.machine import require_memory

SHAPE_FIELD = "shape"
SHAPES = 256  # buckets, into which the shapes of words are hashed
SHAPE_CHARACTERS = 20  # at the start of a word
TEXTS_AT_ONCE = 512
UNKNOWN_WORD = 0  # the number of a word that a one-hot model lacks


class StackSize(NamedTuple):
    """Of one word's vectors on all layers of a model."""

    layers: int
    width: int  # of the widest layer


class Features:
    """A word's entry has a field for each model, and one for its shape: lower-cased vectors cannot tell Bush from bush.

    A one-hot model's field is the word's number, and it has no stack size.
    """

    def __init__(self, models: list[Encoder], rules: int) -> None:
        self.models = models
        self.stack_sizes = [_stack_size(model) for model in models]
        self.fields = [str(number) for number in range(len(models))]
        self._rules = rules
        types = [np.dtype((np.float16, size)) if size else np.dtype(np.int32) for size in self.stack_sizes]
        self._entry = np.dtype([*zip(self.fields, types, strict=True), (SHAPE_FIELD, np.int16)])

    def read(self, texts: list[Text]) -> list[Units]:
        """The first model's words are the units."""
        split = words_of(texts, self.models[0], self._rules)
        bounds = list(accumulate((len(words.offsets) for words in split), initial=0))
        word_count = bounds[-1]
        purpose = f"The frozen features of {word_count:,} words"
        require_memory(word_count * self._entry.itemsize, purpose, "Use fewer examples or a smaller model.")

        entries = np.zeros(word_count, self._entry)
        known = np.zeros(word_count, bool)
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            past = min(first + TEXTS_AT_ONCE, len(texts))
            rows = slice(bounds[first], bounds[past])
            known[rows] = self._fill(entries[rows], texts[first:past], split[first:past])

        units = []
        for text, words, (start, end) in zip(texts, split, pairwise(bounds), strict=True):
            string = as_string(text)
            has_known_word = bool(string.strip()) and knows_word(string, compress(words.written, known[start:end]))
            units.append(Units(entries[start:end], np.array(words.offsets, np.int64), has_known_word))
        return units

    def _fill(self, entries: np.ndarray, texts: list[Text], units: list[ModelWords]) -> Flags:
        """Returns which words some model knows."""
        entries[SHAPE_FIELD] = [_shape_bucket(word) for words in units for word in words.written]
        known = np.zeros(len(entries), bool)
        for number, (model, field) in enumerate(zip(self.models, self.fields, strict=True)):
            has_own_words = number > 0 and self._rules > FIRST_RULES
            own_words = words_of(texts, model, self._rules) if has_own_words else units
            spellings = [words.spellings for words in own_words]
            overlaps = Overlaps.between(own_words, units)
            one_hot = one_hot_table(model)
            if one_hot:
                known |= _fill_numbers(entries[field], one_hot, spellings, overlaps)
            else:
                known |= _fill_vectors(entries[field], model, spellings, overlaps)
        return known


def _stack_size(model: Encoder) -> StackSize | None:
    if one_hot_table(model):
        return None
    widths = model.layer_widths
    return StackSize(len(widths), max(widths))


def _fill_numbers(field: np.ndarray, model: Vectors, texts: list[list[str]], overlaps: Overlaps) -> Flags:
    """A unit that overlaps several words gets the greatest number, which is the rarest word's."""
    rows = (model.lookup.row(word) for words in texts for word in words)
    numbers = np.array([UNKNOWN_WORD if row is None else row + 1 for row in rows])
    field[:] = overlaps.greatest(numbers)
    return field != UNKNOWN_WORD


def _fill_vectors(field: np.ndarray, model: Encoder, texts: list[list[str]], overlaps: Overlaps) -> Flags:
    widths = model.layer_widths
    if len(set(widths)) == 1:
        encoded = model.encode(texts, layer="all")
        by_layer = np.concatenate([text.matrix for text in encoded], axis=1)
        field[:] = _rms_normalized(overlaps.sums(by_layer.swapaxes(0, 1)))
    else:
        for layer, width in enumerate(widths):
            encoded = model.encode(texts, layer=layer)
            rows = np.concatenate([text.matrix for text in encoded])
            field[:, layer, :width] = _rms_normalized(overlaps.sums(rows))
    return overlaps.greatest(np.concatenate([text.known for text in encoded]))


def _rms_normalized(rows: Float32s) -> Float32s:
    """Layers differ widely in scale, so each word's vector gets a root mean square of 1."""
    mean_squares = np.square(rows).mean(axis=-1, keepdims=True)
    return rows / np.sqrt(mean_squares + 1e-12)


@lru_cache(maxsize=65_536)
def _shape_bucket(word: str) -> int:
    """The shape of `McCoy` is `XxXx`, and that of `3.14` is `d.d`."""
    kinds = "".join(map(_character_kind, word[:SHAPE_CHARACTERS]))
    shape = re.sub(r"(.)\1+", r"\1", kinds)
    return zlib.crc32(shape.encode(errors="replace")) % SHAPES


def _character_kind(character: str) -> str:
    if character.isupper():
        return "X"
    if character.isdigit():
        return "d"
    return "x" if character.isalpha() else character
