"""The rows of words: which words share one, what each word weighs, and where the rows begin."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Float32s, Int32s, Int64s
from firth.base.errors import option
from firth.data.corpus.indexed import numbering
from firth.data.text.stems import stems_of
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Vocabulary
from firth.methods.static import Contrastive
from firth.models.vectors.lookup import NO_ROW, Lookup
from firth.models.vectors.pooling import Pooler
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import FLOAT32_BYTES, Dense, in_blocks, inverse_norms, unit
from firth.runtime.machine import require_memory
from firth.static.contrastive.rows import RowMap
from firth.static.contrastive.spelling_rows import random_rows, spelled_rows
from firth.static.contrastive.token_lists import TokenLists

MOST_WORDS = 250_000  # by default. At the usual dim, their table takes 0.5 GB
TABLES_IN_MEMORY = 2  # the best rows, beside those that learn or the words' vectors


class WordRows:
    """The words of the texts that are trained on, from nothing. Ids past the vocabulary have no vector."""

    def __init__(
        self, vocabulary: Vocabulary, texts: TokenLists, tokenizer: Tokenizer, *, dim: int, stems: bool, seed: int
    ) -> None:
        self.dim = dim
        self.vocabulary = vocabulary
        self.tokenizer = tokenizer
        self.has_stems = stems
        self._seed = seed
        require_memory(
            TABLES_IN_MEMORY * FLOAT32_BYTES * len(vocabulary) * dim,
            f"{len(vocabulary):,} words of dim {dim:,}",
            f"Lower {option('dim')} or {option('max_words')}.",
        )

        row_of_term = numbering()
        self._row_of_word = np.array([row_of_term[term] for term in self.terms_of(vocabulary.words)], np.int32)
        self.row_of_term = dict(row_of_term)
        left_out = max(int(texts.ids.max(initial=0)) + 1 - len(vocabulary), 0)
        row_of_id = np.pad(self._row_of_word, (0, left_out), constant_values=NO_ROW)
        idf = _relative_idf(texts.texts_with_each(row_of_id, len(row_of_term)), texts.size)
        self.row_map = RowMap(row_of_id, idf[row_of_id], len(row_of_term))

    def terms_of(self, words: list[str]) -> list[str]:
        """Words with the same term share a row."""
        return stems_of(words) if self.has_stems else words

    def first_rows(self) -> Float32s:
        random = np.random.default_rng([self._seed, 2])
        if self.has_stems:
            return spelled_rows(list(self.row_of_term), self.dim, random)
        return random_rows(self.row_map.size, self.dim, random)

    def model(self, rows: Float32s) -> StaticModel:
        matrix = np.empty((len(self.vocabulary), self.dim), np.float32)
        weights = self.row_map.weights[: len(matrix)]
        for block in in_blocks(*matrix.shape):
            matrix[block] = rows[self._row_of_word[block], : self.dim] * weights[block, None]
        return StaticModel(self.vocabulary, Dense(matrix), self.tokenizer, has_stems=self.has_stems)


class ContinuedWordRows:
    """The same from earlier vectors. The result has the start's words in their places, and then the new ones.

    Other methods' vectors were not made to be added up. They lose the direction that all texts share, and their
    lengths give way to weights.
    """

    def __init__(self, words: WordRows, start: StaticModel) -> None:
        self._words = words
        self.dim = words.dim
        is_weighted = start.method == Contrastive.name
        self._start = start if is_weighted else _weighted_for_texts(start)
        weights = words.row_map.weights * _usual_length(self._start)
        if is_weighted:
            lengths = np.linalg.norm(self._earlier_vectors(), axis=1)
            np.copyto(weights[: len(lengths)], lengths, where=lengths > 0)
        self.row_map = replace(words.row_map, weights=weights)

    def first_rows(self) -> Float32s:
        """The mean direction of a row's words. It is random if the start has none of them."""
        vectors = self._earlier_vectors()
        members = (self.row_map.rows[: len(vectors)], np.arange(len(vectors)))
        sums = csr_array((inverse_norms(vectors), members), shape=(self.row_map.size, len(vectors))) @ vectors
        del vectors  # as large as the table
        rows = self._words.first_rows()
        np.copyto(rows[:, : self.dim], unit(sums), where=sums.any(axis=1, keepdims=True))
        return rows

    def model(self, rows: Float32s) -> StaticModel:
        old = self._start.vocabulary
        trained = self._words.vocabulary
        new_words = [word for word in trained.words if word not in old.rows]
        vocabulary = Vocabulary(old.words + new_words)
        places = np.array([vocabulary.rows[word] for word in trained.words], np.int64)
        if old.counts is not None and trained.counts is not None:
            vocabulary.counts = np.pad(old.counts, (0, len(new_words)))
            vocabulary.counts[places] += trained.counts

        row_of_word, weights = self._sources(vocabulary, places)
        matrix = np.empty((len(vocabulary), self.dim), np.float32)
        for block in in_blocks(len(old), self.dim):
            matrix[: len(old)][block] = self._start.storage.rows(block)
        moved = np.flatnonzero(row_of_word != NO_ROW)
        for block in in_blocks(len(moved), self.dim):
            words = moved[block]
            matrix[words] = rows[row_of_word[words], : self.dim] * weights[words, None]
        return replace(
            self._start,
            vocabulary=vocabulary,
            storage=Dense(matrix),
            tokenizer=self._words.tokenizer,
            pooler=Pooler("mean"),
            has_stems=self._words.has_stems,
        )

    def _earlier_vectors(self) -> Float32s:
        """Of the trained words. A new Chinese word gets none: its characters would make it the twin of another."""
        words = self._words.vocabulary.words
        lookup = Lookup(self._start)
        found = lookup.find(words)
        rows = np.array([found.rows.get(word, NO_ROW) for word in words], np.int64)
        if self._start.speller is None:
            rows[rows >= len(self._start.storage)] = NO_ROW
        vectors, _ = lookup.gather(rows, found.unseen)
        return vectors

    def _sources(self, vocabulary: Vocabulary, places: Int64s) -> tuple[Int32s, Float32s]:
        """Each word's row and weight. A form that only the start has follows the trained forms of its stem."""
        row_of_term = self._words.row_of_term
        rows = np.array([row_of_term.get(term, NO_ROW) for term in self._words.terms_of(vocabulary.words)], np.int32)
        trained_weights = self.row_map.weights[: len(places)]
        weight_of_row = np.zeros(self.row_map.size, np.float32)
        weight_of_row[rows[places]] = trained_weights
        weights = weight_of_row[rows]
        weights[places] = trained_weights
        return rows, weights


def uses_stems(asked: bool | None, tokenizer: Tokenizer, start: StaticModel | None) -> bool:
    """By default only for running text, since prepared tokens may be ids or tags."""
    if asked is not None:
        return asked
    if start and start.method == Contrastive.name:
        return start.has_stems
    return tokenizer.name == "words"


def _relative_idf(texts_with_term: Int64s, texts: int) -> Float32s:
    """BM25's inverse document frequency, as a share of that of a term in one text."""

    def idf(found: Int64s | int) -> Float32s:
        return np.log1p((texts - found + 0.5) / (found + 0.5))

    return (idf(texts_with_term.clip(min=1)) / idf(1)).astype(np.float32)


def _usual_length(model: StaticModel) -> np.float32:
    """Most words are rare, so this is the length of a word that has the full weight."""
    inverses = model.storage.inverse_norms()
    return np.float32(1 / np.median(inverses[inverses > 0]) if inverses.any() else 1)


def _weighted_for_texts(start: StaticModel) -> StaticModel:
    """As SIF pools them. Rare words keep the usual length, which is that of the vectors that a speller makes."""
    sif = Pooler.sif(start.storage, start.vocabulary.counts)
    assert sif.weights is not None and sif.common is not None
    without_common = np.eye(start.storage.dim, dtype=np.float32) - np.outer(sif.common, sif.common)
    model = replace(start, output=None, whitening=None).mapped(without_common)
    matrix = model.storage.matrix()
    matrix *= (sif.weights * _usual_length(model) * inverse_norms(matrix))[:, None]
    return model
