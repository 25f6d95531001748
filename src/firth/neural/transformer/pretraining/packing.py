"""Examples cut from a text, and packed end to end into batches without padding between them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from firth.base.arrays import Int64s

TOKEN_MULTIPLE = 64  # oneDNN compiles a kernel for each shape that it meets

Spans = Int64s
"""Parts of the text. The last axis has each one's start and its end."""


@dataclass(frozen=True)
class PackedBatch:
    lengths: list[int]  # of the examples, and of the fillers behind them
    tokens: int  # of the text
    tensors: dict[str, Tensor] = field(repr=False)

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    def to(self, device: torch.device) -> Self:
        return replace(self, tensors={name: tensor.to(device) for name, tensor in self.tensors.items()})


def span_lengths(spans: Spans) -> Int64s:
    return spans[..., 1] - spans[..., 0]


def cut(spans: Spans, size: int, random: np.random.Generator) -> Spans:
    """Each span in parts of `size`, of which the first and the last may be shorter. The cuts fall at random."""
    starts, ends = spans.T
    shifts = random.integers(size, size=len(spans))
    grid_starts = np.where(ends - starts > size, starts - shifts, starts)  # a span that fits stays whole
    parts = (ends - grid_starts + size - 1) // size
    span_of_part = np.repeat(np.arange(len(spans)), parts)
    number_in_span = ranges(np.zeros_like(parts), parts)
    grid = grid_starts[span_of_part] + number_in_span * size
    part_starts = np.maximum(grid, starts[span_of_part])
    part_ends = np.minimum(grid + size, ends[span_of_part])
    return np.stack([part_starts, part_ends], axis=1)


def ranges(starts: Int64s, lengths: Int64s) -> Int64s:
    """The numbers from each start on, end to end."""
    places = lengths.cumsum() - lengths  # where each range begins in the result
    return np.arange(lengths.sum()) + np.repeat(starts - places, lengths)


def filled(values: np.ndarray, filler: int = 0, multiple: int = TOKEN_MULTIPLE) -> Tensor:
    """The values, with fillers behind them up to a multiple."""
    fillers = -len(values) % multiple
    return torch.from_numpy(np.pad(values.astype(np.int64), (0, fillers), constant_values=filler))


def with_fillers(lengths: Int64s, multiple: int = TOKEN_MULTIPLE) -> list[int]:
    """Each filler is a sequence of its own, so that nothing attends to it."""
    fillers = -int(lengths.sum()) % multiple
    return lengths.tolist() + [1] * fillers
