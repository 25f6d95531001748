"""Going on from earlier vectors.

A method trains only the words of the new corpus, so a run costs the same however large the start is. The
result is then joined to the start: old words keep their rows, and new ones follow. If the start was whitened, the
method gets its rows as they were before that, and its result is whitened alike.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s, Int64s
from firth.base.errors import InvalidValueError, option, warn
from firth.data.corpus.adoption import adopted, reading_options
from firth.data.corpus.indexed import IndexedText
from firth.data.text.ngrams import NGrams
from firth.data.text.vocabulary import Vocabulary, Word
from firth.methods.static import PLAIN_GEOMETRY, StaticMethod
from firth.models.vectors.lookup import frozen_rows
from firth.models.vectors.output_layer import OutputLayer
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, in_blocks, require_dense
from firth.models.vectors.subwords import Subwords, find_sorted

NEW = -1  # the row of a word that the start lacks
NGRAM_SETTINGS = ("min_n", "max_n", "buckets")


class EarlierVectors(NamedTuple):
    """What the start has for each word of a corpus."""

    rows: Int64s
    vectors: Float32s
    has_vector: Flags  # a new word may have one, from its n-grams
    frozen: Flags

    @property
    def is_old(self) -> Flags:
        return self.rows != NEW

    def scale_to(self, norm: float) -> float:
        """The power of two that brings the vectors near a length. Scaling by it loses no bit."""
        lengths = np.linalg.norm(self.vectors[self.has_vector].astype(np.float64), axis=1)
        if not lengths.any():
            return 1.0
        usual_length = np.median(lengths[lengths > 0])
        return float(2 ** np.round(np.log2(norm / usual_length)))


@dataclass(frozen=True)
class Start:
    model: StaticModel
    frozen: Flags  # for each of its words

    @staticmethod
    def checked(model: StaticModel, method: StaticMethod, freeze: bool | Iterable[Word] | None) -> "Start":
        dim = require_dense(model.storage, "to go on from").dim
        asked = getattr(method, "dim", None)
        if asked not in (None, dim):
            raise InvalidValueError(f"The start has dim {dim}, not {asked}. Leave out {option('dim')}.")
        model.verify()
        start = Start(model, frozen_rows(model, freeze))
        for name in method.usual_geometry:
            asked = getattr(method, name)
            if asked not in (None, start.geometry[name]):
                raise InvalidValueError(
                    f"The start has {name} {start.geometry[name]}, not {asked}, and the result stays in its space. "
                    f"Leave out {option(name)}."
                )
        return start

    @property
    def geometry(self) -> Mapping[str, Any]:
        """Its `center` and `whitening`."""
        return {name: self.model.settings.get(name, plain) for name, plain in PLAIN_GEOMETRY.items()}

    def reading_options(self, **given: Any) -> dict[str, Any]:
        return reading_options(self.model.tokenizer, **given)

    def adopt(self, text: IndexedText, is_counted: bool) -> IndexedText:
        """The text with the start's phrases, and with all of the start's words in its vocabulary."""
        if is_counted and any(phrases not in text.tokenizer.phrases for phrases in self.model.tokenizer.phrases):
            raise InvalidValueError("The start has phrases that these counts lack. Train on the corpus itself.")
        text = adopted(text, self.model.tokenizer, is_guess=self.model.method is None)
        if not is_counted:  # counts fix their vocabulary
            text = text.rechosen(self.model.vocabulary.rows)
        elif not text.tokenizer.stop_set.isdisjoint(text.words):
            raise InvalidValueError("The start has stop words that these counts hold. Train on the corpus itself.")
        if not any(word in self.model.vocabulary.rows for word in text.words):
            warn("The corpus has no word of the start, so nothing ties the new vectors to the old ones.")
        return text

    def without(self, stop_set: frozenset[str]) -> "Start":
        """The start less its words that have become stop words."""
        model = self.model
        vocabulary = model.vocabulary
        if not any(word in vocabulary.rows for word in stop_set):
            return self
        is_kept = np.array([word not in stop_set for word in vocabulary.words])
        if not is_kept.any():
            raise InvalidValueError(f"Every word of the start is one of the {option('stop_words')}. Give fewer.")
        counts = None if vocabulary.counts is None else vocabulary.counts[is_kept]
        smaller = replace(
            model,
            vocabulary=Vocabulary(list(compress(vocabulary.words, is_kept)), counts),
            storage=model.storage.take(np.flatnonzero(is_kept)),
            output=model.output.among(is_kept) if model.output and model.output.branches is None else None,
        )
        return Start(smaller, self.frozen[is_kept])

    def earlier(self, words: list[str]) -> EarlierVectors:
        rows = self._rows(words)
        is_old = rows != NEW
        new = np.flatnonzero(~is_old)
        vectors = self.model.storage.rows(rows)
        vectors[new] = 0
        has_vector = is_old.copy()
        if self.model.speller:
            vectors[new], has_vector[new] = self.model.speller.vectors([words[i] for i in new.tolist()])
        self._undo_whitening(vectors)
        return EarlierVectors(rows, vectors, has_vector, frozen=is_old & self.frozen[rows])

    def output_for(self, loss: str) -> OutputLayer | None:
        """The start's output weights to train on from, if they serve this loss."""
        output = self._stored_output(loss)
        if output is None or self.model.whitening is None:
            return output
        weights = output.weights.copy()
        self.model.whitening.apply(weights)  # they had taken the inverse
        return replace(output, weights=weights)

    def subwords_for(self, ngrams: NGrams, buckets: Int64s) -> Subwords | None:
        """Those of the buckets that the start has, to train on from. None if its buckets hold other n-grams."""
        old = self.model.subwords
        if old is None or old.ngrams != ngrams:
            return None
        places, found = find_sorted(old.buckets, buckets)
        rows = old.storage.rows(places[found])
        self._undo_whitening(rows)
        return replace(old, buckets=buckets[found], storage=Dense(rows))

    def joined(self, trained: StaticModel) -> StaticModel:
        """The start's words and then the new ones, with their trained vectors."""
        old = self.model
        rows = self._rows(trained.vocabulary.words)  # of each trained word in the result
        new = np.flatnonzero(rows == NEW)
        rows[new] = len(old.storage) + np.arange(len(new))
        words = old.vocabulary.words + [trained.vocabulary.words[i] for i in new.tolist()]

        output = trained.output
        if output:
            output = output.placed(rows, self._stored_output(trained.settings["loss"]))
        (record,) = trained.history
        facts = {"start": old.method or "imported", "new_words": len(new), "frozen_words": int(self.frozen.sum())}
        return replace(
            trained,
            vocabulary=Vocabulary(words, self._joined_counts(trained, rows, len(new))),
            storage=Dense(self._joined_matrix(trained, rows, len(new))),
            history=[*old.history, record | facts],
            output=output,
            subwords=self._joined_subwords(trained),
        )

    def _undo_whitening(self, rows: Float32s) -> None:
        if self.model.whitening:
            self.model.whitening.inverse.apply(rows)

    def _stored_output(self, loss: str) -> OutputLayer | None:
        """A Huffman tree belongs to one corpus."""
        output = self.model.output
        if output and output.branches is None and self.model.settings.get("loss") == loss:
            return output
        return None

    def _joined_subwords(self, trained: StaticModel) -> Subwords | None:
        old = self.model.subwords
        if old is None or any(trained.settings.get(name) != getattr(old.ngrams, name) for name in NGRAM_SETTINGS):
            return trained.subwords
        return trained.subwords.joined(old) if trained.subwords else old

    def _joined_matrix(self, trained: StaticModel, rows: Int64s, new_words: int) -> Float32s:
        old = self.model.storage
        matrix = np.empty((len(old) + new_words, old.dim), np.float32)
        old_part = matrix[: len(old)]
        for block in in_blocks(len(old), old.dim):
            old_part[block] = old.rows(block)
        is_frozen = np.pad(self.frozen, (0, new_words))
        moved = np.flatnonzero(~is_frozen[rows])
        matrix[rows[moved]] = trained.storage.rows(moved)
        return matrix

    def _joined_counts(self, trained: StaticModel, rows: Int64s, new_words: int) -> Int64s | None:
        old_counts = self.model.vocabulary.counts
        if old_counts is None or trained.vocabulary.counts is None:
            return None
        counts = np.pad(old_counts, (0, new_words))
        counts[rows] += trained.vocabulary.counts
        return counts

    def _rows(self, words: list[str]) -> Int64s:
        return np.array([self.model.vocabulary.rows.get(word, NEW) for word in words], np.int64)
