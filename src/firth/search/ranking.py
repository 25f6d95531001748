"""From a query to the best documents. A document scores as its best passage does.

BM25 and cosines have unlike scales, so each is mapped to 0 for the average passage and 1 for the best one. Then

    hybrid = share * bm25 + (1 - share) * cosine
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.models.vectors.search import best_rows
from firth.search.documents import DocumentTable
from firth.search.vectors import PassageVectors

# BM25's share of a hybrid score. Static vectors mostly repeat what it knows, and a network brings more.
SHARE_BESIDE_STATIC = 0.6
SHARE_BESIDE_NETWORK = 0.45
WORD_CANDIDATES = 1000  # the passages that BM25 adds to those of an approximate index, at least
PASSAGES_PER_DOCUMENT = 4  # that are looked at first; and so many times more, whenever that is too few
LEAST_SPREAD = 1e-6  # below it, scores differ by rounding alone


class ScoredPassages(NamedTuple):
    passages: Int64s
    scores: Float32s


class WordScores(NamedTuple):
    bm25: Float32s  # of every passage
    share: float  # of the hybrid score


class RankedDocument(NamedTuple):
    document: int
    passage: int
    score: float


def by_words(documents: DocumentTable, bm25: Float32s, k: int) -> list[RankedDocument]:
    return _best_documents(documents, _matches(bm25), k)


def by_vectors(
    documents: DocumentTable, vectors: PassageVectors, query: Float32s, k: int, *, words: WordScores | None, exact: bool
) -> list[RankedDocument]:
    """With `words`, by both. `query` is a unit vector, or zeros if the model knows none of its words."""
    if not query.any():
        return [] if words is None else _best_documents(documents, _scaled_matches(words), k)
    near = vectors.index.near(query, k) if vectors.index and not exact else None
    if near is not None:
        candidates = near if words is None else np.union1d(near, _best_matches(words.bm25, max(k, WORD_CANDIDATES)))
        ranked = _best_documents(documents, _scored(vectors, query, words, candidates), k)
        if len(ranked) == k:  # or else the candidates came from too few documents
            return ranked
    return _best_documents(documents, _scored(vectors, query, words, candidates=None), k)


def _scored(
    vectors: PassageVectors, query: Float32s, words: WordScores | None, candidates: Int64s | None
) -> ScoredPassages:
    """Without the passages that have neither a vector nor a word of the query."""
    cosines = vectors.cosines(query, candidates)
    passages = np.arange(len(vectors)) if candidates is None else candidates
    has_vector = cosines != 0
    has_vector[~has_vector] = vectors.have_vectors(passages[~has_vector])
    if words is None:
        return ScoredPassages(passages[has_vector], cosines[has_vector])

    mean_cosine = vectors.mean_cosine(query)
    cosines[~has_vector] = mean_cosine  # under most models, a cosine of 0 would be the worst by far
    bm25 = words.bm25[passages]
    scores = words.share * _scaled(bm25, words.bm25.mean())
    scores += (1 - words.share) * _scaled(cosines, mean_cosine)
    is_found = has_vector | (bm25 > 0)
    return ScoredPassages(passages[is_found], scores[is_found])


def _scaled(scores: Float32s, mean: float) -> Float32s:
    """The best passage is among these."""
    spread = scores.max(initial=mean) - mean
    return (scores - mean) / spread if spread > LEAST_SPREAD else np.zeros_like(scores)


def _matches(bm25: Float32s) -> ScoredPassages:
    passages = np.flatnonzero(bm25 > 0)
    return ScoredPassages(passages, bm25[passages])


def _scaled_matches(words: WordScores) -> ScoredPassages:
    matches = _matches(words.bm25)
    return matches._replace(scores=words.share * _scaled(matches.scores, words.bm25.mean()))


def _best_matches(bm25: Float32s, count: int) -> Int64s:
    passages, scores = _matches(bm25)
    return passages[best_rows(scores, count)]


def _best_documents(documents: DocumentTable, scored: ScoredPassages, k: int) -> list[RankedDocument]:
    """Of equal ones, the earlier comes first."""
    wanted = k
    while True:
        wanted *= PASSAGES_PER_DOCUMENT
        best = best_rows(scored.scores, wanted)
        owners = documents.owners(scored.passages[best])
        _, first_places = np.unique(owners, return_index=True)
        if len(first_places) >= k or wanted >= len(scored.scores):
            break
    places = np.sort(first_places)[:k]
    chosen = best[places]
    columns = (owners[places], scored.passages[chosen], scored.scores[chosen])
    return list(map(RankedDocument, *(column.tolist() for column in columns)))
