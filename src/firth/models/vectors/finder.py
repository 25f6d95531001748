"""From a user's words and vectors to their neighbours, by an exact search or through an index."""

from collections.abc import Container, Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError, check_flag, check_integer
from firth.data.text.vocabulary import Word, as_word, as_word_list
from firth.models.vectors.index import NeighborIndex
from firth.models.vectors.lookup import Lookup
from firth.models.vectors.search import Neighbor, Space, analogy_scores, best_rows
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, unit
from firth.models.vectors.user_arrays import as_floats

Term = Word | NDArray[np.floating[Any]] | Sequence[float]
"""A word or a vector."""
Query = Term | Iterable[Term]


class SignedTerms(NamedTuple):
    """The terms that a query adds, and those that it subtracts."""

    positive: list[Term]
    negative: list[Term]

    def words(self) -> list[str]:
        return [as_word(term) for term in self.positive + self.negative if isinstance(term, str | Integral)]


class NeighborFinder:
    def __init__(self, model: StaticModel, index: NeighborIndex | None) -> None:
        self._storage = model.storage
        self._words = model.vocabulary.words
        self._lookup = Lookup(model)
        self._space = Space(model.storage)
        self._index = index

    def vector(self, term: Any) -> Float32s:
        if isinstance(term, str) or not isinstance(term, Iterable):
            return self._lookup.required([as_word(term)])[0]
        vector = as_floats(term)  # type: ignore[arg-type]
        dim = self._storage.dim
        if vector.shape != (dim,):
            raise InvalidValueError(f"A vector of {dim} numbers is expected, not one of shape {vector.shape}.")
        return vector

    def analogy_by_3cosmul(self, words: list[str], k: int) -> list[Neighbor]:
        to_a, to_b, to_c = self._space.cosines(self._lookup.required(words))
        scores = analogy_scores(to_a, to_b, to_c, "3cosmul")
        return best_words(scores, self._words, k, excluded=self._rows_of(words))

    def search(
        self, queries: list[SignedTerms], k: int, *, within: Iterable[Word] | None, exact: bool
    ) -> list[list[Neighbor]]:
        exact = check_flag("exact", exact)
        if within is not None:
            return self._search_within(as_word_list(within), queries, k)
        if self._index and queries and not exact:
            found = self._search_index(self._index, queries, k)
            if found is not None:
                return found
        return self._search_all(queries, k)

    def search_known(
        self, queries: list[SignedTerms], k: int, *, within: Iterable[Word] | None, exact: bool
    ) -> list[list[Neighbor]]:
        """`search` without the words that have no vector. A query that has lost all it adds finds nothing."""
        k = check_integer("k", k)
        known = self._lookup.find(word for query in queries for word in query.words()).rows
        answerable = {}
        for place, query in enumerate(queries):
            kept = SignedTerms(_among(known, query.positive), _among(known, query.negative))
            asks_only_for_opposites = kept.negative and not query.positive
            if kept.positive or asks_only_for_opposites:
                answerable[place] = kept
        results = self.search(list(answerable.values()), k, within=within, exact=exact)
        found = dict(zip(answerable, results, strict=True))
        return [found.get(place, []) for place in range(len(queries))]

    def _search_all(self, queries: list[SignedTerms], k: int) -> list[list[Neighbor]]:
        return [
            best_words(cosines, self._words, k, excluded=self._rows_of(query.words()))
            for query, cosines in self._with_cosines(queries, self._space)
        ]

    def _search_within(self, allowed: list[str], queries: list[SignedTerms], k: int) -> list[list[Neighbor]]:
        space, words = self._space_of(allowed)
        places = {word: place for place, word in enumerate(words)}
        results = []
        for query, cosines in self._with_cosines(queries, space):
            as_typed = query.words()
            as_in_vocabulary = [self._words[row] for row in self._rows_of(as_typed)]
            own_places = [places[word] for word in as_typed + as_in_vocabulary if word in places]
            results.append(best_words(cosines, words, k, excluded=own_places))
        return results

    def _search_index(self, index: NeighborIndex, queries: list[SignedTerms], k: int) -> list[list[Neighbor]] | None:
        """None if the index cannot serve these queries."""
        directions = unit(self._directions(queries))
        own_rows = [self._rows_of(query.words()) for query in queries]
        wanted = check_integer("k", k) + max(map(len, own_rows))
        candidates = index.near(directions, wanted)
        if candidates is None:
            return None
        results = []
        for direction, rows, excluded in zip(directions, candidates, own_rows, strict=True):
            others = rows[~np.isin(rows, list(excluded))]
            results.append(self._best_of(others, direction, k))
        return results

    def _best_of(self, rows: Int64s, direction: Float32s, k: int) -> list[Neighbor]:
        (cosines,) = Space(self._storage.take(rows)).cosines(direction[None]).clip(-1, 1)
        return [Neighbor(self._words[rows[place]], float(cosines[place])) for place in best_rows(cosines, k)]

    def _with_cosines(self, queries: list[SignedTerms], space: Space) -> Iterable[tuple[SignedTerms, Float32s]]:
        """Each query with its cosine to every row of the space."""
        for start in range(0, len(queries), space.queries_at_once):
            batch = queries[start : start + space.queries_at_once]
            cosines = space.cosines(self._directions(batch))
            cosines.clip(-1, 1, out=cosines)
            yield from zip(batch, cosines, strict=True)

    def _directions(self, queries: list[SignedTerms]) -> Float32s:
        return np.array([self._direction(query) for query in queries])

    def _direction(self, query: SignedTerms) -> Float32s:
        if not query.positive and not query.negative:
            raise InvalidValueError("Give at least one word or vector to search for.")
        direction = np.zeros(self._storage.dim, np.float32)
        for term in query.positive:
            direction += unit(self.vector(term))
        for term in query.negative:
            direction -= unit(self.vector(term))
        return direction

    def _rows_of(self, words: list[str]) -> set[int]:
        return {row for row in map(self._lookup.row, words) if row is not None}

    def _space_of(self, words: list[str]) -> tuple[Space, list[str]]:
        """A space of those of the words that have a vector, and the word of each of its rows."""
        found = self._lookup.find(words)
        rows = sorted({row for row in found.rows.values() if row < len(self._words)})
        seen_words = [self._words[row] for row in rows]
        unseen_words = [word for word, row in found.rows.items() if row >= len(self._words)]
        storage = self._storage.take(rows)
        if unseen_words:
            storage = Dense(np.concatenate([storage.matrix(), found.unseen]))
        return Space(storage), seen_words + unseen_words


def _among(known: Container[str], terms: list[Term]) -> list[Term]:
    """The vectors, and those of the words that are known."""
    return [term for term in terms if not isinstance(term, str | Integral) or as_word(term) in known]


def best_words(scores: NDArray[Any], words: list[str], k: int, excluded: Iterable[int] = ()) -> list[Neighbor]:
    best = best_rows(scores, check_integer("k", k), set(excluded))
    return [Neighbor(words[row], score) for row, score in zip(best.tolist(), scores[best].tolist(), strict=True)]


def as_terms(query: Any) -> list[Any]:
    """One word or one vector becomes a list of one. Integers are item ids, so a vector is known by its floats."""
    if isinstance(query, str | bytes) or not isinstance(query, Iterable):
        return [query]
    items = list(query)
    is_one_vector = any(isinstance(item, float | np.floating) for item in items)
    return [items] if is_one_vector else items
