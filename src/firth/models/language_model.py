"""What every neural method gives. This module needs no PyTorch, so that any program can name the class."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError
from firth.base.files import PathLike, as_path
from firth.base.options import MAX_TOKENS, Format, InputFormat, Layer, Pooling
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text
from firth.formats import store
from firth.formats.stored import Stored
from firth.models.encoder import Encoding, Perplexity
from firth.models.vectors.search import Neighbor
from firth.models.vectors.vectors import Vectors
from firth.runtime.threads import limited_threads

if TYPE_CHECKING:  # a query of static vectors need not wait for the readers of corpora
    from firth.data.corpus.corpus import Corpus
    from firth.data.sources import Sources


class PieceRows(NamedTuple):
    definition: str  # of the tokenizer
    pieces: int
    blocks: Iterator[Float32s]  # a row for each piece, made as they are asked for


class LanguageModel(ABC):
    """Vectors of words in their context, and probabilities of text. Get one from `firth.train` or `firth.load`.

    A text is a string, which the model splits, or a list of tokens.
    """

    @property
    @abstractmethod
    def words(self) -> list[str]:
        """The vocabulary; of word pieces, those that are whole words. A published ELMo has none."""

    @property
    @abstractmethod
    def dim(self) -> int:
        """The width of the rows that `embed` gives by default.

        Those of `encode` have it too, unless a published model's own pooling changes the width.
        """

    @property
    def prompts(self) -> dict[str, str]:
        """The texts that a published model wants before each text to `embed`, by their names."""
        return {}

    @property
    @abstractmethod
    def vectors(self) -> Vectors:
        """The lookup table; for a model that reads characters, its token layer's vector for each of `words`."""

    def encode(
        self, texts: Iterable[Text], *, layer: Layer | None = None, threads: int | None = None
    ) -> list[Encoding]:
        """A row for each word of each text.

        Args:
            texts: Strings, or lists of tokens. One string alone is one text.
            layer: A number, where 0 is the input layer; a list of layers to average; `mean` for the mean of all; or
                `all` for each layer apart. By default the top layer, and for ELMo the mean of all.
            threads: How many threads to use. By default, as many as PyTorch has.

        Returns:
            An `Encoding` for each text, in order.

        Raises:
            FirthError: If a text is neither a string nor a list of tokens, the model lacks the layer, or the layers to
                combine differ in width.
        """
        with limited_threads(threads):
            return list(self.iter_encode(texts, layer))

    def embed(
        self,
        texts: Iterable[Text],
        *,
        pooling: Pooling | None = None,
        layer: Layer | None = None,
        prompt: str | None = None,
        threads: int | None = None,
    ) -> Float32s:
        """A row for each text. A text without a known word or piece gets zeros.

        Args:
            texts: Strings, or lists of tokens. One string alone is one text.
            pooling: `mean`, of the text's known words or of its pieces; `sif`, for a model of words; or `cls`, for a
                BERT. By default a published model's own pooling, or else the mean.
            layer: As for `encode`, but not `all`.
            prompt: The name of one of `prompts`, such as `query`, or "" for none. By default the model's default one.
            threads: How many threads to use. By default, as many as PyTorch has.

        Returns:
            A float32 array with a row for each text, in order.

        Raises:
            FirthError: If a text is neither a string nor a list of tokens, or the model lacks the pooling, layer or
                prompt.
        """
        rows = bytearray()  # it grows in place, where joining arrays would need the memory twice
        width = 0
        with limited_threads(threads):
            for block in self.iter_embed(texts, pooling, layer, prompt):
                rows += block.data
                width = block.shape[1]
        return np.frombuffer(rows, np.float32).reshape(-1, width)

    @abstractmethod
    def perplexity(
        self,
        texts: "Corpus | Sources | Iterable[Text]",
        *,
        encoding: str | None = None,
        column: str | None = None,
        input_format: InputFormat | None = None,
    ) -> Perplexity:
        """The perplexity over every word and line end. For ELMo, that of both directions together.

        Args:
            texts: A corpus, files, a frame, or texts. One string is a text, unless it names a file.
            encoding: The files' encoding. By default UTF-8.
            column: The column that holds the text, if the files are tables.
            input_format: The kind of the files. By default their extension or their signature tells.

        Returns:
            The perplexity, with the counts that it rests on.

        Raises:
            FirthError: If the text cannot be read or is empty, or the model has no output layer for it.
        """

    @abstractmethod
    def generate(
        self,
        prompt: Text = "",
        *,
        max_tokens: int = MAX_TOKENS,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int | None = None,
    ) -> str:
        """The text that follows a prompt. ELMo and BERT read both ways, and cannot generate.

        Args:
            prompt: The text to go on from.
            max_tokens: Stop after so many tokens, unless the model ends the text sooner.
            temperature: A lower one favours likely tokens, and 0 always takes the likeliest.
            top_k: Draw only among so many of the likeliest tokens.
            top_p: Draw only among the fewest tokens that together have this probability.
            seed: The same seed gives the same text. Without one, each call draws afresh.

        Returns:
            The new text, without the prompt.

        Raises:
            FirthError: If the model cannot generate, or an option is out of range.
        """

    @property
    def fills_masks(self) -> bool:
        """Whether it is of a kind that `fill_mask` works on."""
        return False

    def fill_mask(self, text: Text, k: int = 10) -> list[list[Neighbor]]:
        """For each mask of a text, the likeliest pieces with their probabilities. Only a BERT can do this.

        Args:
            text: A text with one or more `[MASK]`.
            k: How many pieces to return for each.

        Returns:
            For each mask in order, `k` pieces with their probabilities, the likeliest first.

        Raises:
            FirthError: If the text has no mask, or the model has no head for masked words.
        """
        raise InvalidValueError(f"{self.info()['method']} was not trained to fill masks. Use a BERT.")

    def next_sentence(self, first: Text, second: Text) -> float:
        """The probability that one text follows another. Only a BERT can give it.

        Args:
            first: The earlier text.
            second: The text that may follow it.

        Returns:
            A number from 0 to 1.

        Raises:
            FirthError: If the model has no head for pairs of sentences.
        """
        raise InvalidValueError(f"{self.info()['method']} was not trained on pairs of sentences. Use a BERT.")

    @abstractmethod
    def info(self) -> dict[str, Any]:
        """The model's size, method, settings, tokenizer and training history, as JSON's types.

        Returns:
            A dictionary that `json.dumps` takes.
        """

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save everything in firth's own format.

        Args:
            path: The folder to save to.
            overwrite: Replace a firth model that is there.

        Raises:
            FirthError: If the folder is there and `overwrite` is not set, holds something that firth did not write, or
                cannot be written.
        """
        store.save(as_path(path), self.stored(), overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        """Write a BERT or GPT for other tools; or of any other model, its lookup table.

        Args:
            path: The file or folder to write.
            format: For a BERT or GPT, `huggingface` or `onnx`. For the others, as in `Vectors.export`. By default it is
                the one that the extension names, or else `huggingface` or `word2vec-text`.
            overwrite: Replace an output that is there.

        Raises:
            FirthError: If the format does not suit the model, or the output is there and `overwrite` is not set, or
                cannot be written.
        """
        if format == "firth":
            self.save(path, overwrite=overwrite)
        else:
            self.vectors.export(path, format, overwrite=overwrite)

    def __repr__(self) -> str:
        return f"<LanguageModel: {self.info()['method']}, {len(self.words):,} words, dim {self.dim}>"

    @property
    def is_contextual(self) -> bool:
        """For the `Encoder` protocol: a word's vector depends on the text around it."""
        return True

    @property
    @abstractmethod
    def layer_widths(self) -> list[int]:
        """For the `Encoder` protocol: the width of each layer, the input layer's first."""

    @property
    @abstractmethod
    def tokenizer(self) -> Tokenizer:
        """For the `Encoder` protocol: the rules by which the words are split and spelled."""

    @property
    @abstractmethod
    def matcher(self) -> WordMatcher:
        """For the `Encoder` protocol: it splits a text as `encode` does."""

    @abstractmethod
    def iter_embed(
        self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None, prompt: str | None = None
    ) -> Iterator[Float32s]:
        """For the `Encoder` protocol: the rows of `embed`, in at least one block."""

    @abstractmethod
    def stored(self) -> Stored:
        """For the `Encoder` protocol: all that `save` writes."""

    @abstractmethod
    def iter_encode(self, texts: Iterable[Text], layer: Layer | None) -> Iterator[Encoding]:
        """For firth's own use: the results of `encode`, as they are made."""

    def piece_vectors(self, layer: Layer) -> PieceRows | None:
        """For firth's own use: each piece's vector alone, or None for a model of words."""
        return None
