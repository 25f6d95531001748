"""What every neural method gives. This module needs no PyTorch, so that any program can name the class."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError
from firth.base.files import PathLike, as_path
from firth.base.options import MAX_TOKENS, Format, Layer, Pooling
from firth.data.corpus.corpus import Corpus
from firth.data.sources import Sources
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text
from firth.formats import store
from firth.formats.stored import Stored
from firth.models.encoder import Encoding, Perplexity
from firth.models.vectors.search import Neighbor
from firth.models.vectors.vectors import Vectors


class LanguageModel(ABC):
    """Vectors of words in their context, and probabilities of text. Get one from `firth.train` or `firth.load`."""

    @property
    @abstractmethod
    def words(self) -> list[str]:
        """The vocabulary; of word pieces, those that are whole words. A published ELMo has none."""

    @property
    @abstractmethod
    def dim(self) -> int:
        """Of the rows that `encode` and `embed` give by default."""

    @property
    @abstractmethod
    def layer_widths(self) -> list[int]:
        """The input layer's first."""

    @property
    def is_contextual(self) -> bool:
        return True

    @property
    @abstractmethod
    def vectors(self) -> Vectors:
        """The lookup table; for a model that reads characters, its token layer's vector for each of `words`."""

    def encode(self, texts: Iterable[Text], *, layer: Layer | None = None) -> list[Encoding]:
        """A row for each word of each text, by default from the top layer, and for ELMo the mean of all.

        `layer` is a number (0 is the input), a list of layers to average, `mean`, or `all`.
        """
        return list(self.iter_encode(texts, layer))

    def embed(self, texts: Iterable[Text], *, pooling: Pooling | None = None, layer: Layer | None = None) -> Float32s:
        """A row for each text: the mean of its known words or of its pieces, or a published model's own pooling.

        A text without any gets zeros.
        """
        rows = bytearray()
        for block in self.iter_embed(texts, pooling, layer):
            rows += block.data
        return np.frombuffer(rows, np.float32).reshape(-1, block.shape[1])

    @abstractmethod
    def perplexity(
        self, texts: Corpus | Sources | Iterable[Text], *, encoding: str | None = None, column: str | None = None
    ) -> Perplexity:
        """Of files or texts, over every word and line end. For ELMo, of both directions together."""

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
        """The text that follows the prompt. Temperature 0 always takes the likeliest token."""

    def fill_mask(self, text: Text, k: int = 10) -> list[list[Neighbor]]:
        """For each `[MASK]` of the text, the likeliest pieces with their probabilities."""
        raise InvalidValueError(f"{self.info()['method']} was not trained to fill masks. Use a BERT.")

    def next_sentence(self, first: Text, second: Text) -> float:
        """The probability that the second text follows the first."""
        raise InvalidValueError(f"{self.info()['method']} was not trained on pairs of sentences. Use a BERT.")

    @abstractmethod
    def info(self) -> dict[str, Any]:
        """The model's size, method, settings, tokenizer and training history, as JSON's types."""

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save everything, as a folder in firth's own format."""
        store.save(as_path(path), self.stored(), overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        """Write the lookup table for another tool; or a BERT or GPT, as `huggingface` (its default) or `onnx`."""
        if format == "firth":
            return self.save(path, overwrite=overwrite)
        return self.vectors.export(path, format, overwrite=overwrite)

    def __repr__(self) -> str:
        return f"<LanguageModel: {self.info()['method']}, {len(self.words):,} words, dim {self.dim}>"

    def piece_vectors(self, layer: Layer) -> tuple[str, Float32s] | None:
        """If the model reads word pieces: its tokenizer's definition, and the vector of each piece alone."""
        return None

    @property
    @abstractmethod
    def tokenizer(self) -> Tokenizer: ...

    @property
    @abstractmethod
    def matcher(self) -> WordMatcher:
        """Splits a text as `encode` does."""

    @abstractmethod
    def stored(self) -> Stored: ...

    @abstractmethod
    def iter_encode(self, texts: Iterable[Text], layer: Layer | None) -> Iterator[Encoding]: ...

    @abstractmethod
    def iter_embed(self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None) -> Iterator[Float32s]:
        """The rows of `embed`, in one block at least."""
