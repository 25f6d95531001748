"""What the word-level language models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.base.options import Layer
from firth.neural.layers.softmax import Softmax
from firth.neural.word_level.batches import WordBatch, strands
from firth.neural.word_level.streams import MARK, UNKNOWN, Stream

TABLE_SCALE = 0.1  # the standard deviation of a new table

Carried = Any
"""What one batch leaves for the next, or None at the start."""


class Shape(NamedTuple):
    """Of the vocabulary."""

    classes: int  # 0 for a published network, which has no output layer
    clusters: list[int]


class Network(nn.Module, ABC):
    usual_layer: Layer = -1
    widths: list[int]  # of each layer, the input first
    table: "Table | None"
    output: Softmax | None

    @abstractmethod
    def batches(self, stream: Stream, budget: int, random: np.random.Generator | None) -> Iterator[WordBatch]: ...

    @abstractmethod
    def loss(self, batch: WordBatch, carried: Carried) -> tuple[Tensor, Carried]:
        """Summed over the batch's tokens."""

    @abstractmethod
    def layers(self, batch: WordBatch, last: int) -> list[Tensor]:
        """A vector for each id of the batch, from each layer up to `last` at least."""


class Table(nn.Module):
    def __init__(self, classes: int, dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(classes, dim) * TABLE_SCALE)

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(as_classes(ids, len(self.weight)).clamp(min=MARK), self.weight)


class Reading(NamedTuple):
    layers: list[Tensor]
    features: Tensor  # from which the next word is predicted
    carried: Carried


class CausalNetwork(Network):
    """It reads from left to right, and its context may cross lines. `forward` takes ids and gives a `Reading`."""

    steps: int  # of each strand in a batch
    table: Table
    output: Softmax

    def batches(self, stream: Stream, budget: int, random: np.random.Generator | None) -> Iterator[WordBatch]:
        return strands(stream, self.steps, budget, random)

    def loss(self, batch: WordBatch, carried: Carried) -> tuple[Tensor, Carried]:
        _, features, carried = self(batch.ids[:-1], carried)
        targets = as_classes(batch.ids[1:], len(self.table.weight))
        return self.output.loss(features, targets, self.table.weight), carried

    def layers(self, batch: WordBatch, last: int) -> list[Tensor]:
        return self(batch.ids, None).layers if last else [self.table(batch.ids)]

    def next_word(self, ids: Tensor, carried: Carried) -> tuple[Tensor, Carried]:
        """The log probability of each class after these ids."""
        _, features, carried = self(ids[:, None], carried)
        return self.output.log_probabilities(features[-1, 0], self.table.weight), carried


def as_classes(ids: Tensor, classes: int) -> Tensor:
    return ids.masked_fill(ids >= classes, UNKNOWN)
