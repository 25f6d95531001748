"""The n-grams of a block of texts as a model sees them: their scores, and which of them weighed most."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Flags, Float32s, Int32s
from firth.models.linear.bags import Bags, TextBags
from firth.models.linear.feature_table import UNKNOWN
from firth.models.linear.linear_parts import LinearParts
from firth.models.linear.ngram_keys import (
    SymbolRows,
    characters_of,
    keys_of_words,
    subwords_of,
    unspaced_words_of,
    words_of,
)
from firth.models.linear.tokens import Tokens, are_unspaced


class NgramBlock:
    def __init__(self, parts: LinearParts, tokens: Tokens) -> None:
        self._parts = parts
        self._tokens = tokens
        self._subwords = Bags.of(subwords_of(tokens.lexicon))
        subwords = parts.table.weighted(self._subwords)
        self._rows = parts.table.rows(TextBags.of(tokens), subwords)
        self._token_scores = parts.weights.sums(subwords.matrix)

    def scores(self) -> Float32s:
        scores = self._parts.weights.sums(self._rows.words)
        scores += self._rows.tokens @ self._token_scores
        if self._rows.characters.nnz:
            scores += self._parts.weights.sums(self._rows.characters)
        return scores

    def has_known_word(self) -> Flags:
        """Half of a word's subwords are enough, or any run of a script without spaces. Punctuation is no word."""
        lexicon = self._tokens.lexicon
        is_known = self._parts.table.features_of(keys_of_words(lexicon)) != UNKNOWN
        subword_counts = np.bincount(self._subwords.owners, minlength=len(lexicon))
        is_known |= 2 * np.diff(self._rows.subwords.indptr) >= subword_counts
        is_known &= np.array([unicodedata.category(token[0])[0] != "P" for token in lexicon], bool)
        has_word = self._rows.tokens @ is_known.astype(np.float32) > 0

        # Most texts show it by their first character.
        doubtful = [text for text in np.flatnonzero(~has_word).tolist() if self._tokens.unspaced[text]]
        for looked_at in (slice(1), slice(None)):
            has_word[doubtful] = self._have_known_run([self._tokens.unspaced[text][looked_at] for text in doubtful])
            doubtful = [text for text in doubtful if not has_word[text]]
        return has_word

    def weights_for(self, text: int, label: int) -> dict[str, float]:
        """What each n-gram adds to the label's score. A word's subwords count towards the word."""
        parts = self._parts
        added: dict[str, float] = defaultdict(float)
        for matrix in (self._rows.words, self._rows.characters):
            features, values = _row_of(matrix, text)
            weights = values * parts.contrasts(parts.weights.rows(features.tolist()))[:, label]
            for feature, weight in zip(features.tolist(), weights.tolist(), strict=True):
                added[self._names[feature]] += weight
        tokens, values = _row_of(self._rows.tokens, text)
        weights = values * parts.contrasts(self._token_scores[tokens])[:, label]
        for token, weight in zip(tokens.tolist(), weights.tolist(), strict=True):
            added[self._tokens.lexicon[token]] += weight
        return added

    def _have_known_run(self, texts: list[str]) -> Flags:
        characters = characters_of(texts)
        is_unspaced = are_unspaced(characters.symbols.astype(np.uint32))
        has_run = np.zeros(len(texts), bool)
        for runs in chain(characters.runs(), unspaced_words_of(characters).runs()):
            is_known = self._parts.table.features_of(runs.keys) != UNKNOWN
            has_run[runs.owners[is_known & is_unspaced[runs.starts]]] = True
        return has_run

    @cached_property
    def _names(self) -> dict[int, str]:
        """How this block spells each feature. A model holds only their keys."""
        words = [self._tokens.lexicon[token] for token in self._tokens.ids.tolist()]
        names = dict(self._named(words_of(self._tokens), lambda span: " ".join(words[span])))
        unspaced = "".join(self._tokens.unspaced)
        characters = characters_of(self._tokens.unspaced)
        for sequences in (characters, unspaced_words_of(characters)):
            names.update(self._named(sequences, lambda span: unspaced[span]))
        return names

    def _named(self, sequences: SymbolRows, spelling: Callable[[slice], str]) -> Iterator[tuple[int, str]]:
        for runs in sequences.runs():
            keys, firsts = np.unique(runs.keys, return_index=True)
            features = self._parts.table.features_of(keys)
            is_known = features != UNKNOWN
            for feature, start in zip(features[is_known].tolist(), runs.starts[firsts[is_known]].tolist(), strict=True):
                yield feature, spelling(slice(start, start + runs.size))


def _row_of(matrix: csr_array, row: int) -> tuple[Int32s, Float32s]:
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span], matrix.data[span]
