"""The result of every static method: a lookup table, and the questions that it answers."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import (
    InvalidValueError,
    UnknownWordError,
    brief,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    option,
    warn,
)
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
from firth.data.text.vocabulary import Text, Word, as_texts, as_word, as_word_list
from firth.formats import store
from firth.formats.extensions import format_for
from firth.formats.saving.pickling import Copyable
from firth.formats.stored import Section, Stored
from firth.models.encoder import Encoding
from firth.models.prompts import check_prompt
from firth.models.vectors.alignment import Drift, aligned, most_drifted
from firth.models.vectors.display import summary_html
from firth.models.vectors.finder import NeighborFinder, Query, SignedTerms, Term, as_terms, best_words
from firth.models.vectors.index import NeighborIndex
from firth.models.vectors.lookup import Lookup
from firth.models.vectors.pooling import PooledTexts, Pooler
from firth.models.vectors.search import Neighbor
from firth.models.vectors.shrinking import shrunk
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import require_dense, unit
from firth.models.vectors.text_rows import TextRows
from firth.models.vectors.user_arrays import checked_rows
from firth.runtime.threads import default_threads

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from firth.models.vectors.piece_pooler import PiecePooler

_ALL_UNKNOWN = "{:,} text(s) have no known word. Their rows are zeros."


class Vectors(Copyable):
    """One vector for each word. Get them from `firth.train` or `firth.load`, or copy vectors made elsewhere.

    A word is looked up as it is spelled, and then as the tokenizer would spell it. An integer is an item id, and never
    a row number. A text is a string, which the tokenizer splits, or a list of tokens.

    `vectors[word]` is a word's vector, and `vectors[words]` has a row for each of a list. `in`, `len` and iteration
    work on the vocabulary.

    Args:
        words: The vocabulary, most frequent word first.
        matrix: A row of finite numbers for each word. It is copied.
        tokenizer: How texts will be split: `words`, `whitespace` or `characters`.
        lowercase: Whether texts and queries will be lower-cased. By default they are if no word has a capital, unless
            the tokenizer is `whitespace`.

    Raises:
        FirthError: If the words and rows differ in number, a word stands twice, or a number is not finite.
    """

    parts: StaticModel
    """For firth's own use: all that the vectors consist of."""

    def __init__(
        self,
        words: Iterable[Word],
        matrix: ArrayLike,
        *,
        tokenizer: TokenizerName = "words",
        lowercase: bool | None = None,
    ) -> None:
        spellings, rows = checked_rows(words, matrix)
        self.parts = StaticModel.imported(spellings, rows, tokenizer, lowercase)
        self._index: NeighborIndex | None = None  # it is not among the parts, so that no changed copy keeps it

    @property
    def words(self) -> list[str]:
        """The vocabulary, in the order of the rows."""
        return self.parts.vocabulary.words

    @property
    def counts(self) -> Int64s | None:
        """How often each word stood in the corpus; None if that is not known."""
        return self.parts.vocabulary.counts

    @property
    def dim(self) -> int:
        """How many numbers each vector has."""
        return self.parts.storage.dim

    @property
    def matrix(self) -> Float32s:
        """A read-only float32 row for each word."""
        view = self.parts.storage.matrix().view()
        view.flags.writeable = False
        return view

    @property
    def prompts(self) -> dict[str, str]:
        """The texts that a published model wants before each text to `embed`, by their names."""
        return dict(self.parts.piece_means.prompts) if self.parts.piece_means else {}

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str | Integral) and self.lookup.row(str(word)) is not None

    def __getitem__(self, words: Word | Iterable[Word]) -> Float32s:
        """A word's vector, or a row for each of a list of words."""
        matrix = self.lookup.required(as_word_list(words))
        is_one_word = isinstance(words, str) or not isinstance(words, Iterable)
        return matrix[0] if is_one_word else matrix

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, dim {self.dim}, {self.parts.method or 'imported'}>"

    def _repr_html_(self) -> str:
        return summary_html(self.parts, self.most_similar_batch)

    def row(self, word: Word) -> int:
        """A word's place in `words`, `counts` and `matrix`.

        Args:
            word: A word or an item id.

        Returns:
            The number of its row, from 0.

        Raises:
            FirthError: If the word is not in the vocabulary, even if n-grams give it a vector. It is a `KeyError` too.
        """
        spelling = as_word(word)
        row = self.lookup.row(spelling)
        if row is not None:
            return row
        if not self.lookup.find([spelling]).rows:
            raise self.lookup.unknown(spelling)
        raise UnknownWordError(f"{brief(word)} is not in the vocabulary, so it has no row. Use vectors[word].")

    def similarity(self, first: Term, second: Term) -> float:
        """The cosine of two words or vectors. With a zero vector it is 0.

        Args:
            first: A word or a vector.
            second: Another.

        Returns:
            A number from -1 to 1.

        Raises:
            FirthError: If a word has no vector (then it is a `KeyError` too), or a vector has another `dim`.
        """
        cosine = unit(self._finder.vector(first)) @ unit(self._finder.vector(second))
        return float(np.clip(cosine, -1, 1))

    def text_similarity(self, first: Text, second: Text, *, pooling: Pooling | None = None) -> float:
        """The cosine of the vectors that `embed` gives two texts.

        Args:
            first: A string, or a list of tokens.
            second: Another.
            pooling: As for `embed`.

        Returns:
            A number from -1 to 1. It is 0 if a text is empty, and 0 with a warning if all its words are unknown.

        Raises:
            FirthError: If a text is neither a string nor a list of tokens, or the model lacks the pooling.
        """
        return self.similarity(*self.embed([first, second], pooling=pooling))

    def doesnt_match(self, words: Iterable[Word]) -> str:
        """The odd one out: the word that is farthest, by cosine, from the mean of the words' unit vectors.

        Args:
            words: Three or more different words.

        Returns:
            That word as it was given, or an item id as a string. Of equally far ones, the first.

        Raises:
            FirthError: If a word has no vector (then it is a `KeyError` too), or there are fewer than three.
        """
        given = as_word_list(words)
        if len(set(given)) < 3:  # two are equally far from their mean
            raise InvalidValueError(f"doesnt_match needs a list of three or more different words, not {brief(given)}.")
        directions = unit(self.lookup.required(given))
        closeness = directions @ directions.mean(axis=0)
        return given[closeness.argmin()]

    def most_similar(
        self,
        positive: Query = (),
        k: int = 10,
        *,
        negative: Query = (),
        within: Iterable[Word] | None = None,
        exact: bool = False,
        skip_unknown: bool = False,
    ) -> list[Neighbor]:
        """The words nearest to a query by cosine, best first. The query's own words are left out.

        Args:
            positive: A word or a vector, or a list of them, whose unit vectors are added.
            k: How many words to return.
            negative: Words or vectors whose unit vectors are subtracted.
            within: Consider only these words.
            exact: Search all words, even if there is an approximate index.
            skip_unknown: Leave out the query's words that have no vector, such as the new items of a basket. If no
                positive one is left, nothing is found.

        Returns:
            Up to `k` words with their cosines, the nearest first.

        Raises:
            FirthError: If a word has no vector (then it is a `KeyError` too), a vector has another `dim`, or the query
                is empty.
        """
        query = SignedTerms(as_terms(positive), as_terms(negative))
        search = self._finder.search_known if check_flag("skip_unknown", skip_unknown) else self._finder.search
        (neighbors,) = search([query], k, within=within, exact=exact)
        return neighbors

    def most_similar_batch(
        self,
        queries: Iterable[Query],
        k: int = 10,
        *,
        within: Iterable[Word] | None = None,
        exact: bool = False,
        skip_unknown: bool = False,
    ) -> list[list[Neighbor]]:
        """`most_similar` for many queries, which share their matrix products.

        Args:
            queries: Each is a word or a vector, or a list of them to add.
            k: How many words to return for each.
            within: Consider only these words.
            exact: Search all words, even if there is an approximate index.
            skip_unknown: Leave out the words that have no vector. A query with none left gets an empty list.

        Returns:
            A list of neighbours for each query, in order.

        Raises:
            FirthError: As `most_similar` does.
        """
        signed = [SignedTerms(as_terms(query), negative=[]) for query in as_terms(queries)]
        search = self._finder.search_known if check_flag("skip_unknown", skip_unknown) else self._finder.search
        return search(signed, k, within=within, exact=exact)

    def analogy(
        self, a: Word, b: Word, c: Word, k: int = 10, *, rule: AnalogyRule = "3cosadd", exact: bool = False
    ) -> list[Neighbor]:
        """The words that best complete "`a` is to `b` as `c` is to ...".

        Args:
            a: Such as "man".
            b: Such as "king".
            c: Such as "woman".
            k: How many words to return.
            rule: `3cosadd` adds and subtracts the cosines with the three words. `3cosmul` multiplies and divides them.
            exact: Search all words, even if there is an approximate index. `3cosmul` always does.

        Returns:
            Up to `k` words with their scores, the best first. The three given words are left out.

        Raises:
            FirthError: If a word has no vector (then it is a `KeyError` too), or `k` or `rule` is not valid.
        """
        check_choice("rule", rule, get_args(AnalogyRule))
        if rule == "3cosadd":
            return self.most_similar([b, c], k, negative=[a], exact=exact)
        return self._finder.analogy_by_3cosmul(as_word_list([a, b, c]), k)

    def predict_word(self, context: Text, k: int = 10) -> list[Neighbor]:
        """The likeliest centre words of a context, with the probabilities that word2vec's output weights give.

        Args:
            context: A text. The mean of its known words is used.
            k: How many words to return.

        Returns:
            Up to `k` words with their probabilities, the likeliest first.

        Raises:
            FirthError: If the vectors have no output weights, or the context has no known word.
        """
        output = self.parts.output
        if output is None:
            raise InvalidValueError(
                "predict_word needs word2vec's output weights, and these vectors have none. "
                "Train SkipGram, CBOW or FastText, and keep the model in the firth format, without shrinking it."
            )
        tokens = self.matcher.tokens(context)
        if not tokens:
            raise InvalidValueError("predict_word needs at least one word of context.")
        matrix, known = self.lookup.vectors(tokens)
        if not known.any():
            raise self.lookup.unknown(tokens[0])
        probabilities = output.probabilities(matrix[known].mean(axis=0))
        predicted = self.words if output.rows is None else [self.words[row] for row in output.rows.tolist()]
        return best_words(probabilities, predicted, k)

    def encode(
        self, texts: Iterable[Text], *, layer: Layer | None = None, threads: int | None = None
    ) -> list[Encoding]:
        """A row for each word of each text. A word without a vector gets zeros.

        Args:
            texts: Strings, or lists of tokens. One string alone is one text.
            layer: Static vectors have only layer 0. With `all`, each matrix has a first axis for that one layer.
            threads: For many texts. By default, every core that firth may use.

        Returns:
            An `Encoding` for each text, in order.

        Raises:
            FirthError: If a text is neither a string nor a list of tokens, or `layer` names another than 0.
        """
        check_only_layer(layer, "all")
        with default_threads(threads):
            return self._text_rows.encode(as_texts(texts), has_layer_axis=layer == "all")

    def embed(
        self,
        texts: Iterable[Text],
        *,
        pooling: Pooling | None = None,
        layer: Layer | None = None,
        prompt: str | None = None,
        threads: int | None = None,
    ) -> Float32s:
        """A row for each text, from its known words. A text without any gets zeros.

        Args:
            texts: Strings, or lists of tokens. One string alone is one text.
            pooling: `mean`, or `sif`, which plays down frequent words. By default it is the mean; but one-hot gives
                counts, LSA folds the text in as a document, and a model2vec or sentence-transformers model takes the
                mean of the text's word pieces.
            layer: Static vectors have only layer 0.
            prompt: The name of one of `prompts`, such as `query`, or "" for none. By default the model's default one.
            threads: For many texts. By default, every core that firth may use.

        Returns:
            A float32 array with a row for each text, in order.

        Raises:
            FirthError: If a text is neither a string nor a list of tokens, or the model lacks the pooling, layer or
                prompt.
        """
        check_only_layer(layer)
        by_pieces = self._blocks_by_pieces(texts, pooling, prompt)
        with default_threads(threads):
            if by_pieces is None:
                matrix, unknown = self._text_rows.embed(as_texts(texts), self._pooler(pooling))
            else:
                matrix, unknown = self._text_rows.joined(by_pieces)
        if unknown:
            warn(_ALL_UNKNOWN.format(unknown))
        return matrix

    def bag_of_words(self, texts: Iterable[Text]) -> "csr_array":
        """How often each text holds each of `words`, as a sparse array with a row for each text.

        Args:
            texts: Strings, or lists of tokens. One string alone is one text.

        Returns:
            A SciPy CSR array with a column for each of `words`.

        Raises:
            FirthError: If a text is neither a string nor a list of tokens.
        """
        return self._text_rows.count(as_texts(texts))

    def align(self, other: "Vectors", *, words: Iterable[Word] | None = None) -> "Vectors":
        """A copy that is rotated to lie as near to other vectors as it can.

        Args:
            other: Vectors of the same `dim`.
            words: The words that fix the rotation. By default, all that the two share.

        Returns:
            The copy, whose vectors can be compared with those of `other`.

        Raises:
            FirthError: If the two differ in `dim`, or share no word.
        """
        target = _parts_of(other)
        anchors = None if words is None else as_word_list(words)
        return Vectors.from_parts(aligned(self.parts, target, anchors))

    def drift(
        self, other: "Vectors", k: int = 20, *, restrict: int = DRIFT_RESTRICT, neighbors: int = 5
    ) -> list[Drift]:
        """The words whose use differs most in other vectors.

        Args:
            other: Vectors of another corpus. They need not be aligned, or have the same `dim`.
            k: How many words to return.
            restrict: Compare only so many words, those that are most frequent in both.
            neighbors: How many neighbours of each word to give, on each side.

        Returns:
            Up to `k` words, the one that has moved most first.

        Raises:
            FirthError: If the two share no word, or an option is out of range.
        """
        k = check_integer("k", k)
        neighbors = check_integer("neighbors", neighbors)
        drifted = most_drifted(self.parts, _parts_of(other), check_integer("restrict", restrict))[:k]
        words = [word for word, _ in drifted]
        near_here = self.most_similar_batch(words, neighbors)
        near_there = other.most_similar_batch(words, neighbors)
        return [
            Drift(word, distance, first, second)
            for (word, distance), first, second in zip(drifted, near_here, near_there, strict=True)
        ]

    def shrink(
        self,
        *,
        max_words: int | None = None,
        words: Iterable[Word] | None = None,
        dim: int | None = None,
        precision: Precision | None = None,
    ) -> "Vectors":
        """A smaller copy. It has no output weights and no index.

        Args:
            max_words: Keep only so many of the most frequent words.
            words: Keep only these words.
            dim: Keep only so many principal components.
            precision: Store the numbers as `float32`, `float16` or `int8`. By default they keep their precision.

        Returns:
            The copy. These vectors stay as they are.

        Raises:
            FirthError: If an option is out of range, or no word would be left.
        """
        kept = None if words is None else as_word_list(words)
        return Vectors.from_parts(shrunk(self.parts, max_words=max_words, words=kept, dim=dim, precision=precision))

    def indexed(self, *, recall: float = RECALL, progress: bool = False) -> "Vectors":
        """The same vectors with an approximate index, for quick searches among millions of words.

        Args:
            recall: The share of a word's 10 nearest neighbours that a search should find.
            progress: Show a progress bar on a terminal.

        Returns:
            Vectors whose searches use the index, and whose `save` keeps it.

        Raises:
            FirthError: If the vectors are one-hot or too few, `recall` is out of range, or the `index` extra is not
                installed.
        """
        storage = require_dense(self.parts.storage, "to index")
        index = NeighborIndex.build(storage, check_number("recall", recall, most=1), progress)
        return Vectors.from_parts(self.parts, index)

    def info(self) -> dict[str, Any]:
        """The model's size, method, settings, tokenizer and training history, as JSON's types.

        Returns:
            A dictionary that `json.dumps` takes.
        """
        self.parts.verify()
        index = self._index.info() if self._index else None
        return {**self.parts.size_info(), "index": index, **self.parts.training_info()}

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save everything in firth's own format.

        Args:
            path: The folder to save to.
            overwrite: Replace a firth model that is there.

        Raises:
            FirthError: If the folder is there and `overwrite` is not set, holds something that firth did not write, or
                cannot be written.
        """
        stored = self.stored()
        if self._index:
            stored.sections[Section.INDEX] = self._index.stored()
        store.save(as_path(path), stored, overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        """Write the words and their vectors for another tool.

        Args:
            path: The file to write. It is compressed if its name ends in .gz, .bz2, .xz or .zst.
            format: `word2vec-text`, `word2vec-binary`, `glove`, `fasttext`, `projector`, `firth`, or `huggingface`
                for a folder that sentence-transformers opens. By default it is the one that the extension names, or
                else `word2vec-text`.
            overwrite: Replace an output that is there.

        Raises:
            FirthError: If the format does not suit the model, or the output is there and `overwrite` is not set, or
                cannot be written.
        """
        target = as_path(path)
        format = format_for(target, format, usual="word2vec-text", has_ngrams=self.parts.subwords is not None)
        if format == "onnx":
            raise InvalidValueError(f"The {format} format is for BERT and GPT. Choose another {option('format')}.")
        if format == "firth":
            self.save(target, overwrite=overwrite)
        elif format == "huggingface":
            from firth.models.vectors import piece_export  # loads tokenizers

            piece_export.write(self.parts, target, overwrite)
        else:
            from firth.models.vectors import peer_files  # a lookup should not wait for it

            peer_files.write(self.parts, target, format, overwrite)

    @property
    def is_contextual(self) -> bool:
        """For the `Encoder` protocol: a word has the same vector in every text."""
        return False

    @property
    def layer_widths(self) -> list[int]:
        """For the `Encoder` protocol: the table is the only layer."""
        return [self.dim]

    @property
    def tokenizer(self) -> Tokenizer:
        """For the `Encoder` protocol: the rules by which the words are split and spelled."""
        return self.parts.tokenizer

    @cached_property
    def matcher(self) -> WordMatcher:
        """For the `Encoder` protocol: it splits a text as `encode` does."""
        return WordMatcher(self.tokenizer, self.parts.vocabulary.rows, spells=self.parts.speller is not None)

    def iter_embed(
        self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None, prompt: str | None = None
    ) -> Iterator[Float32s]:
        """For the `Encoder` protocol: the rows of `embed`, in at least one block."""
        check_only_layer(layer)
        blocks = self._blocks_by_pieces(texts, pooling, prompt)
        if blocks is None:
            blocks = self._text_rows.iter_embed(as_texts(texts), self._pooler(pooling))
        yield np.zeros((0, self.dim), np.float32)
        unknown = 0
        for block in blocks:
            unknown += block.unknown
            yield block.rows
        if unknown:
            warn(_ALL_UNKNOWN.format(unknown))

    def stored(self) -> Stored:
        """For the `Encoder` protocol: all that `save` writes, except an index."""
        return self.parts.stored()

    @classmethod
    def from_parts(cls, model: StaticModel, index: NeighborIndex | None = None) -> "Vectors":
        """For firth's own use: vectors from a trainer or a loader, with nothing copied or checked."""
        vectors = super().__new__(cls)
        vectors.parts = model
        vectors._index = index
        return vectors

    @cached_property
    def lookup(self) -> Lookup:
        """For firth's own use: it finds a word's row."""
        return Lookup(self.parts)

    @cached_property
    def _finder(self) -> NeighborFinder:
        return NeighborFinder(self.parts, self._index)

    @cached_property
    def _sif(self) -> Pooler:
        return Pooler.sif(self.parts.storage, self.counts)

    def _pooler(self, pooling: Pooling | None) -> Pooler:
        if pooling is None:
            return self.parts.pooler
        check_choice("pooling", pooling, WORD_POOLINGS)
        return self._sif if pooling == "sif" else Pooler("mean")

    def _blocks_by_pieces(
        self, texts: Iterable[Text], pooling: Pooling | None, prompt: str | None
    ) -> Iterator[PooledTexts] | None:
        """None, if the texts are pooled by their words."""
        if pooling is None and self._piece_pooler:
            return self._piece_pooler.blocks(as_texts(texts), prompt)
        check_prompt(self.prompts, prompt)
        if prompt:
            raise InvalidValueError(f"A prompt belongs to the model's own pooling. Leave out {option('pooling')}.")
        return None

    @cached_property
    def _piece_pooler(self) -> "PiecePooler | None":
        if self.parts.pieces is None or self.parts.piece_means is None:
            return None
        from firth.models.vectors.piece_pooler import PiecePooler  # loads tokenizers

        return PiecePooler(self.parts.pieces, self.parts.piece_means)

    @cached_property
    def _text_rows(self) -> TextRows:
        return TextRows(self.parts, self.matcher)


def check_only_layer(layer: Layer | None, *also_allowed: Layer) -> None:
    if layer not in (None, 0, -1, "mean", *also_allowed):
        raise InvalidValueError(f"Static vectors have only {option('layer')} 0, not {brief(layer)}.")


def _parts_of(vectors: object) -> StaticModel:
    if not isinstance(vectors, Vectors):
        raise InvalidValueError(f"Expected vectors, as firth.load gives them, not {brief(vectors)}.")
    return vectors.parts
