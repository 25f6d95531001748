"""Going on from earlier vectors.

A method trains only the words of the new corpus, so a run costs the same however large the start is. The
result is then joined to the start: old words keep their rows, and new ones follow.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s, Int64s
from firth.base.errors import InvalidValueError, option, warn
from firth.data.corpus.adoption import adopted, reading_options
from firth.data.corpus.indexed import IndexedText
from firth.data.text.vocabulary import Vocabulary, Word
from firth.methods.base import Method
from firth.models.vectors.lookup import frozen_rows
from firth.models.vectors.output_layer import OutputLayer
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, in_blocks, require_dense


class Earlier(NamedTuple):
    """What the start has for each word of a corpus."""

    rows: Int64s  # -1 for a new word
    vectors: Float32s
    has_vector: Flags  # a new word may have one, from its n-grams
    frozen: Flags

    def scale_to(self, norm: float) -> float:
        """The power of two that brings the vectors near a length. Scaling by it loses no bit."""
        lengths = np.linalg.norm(self.vectors[self.has_vector].astype(np.float64), axis=1)
        return float(2 ** np.round(np.log2(norm / np.median(lengths[lengths > 0])))) if lengths.any() else 1.0


@dataclass(frozen=True)
class Start:
    model: StaticModel
    frozen: Flags

    @staticmethod
    def checked(model: StaticModel, method: Method, freeze: bool | Iterable[Word] | None) -> "Start":
        dim = require_dense(model.storage, "to go on from").dim
        if (asked := getattr(method, "dim", None)) not in (None, dim):
            raise InvalidValueError(f"The start has dim {dim}, not {asked}. Leave out {option('dim')}.")
        model.verify()
        return Start(model, frozen_rows(model, freeze))

    def reading_options(self, **given: Any) -> dict[str, Any]:
        return reading_options(self.model.tokenizer, **given)

    def adopt(self, text: IndexedText, is_counted: bool) -> IndexedText:
        """The text with the start's phrases, and with all of the start's words in its vocabulary."""
        if is_counted and any(phrases not in text.tokenizer.phrases for phrases in self.model.tokenizer.phrases):
            raise InvalidValueError("The start has phrases that these counts lack. Train on the corpus itself.")
        text = adopted(text, self.model.tokenizer, is_guess=self.model.method is None)
        text = text if is_counted else text.rechosen(self.model.vocabulary.rows)
        if not any(word in self.model.vocabulary.rows for word in text.words):
            warn("The corpus has no word of the start, so nothing ties the new vectors to the old ones.")
        return text

    def earlier(self, words: list[str]) -> Earlier:
        rows = self._rows(words)
        vectors, known = self.model.storage.rows(rows), rows >= 0
        vectors[~known] = 0
        if self.model.speller:
            new = np.flatnonzero(~known)
            vectors[new], known[new] = self.model.speller.vectors([words[i] for i in new.tolist()])
        return Earlier(rows, vectors, known, (rows >= 0) & self.frozen[rows])

    def output_for(self, loss: str) -> OutputLayer | None:
        """The start's output weights, if they serve this loss. A Huffman tree belongs to one corpus."""
        output = self.model.output
        return output if output and output.branches is None and self.model.settings.get("loss") == loss else None

    def joined(self, trained: StaticModel) -> StaticModel:
        old, rows = self.model, self._rows(trained.vocabulary.words)
        new = np.flatnonzero(rows < 0)
        rows[new] = len(old.storage) + np.arange(len(new))
        words = old.vocabulary.words + [trained.vocabulary.words[i] for i in new.tolist()]
        matrix = np.empty((len(words), old.storage.dim), np.float32)
        for block in in_blocks(len(old.storage), old.storage.dim):
            matrix[: len(old.storage)][block] = old.storage.rows(block)
        moved = np.flatnonzero(~np.pad(self.frozen, (0, len(new)))[rows])
        matrix[rows[moved]] = trained.storage.rows(moved)
        counts = None
        if old.vocabulary.counts is not None and trained.vocabulary.counts is not None:
            counts = np.pad(old.vocabulary.counts, (0, len(new)))
            counts[rows] += trained.vocabulary.counts
        record = trained.history[0] | {"start": old.method or "imported", "new_words": len(new)}
        return replace(
            trained,
            vocabulary=Vocabulary(words, counts),
            storage=Dense(matrix),
            history=[*old.history, record | {"frozen_words": int(self.frozen.sum())}],
            output=trained.output and trained.output.placed(rows, self.output_for(trained.settings["loss"])),
        )

    def _rows(self, words: list[str]) -> Int64s:
        return np.array([self.model.vocabulary.rows.get(word, -1) for word in words], np.int64)
