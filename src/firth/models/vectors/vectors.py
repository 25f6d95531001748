"""The result of every static method: a lookup table, and the questions that it answers."""

from collections.abc import Iterable, Iterator, Sized
from copy import deepcopy
from dataclasses import asdict
from functools import cached_property
from itertools import accumulate, islice, pairwise
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError, brief, check_choice, check_integer, check_number, option, warn
from firth.base.files import PathLike, as_path
from firth.base.options import (
    DRIFT_RESTRICT,
    RECALL,
    WORD_POOLINGS,
    AnalogyRule,
    Format,
    Layer,
    Pooling,
    Precision,
    TokenizerName,
)
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, Word, as_texts, as_word_list
from firth.formats import store
from firth.formats.extensions import format_for
from firth.formats.saving.pickling import Copyable
from firth.formats.stored import Section, Stored
from firth.models.encoder import Encoding, split_text
from firth.models.vectors import peer_files
from firth.models.vectors.alignment import Drift, aligned, most_drifted
from firth.models.vectors.display import summary_html
from firth.models.vectors.finder import Finder, Query, Term, best_words, listed
from firth.models.vectors.index import NeighborIndex
from firth.models.vectors.lookup import Lookup
from firth.models.vectors.pooling import Pooler, count_rows
from firth.models.vectors.search import Neighbor
from firth.models.vectors.shrinking import shrunk
from firth.models.vectors.static_model import StaticModel, checked_rows
from firth.models.vectors.storage import require_dense, unit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TEXTS_AT_ONCE = 4096
NUMBERS_AT_ONCE = 1 << 24


class Vectors(Copyable):
    """One vector for each word. A word is looked up as it is spelled, and then as the tokenizer would spell it."""

    _index: NeighborIndex | None = None  # not part of the model, so that no changed copy keeps it

    def __init__(
        self,
        words: Iterable[Word],
        matrix: ArrayLike,
        *,
        tokenizer: TokenizerName = "words",
        lowercase: bool | None = None,
    ) -> None:
        """Copy vectors made elsewhere, most frequent word first."""
        self.parts = StaticModel.imported(*checked_rows(words, matrix), tokenizer, lowercase)

    @classmethod
    def from_parts(cls, model: StaticModel, index: NeighborIndex | None = None) -> "Vectors":
        vectors = cls.__new__(cls)
        vectors.parts, vectors._index = model, index
        return vectors

    @property
    def words(self) -> list[str]:
        """The vocabulary, in the order of the rows."""
        return self.parts.vocabulary.words

    @property
    def counts(self) -> Int64s | None:
        """How often each word stood in the corpus; None for vectors from elsewhere."""
        return self.parts.vocabulary.counts

    @property
    def dim(self) -> int:
        return self.parts.storage.dim

    @property
    def layer_widths(self) -> list[int]:
        return [self.dim]

    @property
    def is_contextual(self) -> bool:
        return False

    @property
    def tokenizer(self) -> Tokenizer:
        return self.parts.tokenizer

    @property
    def matrix(self) -> Float32s:
        """A read-only float32 row for each word."""
        view = self.parts.storage.matrix().view()
        view.flags.writeable = False
        return view

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str | Integral) and self.lookup.row(str(word)) is not None

    def __getitem__(self, words: Word | Iterable[Word]) -> Float32s:
        """A word's vector, or a row for each of a list of words."""
        matrix = self.lookup.required(as_word_list(words))
        return matrix[0] if isinstance(words, str) or not isinstance(words, Iterable) else matrix

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, dim {self.dim}, {self.parts.method or 'imported'}>"

    def _repr_html_(self) -> str:
        return summary_html(self.parts, self.most_similar_batch)

    def similarity(self, first: Term, second: Term) -> float:
        """The cosine of two words or vectors."""
        return float(np.clip(unit(self._finder.vector(first)) @ unit(self._finder.vector(second)), -1, 1))

    def most_similar(
        self,
        positive: Query = (),
        k: int = 10,
        *,
        negative: Query = (),
        within: Iterable[Word] | None = None,
        exact: bool = False,
    ) -> list[Neighbor]:
        """The words nearest to a word or a vector, or to the sum of several, less the `negative` ones.

        The query's own words are left out. With `within`, only those words are considered. `exact` passes by an
        approximate index, if there is one.
        """
        return self._finder.search([(listed(positive), listed(negative))], k, within, exact)[0]

    def most_similar_batch(
        self, queries: Iterable[Query], k: int = 10, *, within: Iterable[Word] | None = None, exact: bool = False
    ) -> list[list[Neighbor]]:
        """`most_similar` for each query, in one matrix product."""
        return self._finder.search([(listed(query), []) for query in listed(queries)], k, within, exact)

    def analogy(
        self, a: Word, b: Word, c: Word, k: int = 10, *, rule: AnalogyRule = "3cosadd", exact: bool = False
    ) -> list[Neighbor]:
        """`a` is to `b` as `c` is to these."""
        check_choice("rule", rule, get_args(AnalogyRule))
        if rule == "3cosadd":
            return self.most_similar([b, c], k, negative=[a], exact=exact)
        return self._finder.multiplied(as_word_list([a, b, c]), k)

    def predict_word(self, context: Text, k: int = 10) -> list[Neighbor]:
        """The likeliest centre words for the mean of the context's known words, with the model's probabilities."""
        if (output := self.parts.output) is None:
            raise InvalidValueError(
                "predict_word needs word2vec's output weights, and these vectors have none. "
                "Train SkipGram, CBOW or FastText, and keep the model in the firth format, without shrinking it."
            )
        if not (tokens := self.matcher.tokens(context)):
            raise InvalidValueError("predict_word needs at least one word of context.")
        matrix, known = self.lookup.vectors(tokens)
        mean = (matrix[known] if known.any() else self[tokens]).mean(axis=0)
        words = self.words if output.rows is None else [self.words[row] for row in output.rows.tolist()]
        return best_words(output.probabilities(mean), words, k)

    def encode(self, texts: Iterable[Text], *, layer: Layer | None = None) -> list[Encoding]:
        """A row for each word of each text."""
        check_only_layer(layer, "all")
        split = [split_text(text, self.matcher) for text in as_texts(texts)]
        matrix, known = self.lookup.vectors([token for tokens, _, _ in split for token in tokens])
        spans = pairwise(accumulate((len(tokens) for tokens, _, _ in split), initial=0))
        return [
            Encoding(words, offsets, matrix[None, start:end] if layer == "all" else matrix[start:end], known[start:end])
            for (_, words, offsets), (start, end) in zip(split, spans, strict=True)
        ]

    def embed(self, texts: Iterable[Text], *, pooling: Pooling | None = None, layer: Layer | None = None) -> Float32s:
        """A row for each text, from its known words. A text without any gets zeros.

        By default that is their mean; for one-hot their counts, and for LSA the text folded in as a document.
        """
        check_only_layer(layer)
        if pooling is not None:
            check_choice("pooling", pooling, WORD_POOLINGS)
        pooler = self._sif if pooling == "sif" else Pooler() if pooling == "mean" else self.parts.pooler
        storage, texts = self.parts.storage, as_texts(texts)
        storage.allow(len(texts) if isinstance(texts, Sized) else 0)
        remaining, pooled, done, unknown = map(self.matcher.tokens, texts), bytearray(), 0, 0
        while batch := list(islice(remaining, min(max(NUMBERS_AT_ONCE // self.dim, 1), TEXTS_AT_ONCE))):
            storage.allow(done := done + len(batch))
            rows, unseen = self.lookup.find_in_texts(batch)
            unknown += sum(bool(tokens) and not known for tokens, known in zip(batch, rows, strict=True))
            pooled += pooler.pool(rows, storage, unseen).data
        if unknown:
            warn(f"{unknown:,} text(s) have no known word. Their rows are zeros.")
        return np.frombuffer(pooled, np.float32).reshape(-1, self.dim)

    def bag_of_words(self, texts: Iterable[Text]) -> "csr_array":
        """How often each text holds each of `words`, as a sparse array."""
        found = (map(self.lookup.row, self.matcher.tokens(text)) for text in as_texts(texts))
        return count_rows([[row for row in rows if row is not None] for rows in found], len(self))

    def align(self, other: "Vectors", *, words: Iterable[Word] | None = None) -> "Vectors":
        """A copy rotated to lie as near as it can to `other`, on their shared words or the given ones."""
        return Vectors.from_parts(aligned(self.parts, _model_of(other), None if words is None else as_word_list(words)))

    def drift(
        self, other: "Vectors", k: int = 20, *, restrict: int = DRIFT_RESTRICT, neighbors: int = 5
    ) -> list[Drift]:
        """The words whose use differs most in `other`, among the `restrict` that are most frequent in both."""
        k, neighbors = check_integer("k", k), check_integer("neighbors", neighbors)
        drifted = most_drifted(self.parts, _model_of(other), check_integer("restrict", restrict))[:k]
        sides = (side.most_similar_batch([word for word, _ in drifted], neighbors) for side in (self, other))
        return [Drift(word, distance, *near) for (word, distance), *near in zip(drifted, *sides, strict=True)]

    def shrink(
        self,
        *,
        max_words: int | None = None,
        words: Iterable[Word] | None = None,
        dim: int | None = None,
        precision: Precision | None = None,
    ) -> "Vectors":
        """A smaller copy: the most frequent words or the given ones, `dim` principal components, fewer bits."""
        kept = None if words is None else as_word_list(words)
        return Vectors.from_parts(shrunk(self.parts, max_words, kept, dim, precision))

    def indexed(self, *, recall: float = RECALL, progress: bool = False) -> "Vectors":
        """The same vectors with an approximate index, which finds that share of a word's 10 nearest neighbours."""
        storage = require_dense(self.parts.storage, "to index")
        return Vectors.from_parts(
            self.parts, NeighborIndex.build(storage, check_number("recall", recall, most=1), progress)
        )

    def info(self) -> dict[str, Any]:
        """The model's size, method, settings, tokenizer and training history, as JSON's types."""
        model, subwords = self.parts, self.parts.subwords
        model.verify()
        return {
            "method": model.method,
            "words": len(self),
            "dim": self.dim,
            "precision": model.storage.precision,
            "ngrams": subwords and asdict(subwords.ngrams) | {"used": len(subwords.buckets)},
            "pieces": model.pieces and len(model.pieces.storage),
            "index": self._index and self._index.info(),
            "settings": dict(model.settings),
            "tokenizer": model.tokenizer.info(),
            "history": deepcopy(model.history),
        }

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save everything, as a folder in firth's own format."""
        stored = self.stored()
        if self._index:
            stored.sections[Section.INDEX] = self._index.stored()
        store.save(as_path(path), stored, overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        """Write words and vectors for another tool, compressed if the name ends in .gz, .bz2 or .xz.

        By default the format is the one that the extension names, or else `word2vec-text`.
        """
        format = format_for(as_path(path), format, "word2vec-text", has_ngrams=self.parts.subwords is not None)
        if format in ("huggingface", "onnx"):
            raise InvalidValueError(f"The {format} format is for BERT and GPT. Choose another {option('format')}.")
        if format == "firth":
            self.save(path, overwrite=overwrite)
        else:
            peer_files.write(self.parts, as_path(path), format, overwrite)

    def stored(self) -> Stored:
        return self.parts.stored()

    def iter_embed(self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None) -> Iterator[Float32s]:
        yield self.embed(texts, pooling=pooling, layer=layer)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.parts)

    @cached_property
    def matcher(self) -> WordMatcher:
        model = self.parts
        return WordMatcher(model.tokenizer, model.vocabulary.rows, spells=model.speller is not None)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.parts, self._index)

    @cached_property
    def _sif(self) -> Pooler:
        return Pooler.sif(self.parts.storage, self.counts)


def restore(folder: Path, stored: Stored, options: object) -> Vectors:
    index = NeighborIndex.restore(folder, stored.sections.get(Section.INDEX, {}))
    return Vectors.from_parts(StaticModel.restore(folder, stored), index)


def check_only_layer(layer: Layer | None, *also_allowed: Layer) -> None:
    if layer not in (None, 0, -1, "mean", *also_allowed):
        raise InvalidValueError(f"Static vectors have only {option('layer')} 0, not {brief(layer)}.")


def _model_of(vectors: object) -> StaticModel:
    if not isinstance(vectors, Vectors):
        raise InvalidValueError(f"Expected vectors, as firth.load gives them, not {brief(vectors)}.")
    return vectors.parts
