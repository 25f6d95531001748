"""Frozen models' vectors for the words of texts, on every layer, worked out once."""

import re
import zlib
from functools import lru_cache
from itertools import accumulate, compress, pairwise

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.base.options import FIRST_RULES
from firth.data.text.vocabulary import Text, as_string
from firth.models.encoder import Encoder
from firth.models.lookup_tables import one_hot_table
from firth.models.vectors.vectors import Vectors
from firth.neural.tasks.backbone import Units, knows_word
from firth.neural.tasks.model_words import Overlaps, Words, words_of
from firth.runtime.machine import require_memory

SHAPES = 256
TEXTS_AT_ONCE = 512


class Features:
    """A word's entry has a field for each model, and its `shape`: lower-cased vectors cannot tell Bush from bush."""

    def __init__(self, models: list[Encoder], rules: int) -> None:
        self.models = models
        self._rules = rules
        self._widths = [[] if one_hot_table(model) else model.layer_widths for model in models]
        self.sizes = [(len(widths), max(widths)) if widths else () for widths in self._widths]
        fields = [(str(number), "f2" if size else "i4", size) for number, size in enumerate(self.sizes)]
        self._entry = np.dtype([*fields, ("shape", "i2")])

    def read(self, texts: list[Text]) -> list[Units]:
        """The first model's words are the units."""
        split = words_of(texts, self.models[0], self._rules)
        bounds = list(accumulate((len(words.offsets) for words in split), initial=0))
        purpose = f"The frozen features of {bounds[-1]:,} words"
        require_memory(bounds[-1] * self._entry.itemsize, purpose, "Use fewer examples or a smaller model.")
        entries = np.zeros(bounds[-1], self._entry)
        known = np.zeros(bounds[-1], bool)
        for start in range(0, len(split), TEXTS_AT_ONCE):
            some = slice(start, start + TEXTS_AT_ONCE)
            rows = slice(bounds[start], bounds[start + len(split[some])])
            known[rows] = self._fill(entries[rows], texts[some], split[some])
        units = []
        for text, (start, end), words in zip(texts, pairwise(bounds), split, strict=True):
            string = as_string(text)
            is_known = bool(string.strip()) and knows_word(string, compress(words.written, known[start:end]))
            units.append(Units(entries[start:end], np.array(words.offsets, np.int64), is_known))
        return units

    def _fill(self, entries: np.ndarray, texts: list[Text], split: list[Words]) -> Flags:
        """Returns which words some model knows."""
        entries["shape"] = [_shape(word) for words in split for word in words.written]
        known = np.zeros(len(entries), bool)
        for number, (model, widths) in enumerate(zip(self.models, self._widths, strict=True)):
            has_own_words = number > 0 and self._rules > FIRST_RULES
            own = words_of(texts, model, self._rules) if has_own_words else split
            spellings = [words.spellings for words in own]
            overlaps = Overlaps.between(own, split)
            one_hot = one_hot_table(model)
            if one_hot:
                known |= _fill_numbers(entries[str(number)], one_hot, spellings, overlaps)
            else:
                known |= _fill_vectors(entries[str(number)], model, widths, spellings, overlaps)
        return known


def _fill_numbers(field: np.ndarray, model: Vectors, texts: list[list[str]], overlaps: Overlaps) -> Flags:
    """A one-hot model's field is the word's number."""
    rows = (model.lookup.row(word) for words in texts for word in words)
    field[:] = overlaps.greatest(np.array([0 if row is None else row + 1 for row in rows]))  # the rarest word
    return field > 0


def _fill_vectors(
    field: np.ndarray, model: Encoder, widths: list[int], texts: list[list[str]], overlaps: Overlaps
) -> Flags:
    if len(set(widths)) == 1:
        encoded = model.encode(texts, layer="all")
        field[:] = _normal(overlaps.sums(np.concatenate([text.matrix for text in encoded], 1).swapaxes(0, 1)))
    else:
        for layer, width in enumerate(widths):
            encoded = model.encode(texts, layer=layer)
            field[:, layer, :width] = _normal(overlaps.sums(np.concatenate([text.matrix for text in encoded])))
    return overlaps.greatest(np.concatenate([text.known for text in encoded]))


def _normal(rows: Float32s) -> Float32s:
    """Layers differ widely in scale, so each word's vector gets a root mean square of 1."""
    return rows / np.sqrt(np.square(rows).mean(axis=-1, keepdims=True) + 1e-12)


@lru_cache(1 << 16)
def _shape(word: str) -> int:
    """`McCoy` is `XxXx`, and `3.14` is `d.d`."""
    kinds = ("X" if c.isupper() else "d" if c.isdigit() else "x" if c.isalpha() else c for c in word[:20])
    return zlib.crc32(re.sub(r"(.)\1+", r"\1", "".join(kinds)).encode(errors="replace")) % SHAPES
