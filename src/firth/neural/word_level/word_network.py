"""What the networks of NNLM, RNNLM and ELMo have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.base.options import Layer
from firth.neural.layers.softmax import Softmax
from firth.neural.word_level.batches import WordBatch, continuous_batches
from firth.neural.word_level.streams import MARK, UNKNOWN, Stream

TABLE_DEVIATION = 0.1  # of a new table

Carried = Any
"""The state that one batch leaves for the next, or None at the start."""


class VocabularyShape(NamedTuple):
    classes: int  # 0 for a published network, which has no output layer
    clusters: list[int]  # where each cluster of an adaptive softmax starts


def as_classes(ids: Tensor, classes: int) -> Tensor:
    """All words outside the vocabulary become the one unknown word."""
    return ids.masked_fill(ids >= classes, UNKNOWN)


class WordEmbedding(nn.Module):
    def __init__(self, classes: int, dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(classes, dim) * TABLE_DEVIATION)

    def forward(self, ids: Tensor) -> Tensor:
        rows = as_classes(ids, len(self.weight)).clamp(min=MARK)  # padding reads the mark's row
        return functional.embedding(rows, self.weight)


class WordNetwork(nn.Module, ABC):
    usual_layer: Layer = -1
    widths: list[int]  # of each layer, the input first
    table: WordEmbedding | None  # None if it reads characters
    output: Softmax | None

    @abstractmethod
    def batches(self, stream: Stream, budget: int, random: np.random.Generator | None) -> Iterator[WordBatch]: ...

    @abstractmethod
    def loss(self, batch: WordBatch, carried: Carried) -> tuple[Tensor, Carried]:
        """The loss is summed over the batch's tokens."""

    @abstractmethod
    def layers(self, batch: WordBatch, last: int) -> list[Tensor]:
        """A vector for each id of the batch, from each layer up to `last` at least."""


class CausalOutput(NamedTuple):
    layers: list[Tensor]
    features: Tensor  # from which the next word is predicted
    carried: Carried


class CausalNetwork(WordNetwork):
    """It reads from left to right, and its context may cross lines."""

    steps: int  # the length of a training batch
    table: WordEmbedding
    output: Softmax

    @abstractmethod
    def forward(self, ids: Tensor, carried: Carried) -> CausalOutput:
        """`ids` has the axes time and sequence."""

    def batches(self, stream: Stream, budget: int, random: np.random.Generator | None) -> Iterator[WordBatch]:
        return continuous_batches(stream, self.steps, budget, random)

    def loss(self, batch: WordBatch, carried: Carried) -> tuple[Tensor, Carried]:
        result = self(batch.ids[:-1], carried)
        targets = as_classes(batch.ids[1:], len(self.table.weight))
        return self.output.loss(result.features, targets, self.table.weight), result.carried

    def layers(self, batch: WordBatch, last: int) -> list[Tensor]:
        if last == 0:
            return [self.table(batch.ids)]
        return self(batch.ids, None).layers

    def next_word(self, ids: Tensor, carried: Carried) -> tuple[Tensor, Carried]:
        """The log probability of each class after these ids."""
        result = self(ids[:, None], carried)
        return self.output.log_probabilities(result.features[-1, 0], self.table.weight), result.carried
