"""The result of every static method: a lookup table, and the questions that it answers."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from itertools import accumulate, islice
from numbers import Integral
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firth.arrays import Float32s, Int64s
from firth.encoder import Encoding
from firth.errors import InvalidValueError, brief, check_choice, check_integer, option, warn
from firth.files import PathLike, as_path
from firth.formats import peers
from firth.formats.table import Table
from firth.options import AnalogyRule, Format, Pooling, TokenizerName
from firth.text.vocabulary import Text, Word, as_texts, as_word, as_words
from firth.vectors.model import StaticModel, as_floats, checked_rows
from firth.vectors.pooling import Pooler
from firth.vectors.search import Neighbor, Space, analogy_scores, best_rows, unit

Term = Word | NDArray[np.floating[Any]] | Sequence[float]
"""A word or a vector."""
Query = Term | Iterable[Term]

TEXTS_AT_ONCE = 4096


class Vectors:
    """One vector for each word. A word is looked up as it is spelled, and then as the tokenizer would spell it."""

    def __init__(
        self,
        words: Iterable[Word],
        matrix: ArrayLike,
        *,
        tokenizer: TokenizerName = "words",
        lowercase: bool | None = None,
    ) -> None:
        """Copy vectors made elsewhere, most frequent word first."""
        self._model = StaticModel.imported(*checked_rows(words, matrix), tokenizer, lowercase)

    @classmethod
    def _of(cls, model: StaticModel) -> "Vectors":
        vectors = cls.__new__(cls)
        vectors._model = model
        return vectors

    @property
    def words(self) -> list[str]:
        """The vocabulary, in the order of the rows."""
        return self._model.vocabulary.words

    @property
    def counts(self) -> Int64s | None:
        """How often each word stood in the corpus; None for vectors from elsewhere."""
        return self._model.vocabulary.counts

    @property
    def dim(self) -> int:
        return int(self._model.matrix.shape[1])

    @property
    def matrix(self) -> Float32s:
        """A read-only float32 row for each word."""
        view = self._model.matrix.view()
        view.flags.writeable = False
        return view

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str | Integral) and self._find(str(word)) is not None

    def __getitem__(self, words: Word | Iterable[Word]) -> Float32s:
        """A word's vector, or a row for each of a list of words."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self._model.matrix[self._row(words)].copy()
        return self._model.matrix[[self._row(word) for word in as_words(words)]]

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, dim {self.dim}, {self._model.method or 'imported'}>"

    def similarity(self, first: Term, second: Term) -> float:
        """The cosine of two words or vectors."""
        return float(np.clip(unit(self._vector(first)) @ unit(self._vector(second)), -1, 1))

    def most_similar(
        self, positive: Query = (), k: int = 10, *, negative: Query = (), within: Iterable[Word] | None = None
    ) -> list[Neighbor]:
        """The words nearest to a word or a vector, or to the sum of several, less the `negative` ones.

        The query's own words are left out. With `within`, only those words are considered.
        """
        return self._search([self._direction(positive, negative)], k, within)[0]

    def most_similar_batch(
        self, queries: Iterable[Query], k: int = 10, *, within: Iterable[Word] | None = None
    ) -> list[list[Neighbor]]:
        """`most_similar` for each query, in one matrix product."""
        return self._search([self._direction(query, ()) for query in _listed(queries)], k, within)

    def analogy(self, a: Word, b: Word, c: Word, k: int = 10, *, rule: AnalogyRule = "3cosadd") -> list[Neighbor]:
        """`a` is to `b` as `c` is to these."""
        check_choice("rule", rule, get_args(AnalogyRule))
        if rule == "3cosadd":
            return self.most_similar([b, c], k, negative=[a])
        to_a, to_b, to_c = self._space.cosines(self[[a, b, c]])
        return self._best(analogy_scores(to_a, to_b, to_c, rule), k, {self._row(word) for word in (a, b, c)})

    def predict_word(self, context: Text, k: int = 10) -> list[Neighbor]:
        """The likeliest centre words for the mean of the context's known words, with the model's probabilities."""
        if self._model.output is None:
            raise InvalidValueError(
                "predict_word needs word2vec's output weights, and these vectors have none. "
                "Train SkipGram or CBOW, and keep the model in the firth format."
            )
        tokens = self._tokens(context)
        if not tokens:
            raise InvalidValueError("predict_word needs at least one word of context.")
        rows = self._known_rows(tokens) or [self._row(tokens[0])]
        return self._best(self._model.output.probabilities(self._model.matrix[rows].mean(axis=0)), k)

    def encode(self, texts: Iterable[Text], *, layer: int | None = None) -> list[Encoding]:
        """A row for each word of each text."""
        if layer not in (None, 0, -1):
            raise InvalidValueError(f"Static vectors have only {option('layer')} 0, not {brief(layer)}.")
        return [self._encode(text) for text in as_texts(texts)]

    def embed(self, texts: Iterable[Text], *, pooling: Pooling = "mean") -> Float32s:
        """A row for each text, from its known words. A text without any gets zeros."""
        check_choice("pooling", pooling, get_args(Pooling))
        pooler = self._sif if pooling == "sif" else Pooler(self._model.matrix)
        remaining, pooled, unknown = map(self._tokens, as_texts(texts)), bytearray(), 0
        while batch := list(islice(remaining, TEXTS_AT_ONCE)):
            rows = [self._known_rows(tokens) for tokens in batch]
            unknown += sum(bool(tokens) and not known for tokens, known in zip(batch, rows, strict=True))
            pooled += pooler.pool(rows).data
        if unknown:
            warn(f"{unknown:,} text(s) have no known word. Their rows are zeros.")
        return np.frombuffer(pooled, np.float32).reshape(-1, self.dim)

    def info(self) -> dict[str, Any]:
        """The model's size, method, settings, tokenizer and training history, as JSON's types."""
        model, tokenizer = self._model, self._model.tokenizer
        return {
            "method": model.method,
            "words": len(self),
            "dim": self.dim,
            "settings": dict(model.settings),
            "tokenizer": {
                "name": tokenizer.name,
                "lowercase": tokenizer.lowercase,
                "terms": len(tokenizer.terms),
            },
            "history": deepcopy(model.history),
        }

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save everything, as a folder in firth's own format."""
        self._model.save(as_path(path), overwrite)

    def export(self, path: PathLike, format: Format = "word2vec-text", *, overwrite: bool = False) -> None:
        """Write words and vectors for another tool, compressed if the name ends in .gz, .bz2 or .xz."""
        check_choice("format", format, get_args(Format))
        if format == "firth":
            self.save(path, overwrite=overwrite)
        else:
            peers.write(as_path(path), Table(self.words, self.matrix), format, overwrite)

    @cached_property
    def _space(self) -> Space:
        return Space(self._model.matrix)

    @cached_property
    def _sif(self) -> Pooler:
        return Pooler.sif(self._model.matrix, self.counts)

    def _find(self, word: str) -> int | None:
        rows = self._model.vocabulary.rows
        row = rows.get(word)
        return rows.get(self._model.tokenizer.normalize(word)) if row is None else row

    def _row(self, word: object) -> int:
        if (row := self._find(as_word(word))) is None:
            raise self._model.vocabulary.unknown(as_word(word))
        return row

    def _known_rows(self, tokens: Iterable[str]) -> list[int]:
        return [row for row in map(self._find, tokens) if row is not None]

    def _tokens(self, text: Text) -> list[str]:
        return self._model.tokenizer.split(text) if isinstance(text, str) else as_words(text)

    def _encode(self, text: Text) -> Encoding:
        if isinstance(text, str):
            tokens, offsets = self._model.tokenizer.split_with_offsets(text)
            words = [text[start:end] for start, end in offsets]
        else:
            tokens = words = as_words(text)
            starts = accumulate((len(word) + 1 for word in words), initial=0)
            offsets = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
        known = np.array([self._find(token) is not None for token in tokens], bool)
        matrix = np.zeros((len(tokens), self.dim), np.float32)
        matrix[known] = self._model.matrix[self._known_rows(tokens)]
        return Encoding(words, offsets, matrix, known)

    def _vector(self, term: Any) -> Float32s:
        if isinstance(term, str) or not isinstance(term, Iterable):
            return self[term]
        vector = as_floats(term)  # type: ignore[arg-type]
        if vector.shape != (self.dim,):
            raise InvalidValueError(f"A vector of {self.dim} numbers is expected, not one of shape {vector.shape}.")
        return vector

    def _direction(self, positive: Query, negative: Query) -> tuple[Float32s, set[int]]:
        """The vector to search for, and the rows of the query's own words."""
        signed = [(sign, term) for sign, query in ((1, positive), (-1, negative)) for term in _listed(query)]
        if not signed:
            raise InvalidValueError("Give at least one word or vector to search for.")
        direction = np.sum([sign * unit(self._vector(term)) for sign, term in signed], axis=0)
        return direction, {self._row(term) for _, term in signed if isinstance(term, str | Integral)}

    def _search(
        self, queries: list[tuple[Float32s, set[int]]], k: int, within: Iterable[Word] | None
    ) -> list[list[Neighbor]]:
        space, rows = self._space, None
        if within is not None:
            rows = np.unique(np.array(self._known_rows(as_words(_listed(within))), np.int64))
            space = Space(self._model.matrix[rows])
        cosines = space.each_cosines(np.array([direction for direction, _ in queries]))
        return [
            self._best(scores.clip(-1, 1, out=scores), k, own_rows, rows)
            for scores, (_, own_rows) in zip(cosines, queries, strict=True)
        ]

    def _best(
        self, scores: NDArray[Any], k: int, excluded: Iterable[int] = (), rows: Int64s | None = None
    ) -> list[Neighbor]:
        """`scores` belong to `rows`, or to all words."""
        skipped = set(excluded if rows is None else np.flatnonzero(np.isin(rows, list(excluded))).tolist())
        best = best_rows(scores, check_integer("k", k), skipped)
        found = best if rows is None else rows[best]
        return [
            Neighbor(self.words[row], score) for row, score in zip(found.tolist(), scores[best].tolist(), strict=True)
        ]


def _listed(query: Any) -> list[Any]:
    """One word or one vector as a list of one. Integers are item ids, so a vector holds floats."""
    if isinstance(query, str | bytes) or not isinstance(query, Iterable):
        return [query]
    terms = list(query)
    return [terms] if any(isinstance(term, float | np.floating) for term in terms) else terms
