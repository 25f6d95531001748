"""What GPT's and BERT's objectives share: examples cut from the text, and packed end to end into batches."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from firth.base.arrays import Int64s
from firth.neural.transformer.attention import Packed
from firth.neural.transformer.pretraining.piece_text import PieceText
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.neural.word_level.batches import by_length

TOKEN_MULTIPLE = 64  # oneDNN compiles a kernel for each shape that it meets

Spans = Int64s
"""A row for each stretch of the text: its start and its end."""


@dataclass(frozen=True)
class PackedBatch:
    lengths: list[int]  # of the examples, and of the fillers behind them
    tokens: int  # of the text
    tensors: dict[str, Tensor] = field(repr=False)

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    def to(self, device: torch.device) -> Self:
        return replace(self, tensors={name: tensor.to(device) for name, tensor in self.tensors.items()})


class Objective(ABC):
    def __init__(self, parts: TransformerParts, method: Any, is_new: bool) -> None:
        self.parts, self.method, self.is_new = parts, method, is_new
        self.counters = Counter[str]()  # what the batches of one epoch leave for the next

    @abstractmethod
    def batches(self, text: PieceText, random: np.random.Generator, done: Callable[[], float]) -> Iterator[PackedBatch]:
        """Of one epoch, in random order. `done` tells how far the run has come, from 0 to 1."""

    @abstractmethod
    def loss(self, batch: PackedBatch, carried: None) -> tuple[Tensor, None]:
        """The mean loss, times the batch's tokens."""

    @abstractmethod
    def scores(self, batches: Iterable[PackedBatch]) -> dict[str, float]: ...

    def attention(self, batch: PackedBatch) -> Packed:
        return Packed(batch.lengths, self.parts.shape, batch["ids"].device)

    def groups(self, lengths: Int64s, random: np.random.Generator) -> list[Int64s]:
        """Examples of a length go together, because attention takes one call for each length."""
        groups = by_length(lengths, self.method.batch_tokens, random)
        return [groups[i] for i in random.permutation(len(groups))]


def cut(spans: Spans, size: int, random: np.random.Generator) -> Spans:
    """Each span in parts of `size`, of which the first and the last may be shorter. The cuts fall at random."""
    starts, ends = spans.T
    firsts = starts - random.integers(size, size=len(spans)) * (ends - starts > size)
    counts = -((firsts - ends) // size)
    owner = np.repeat(np.arange(len(spans)), counts)
    begins = ranges(np.zeros_like(counts), counts) * size + firsts[owner]
    return np.stack([np.maximum(begins, starts[owner]), np.minimum(begins + size, ends[owner])], axis=1)


def ranges(starts: Int64s, lengths: Int64s) -> Int64s:
    """The numbers from each start on, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


def filled(values: np.ndarray, filler: int = 0, multiple: int = TOKEN_MULTIPLE) -> Tensor:
    return torch.from_numpy(np.pad(values.astype(np.int64), (0, -len(values) % multiple), constant_values=filler))


def with_fillers(lengths: Int64s, multiple: int = TOKEN_MULTIPLE) -> list[int]:
    """Each filler is a sequence of its own, so that nothing attends to it."""
    return [*lengths.tolist(), *[1] * (-int(lengths.sum()) % multiple)]
