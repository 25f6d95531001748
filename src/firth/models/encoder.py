"""What every model that turns text into vectors offers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeGuard

from firth.base.arrays import Flags, Float32s
from firth.base.files import PathLike
from firth.base.options import Layer, Pooling
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, as_words
from firth.formats.stored import Stored


@dataclass(frozen=True, eq=False)
class Encoding:
    """One text, with a float32 row for each word."""

    words: list[str]
    """As the text spells them."""
    offsets: list[tuple[int, int]]
    """Each word's start and end in the text; for a list of tokens, in the tokens joined by spaces."""
    matrix: Float32s
    """Words by numbers; with `layer="all"`, layers by words by numbers."""
    known: Flags
    """False for a word that the model has no vector for. Its row is zeros, or a language model's unknown word."""


@dataclass(frozen=True)
class Perplexity:
    """How well a language model predicts a text."""

    perplexity: float
    """The exponential of the mean loss for a token. Lower is better."""
    tokens: int
    """The tokens and line ends that were scored."""
    unknown_rate: float
    """The share of words outside the vocabulary. They are scored as one word, which lowers the perplexity."""
    word_perplexity: float
    """The same total loss, shared among `words`. It compares across tokenizers."""
    words: int
    """The number of words and line ends."""


class Encoder(Protocol):
    """What tasks, benchmarks, comparisons and the server need of a model. `Vectors` and `LanguageModel` offer it."""

    @property
    def is_contextual(self) -> bool:
        """Whether a word's vector depends on the text around it."""

    @property
    def dim(self) -> int:
        """The width of the rows that `embed` gives by default. Those of `encode` have one of `layer_widths`."""

    @property
    def layer_widths(self) -> list[int]:
        """The width of each layer, the input layer's first. Static vectors have that layer alone."""

    @property
    def words(self) -> list[str]:
        """The vocabulary, which may be empty."""

    @property
    def prompts(self) -> dict[str, str]:
        """The texts that `embed` can put before each text, by their names, such as `query`. Most models have none."""

    @property
    def tokenizer(self) -> Tokenizer:
        """The rules by which its words are split and spelled."""

    @property
    def matcher(self) -> WordMatcher:
        """Splits a text as `encode` does."""

    def encode(self, texts: Iterable[Text], *, layer: Layer | None = None) -> list[Encoding]:
        """A row for each word of each text."""

    def embed(
        self,
        texts: Iterable[Text],
        *,
        pooling: Pooling | None = None,
        layer: Layer | None = None,
        prompt: str | None = None,
    ) -> Float32s:
        """A row for each text."""

    def iter_embed(
        self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None, prompt: str | None = None
    ) -> Iterator[Float32s]:
        """The rows of `embed`, in blocks. There is at least one block, which may be empty."""

    def info(self) -> dict[str, Any]:
        """Its size, method, settings and training history, as JSON's types."""

    def stored(self) -> Stored:
        """All that `save` writes. A task model keeps it, and the loader of its `kind` opens it again."""

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that `firth.load` opens."""


def is_encoder(model: object) -> TypeGuard[Encoder]:
    """Unlike `isinstance` with a protocol, it runs none of the model's properties."""
    return all(hasattr(type(model), name) for name in vars(Encoder) if not name.startswith("_"))


class SplitText(NamedTuple):
    tokens: list[str]  # as the model spells them
    words: list[str]  # as the text does
    offsets: list[tuple[int, int]]


def split_text(text: Text, tokenizer: Tokenizer | WordMatcher) -> SplitText:
    if isinstance(text, str):
        tokens, offsets = tokenizer.split_with_offsets(text)
        return SplitText(tokens, [text[start:end] for start, end in offsets], offsets)
    words = as_words(text)
    offsets = []
    start = 0
    for word in words:
        offsets.append((start, start + len(word)))
        start += len(word) + 1  # as if a space followed
    return SplitText(words, words, offsets)
