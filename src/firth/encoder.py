"""What every model that turns text into vectors offers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from firth.arrays import Flags, Float32s
from firth.text.vocabulary import Text


@dataclass(frozen=True, eq=False)
class Encoding:
    """One text, with a float32 row for each word."""

    words: list[str]
    """As the text spells them."""
    offsets: list[tuple[int, int]]
    """Each word's start and end in the text; for a list of tokens, in the tokens joined by spaces."""
    matrix: Float32s
    known: Flags
    """False for a word that the model has no vector for. Its row is zeros."""


class Encoder(Protocol):
    @property
    def dim(self) -> int: ...

    def encode(self, texts: Iterable[Text], *, layer: int | None = None) -> list[Encoding]: ...

    def embed(self, texts: Iterable[Text]) -> Float32s: ...
