"""What every model that turns text into vectors offers."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Protocol

from firth.arrays import Flags, Float32s
from firth.options import Layer
from firth.text.matching import WordMatcher
from firth.text.tokenizer import Tokenizer
from firth.text.vocabulary import Text, as_words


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
    perplexity: float
    tokens: int
    """The tokens and line ends that were scored."""
    unknown_rate: float
    """The share of words outside the vocabulary. They are scored as one word, which lowers the perplexity."""
    word_perplexity: float
    """The same total loss, shared among `words`. It compares across tokenizers."""
    words: int
    """With the line ends."""


class Encoder(Protocol):
    @property
    def dim(self) -> int: ...

    def encode(self, texts: Iterable[Text], *, layer: Layer | None = None) -> list[Encoding]: ...

    def embed(self, texts: Iterable[Text]) -> Float32s: ...


class Split(NamedTuple):
    tokens: list[str]  # as the model spells them
    words: list[str]  # as the text does
    offsets: list[tuple[int, int]]


def split_text(text: Text, tokenizer: Tokenizer | WordMatcher) -> Split:
    if isinstance(text, str):
        tokens, offsets = tokenizer.split_with_offsets(text)
        return Split(tokens, [text[start:end] for start, end in offsets], offsets)
    words = as_words(text)
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return Split(words, words, [(start, start + len(word)) for start, word in zip(starts, words, strict=False)])
