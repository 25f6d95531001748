"""From a user's words and vectors to their neighbours, by an exact search or through an index."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, check_flag, check_integer
from firth.data.text.vocabulary import Word, as_word, as_word_list
from firth.models.vectors.index import NeighborIndex
from firth.models.vectors.lookup import Lookup
from firth.models.vectors.search import Neighbor, Space, analogy_scores, best_rows
from firth.models.vectors.static_model import StaticModel, as_floats
from firth.models.vectors.storage import Dense, unit

Term = Word | NDArray[np.floating[Any]] | Sequence[float]
"""A word or a vector."""
Query = Term | Iterable[Term]
Signed = tuple[list[Term], list[Term]]
"""The terms to add, and those to subtract."""


class Finder:
    def __init__(self, model: StaticModel, index: NeighborIndex | None) -> None:
        self._model, self._index, self._words = model, index, model.vocabulary.words
        self._lookup, self._space = Lookup(model), Space(model.storage)

    def multiplied(self, words: list[str], k: int) -> list[Neighbor]:
        """An analogy by 3CosMul."""
        to_a, to_b, to_c = self._space.cosines(self._lookup.required(words))
        return best_words(analogy_scores(to_a, to_b, to_c, "3cosmul"), self._words, k, self._own_rows([*words]))

    def vector(self, term: Any) -> Float32s:
        if isinstance(term, str) or not isinstance(term, Iterable):
            return self._lookup.required([as_word(term)])[0]
        vector = as_floats(term)  # type: ignore[arg-type]
        if vector.shape != (self._model.storage.dim,):
            raise InvalidValueError(
                f"A vector of {self._model.storage.dim} numbers is expected, not one of shape {vector.shape}."
            )
        return vector

    def _direction(self, positive: list[Term], negative: list[Term]) -> Float32s:
        if not positive and not negative:
            raise InvalidValueError("Give at least one word or vector to search for.")
        signed = [(sign, term) for sign, terms in ((1, positive), (-1, negative)) for term in terms]
        return np.asarray(sum(sign * unit(self.vector(term)) for sign, term in signed))

    def _own_rows(self, terms: list[Term]) -> set[int]:
        return {row for word in _words_among(terms) if (row := self._lookup.row(word)) is not None}

    def search(self, queries: list[Signed], k: int, within: Iterable[Word] | None, exact: bool) -> list[list[Neighbor]]:
        if not check_flag("exact", exact) and within is None and (found := self._search_index(queries, k)):
            return found
        space, words, places = (self._space, self._words, None) if within is None else self._candidates(within)
        results = []
        for start in range(0, len(queries), space.queries_at_once):
            batch = queries[start : start + space.queries_at_once]
            cosines = space.cosines(np.array([self._direction(*query) for query in batch]))
            for scores, (positive, negative) in zip(cosines.clip(-1, 1, out=cosines), batch, strict=True):
                own = self._own_rows(positive + negative)
                if places is not None:
                    spellings = [*(self._words[row] for row in own), *_words_among(positive + negative)]
                    own = {places[word] for word in spellings if word in places}
                results.append(best_words(scores, words, k, own))
        return results

    def _search_index(self, queries: list[Signed], k: int) -> list[list[Neighbor]] | None:
        if not (self._index and queries):
            return None
        directions = unit(np.array([self._direction(*query) for query in queries]))
        own, results = [self._own_rows(positive + negative) for positive, negative in queries], []
        if (near := self._index.near(directions, check_integer("k", k) + max(map(len, own)))) is None:
            return None
        for direction, rows, excluded in zip(directions, near, own, strict=True):
            rows = rows[~np.isin(rows, list(excluded))]
            best = best_rows(scores := Space(self._model.storage.take(rows)).cosines(direction[None])[0].clip(-1, 1), k)
            results.append([Neighbor(self._words[rows[i]], float(scores[i])) for i in best])
        return results

    def _candidates(self, within: Iterable[Word]) -> tuple[Space, list[str], dict[str, int]]:
        """A space of only these words, those of them that have vectors, and each one's row there."""
        found = self._lookup.find(as_word_list(within))
        rows = sorted({row for row in found.rows.values() if row < len(self._words)})
        words = [self._words[row] for row in rows] + [
            word for word, row in found.rows.items() if row >= len(self._words)
        ]
        storage = self._model.storage.take(rows)
        if len(found.unseen):
            storage = Dense(np.concatenate([storage.matrix(), found.unseen]))
        return Space(storage), words, {word: row for row, word in enumerate(words)}


def best_words(scores: NDArray[Any], words: list[str], k: int, excluded: Iterable[int] = ()) -> list[Neighbor]:
    best = best_rows(scores, check_integer("k", k), set(excluded))
    return [Neighbor(words[row], score) for row, score in zip(best.tolist(), scores[best].tolist(), strict=True)]


def _words_among(terms: list[Term]) -> list[str]:
    return [as_word(term) for term in terms if isinstance(term, str | Integral)]


def listed(query: Any) -> list[Any]:
    """One word or one vector as a list of one. Integers are item ids, so a vector holds floats."""
    if isinstance(query, str | bytes) or not isinstance(query, Iterable):
        return [query]
    terms = list(query)
    return [terms] if any(isinstance(term, float | np.floating) for term in terms) else terms
