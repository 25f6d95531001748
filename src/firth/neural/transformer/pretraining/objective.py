"""All that differs between pretraining a GPT and a BERT. A method's `implementation` names its objective."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor

from firth.base.arrays import Int64s
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.text.tokenizer import Tokenizer
from firth.formats.huggingface.families import Family
from firth.methods.transformers import TransformerMethod
from firth.neural.layers.padding import by_length
from firth.neural.transformer.attention import Packed
from firth.neural.transformer.pretraining.packing import PackedBatch
from firth.neural.transformer.pretraining.piece_text import PieceText
from firth.neural.transformer.transformer_parts import TransformerParts

PieceLearner = Callable[[list[str], int, int | None, Tokenizer], PieceTokenizer]
"""Takes a sample of lines, the words in the corpus, the number of pieces asked for, and the corpus's tokenizer."""


class PretrainingObjective(ABC):
    """Its static methods answer what a run must know before there is a model."""

    family: ClassVar[Family]  # of a new model
    learn_pieces: ClassVar[PieceLearner]

    def __init__(self, parts: TransformerParts, method: TransformerMethod, *, is_new: bool) -> None:
        assert method.window and method.batch_tokens
        self.parts = parts
        self.method = method
        self.window = method.window
        self.batch_tokens = method.batch_tokens
        self.is_new = is_new
        self.counters = Counter[str]()  # what the batches of one epoch leave for the next

    @staticmethod
    def heads(method: Any) -> list[str]:
        """The outputs that the network needs, besides its table of pieces."""
        return []

    @staticmethod
    def reads_pairs(method: Any) -> bool:
        return False

    @staticmethod
    def needs_word_starts(method: Any) -> bool:
        return False

    @staticmethod
    def check_start(method: Any, start: TransformerParts) -> None:
        """Refuses a start that this objective cannot train."""
        return

    @staticmethod
    def suited_to(method: Any, start: TransformerParts) -> Any:
        """The method without those parts of the objective that the start has no place for."""
        return method

    def initialize_heads(self, text: PieceText, trained_heads: list[str]) -> None:
        """Gives each head that is not among the `trained_heads` a better beginning than a random one."""
        return

    def for_validation(self) -> Self:
        return self

    @abstractmethod
    def batches(self, text: PieceText, random: np.random.Generator, done: Callable[[], float]) -> Iterator[PackedBatch]:
        """Of one epoch, in random order. `done` tells how far the run has come, from 0 to 1."""

    @abstractmethod
    def loss(self, batch: PackedBatch, carried: None) -> tuple[Tensor, None]:
        """The mean loss, times the batch's tokens."""

    @abstractmethod
    def scores(self, batches: Iterable[PackedBatch]) -> dict[str, float]:
        """The figures that the run's history has of the held-out text."""

    def attention(self, batch: PackedBatch) -> Packed:
        return Packed(batch.lengths, self.parts.architecture, batch["ids"].device)

    def groups(self, lengths: Int64s, random: np.random.Generator) -> list[Int64s]:
        """The examples of each batch. Those of a length go together, since a processor takes a call for each length."""
        groups = by_length(lengths, self.batch_tokens, random)
        return [groups[number] for number in random.permutation(len(groups))]
