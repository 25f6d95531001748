"""Streams cut into batches of about `budget` tokens.

For training, a random generator makes them differ in every epoch. For scoring, there is none.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from firth.base.arrays import Int64s
from firth.neural.layers.padding import PADDING, by_length
from firth.neural.word_level.streams import MARK, Stream

# Each column of continuous batches begins without a context, so it must not be short.
LEAST_TRAINED_COLUMN = 128
LEAST_SCORED_COLUMN = 2048
LEAST_BATCHES = 32  # of lines in an epoch, since a small text needs steps too


class WordBatch(NamedTuple):
    ids: Tensor  # (time, sequence), padded at the end. All but the first of each sequence are predicted
    spellings: list[str]  # of every id

    @property
    def tokens(self) -> int:
        return int((self.ids[1:] != PADDING).sum())

    def to(self, device: torch.device) -> "WordBatch":
        return WordBatch(self.ids.to(device), self.spellings)


def continuous_batches(
    stream: Stream, steps: int, budget: int, random: np.random.Generator | None
) -> Iterator[WordBatch]:
    """The stream folded into columns, `steps` rows at a time. Each batch goes on where the last one ended."""
    size = stream.tokens
    least_length = LEAST_TRAINED_COLUMN if random else LEAST_SCORED_COLUMN
    columns = max(min(budget // steps, size // least_length), 1)
    length = math.ceil(size / columns)
    column_starts = length * np.arange(columns)
    offset = random.integers(size) if random else 0
    if random is None:  # no gradient goes back, so a batch may be as long as the budget allows
        steps = max(budget // columns, 1)
    for start in range(0, length, steps):
        rows = np.arange(start, min(start + steps, length) + 1)
        positions = rows[:, None] + column_starts
        ids = np.where(positions <= size, stream.ids[(positions + offset) % size], PADDING)
        yield WordBatch(torch.from_numpy(ids).long(), stream.spellings)


def line_batches(stream: Stream, steps: int, budget: int, random: np.random.Generator | None) -> Iterator[WordBatch]:
    """Lines with their marks, those of a length together."""
    starts = _starts_of_line_parts(stream, steps)
    lengths = np.diff(starts, append=stream.tokens) + 1  # a part ends with the first id of the next
    if random:
        budget = min(budget, max(stream.tokens // LEAST_BATCHES, 1))
    groups = by_length(lengths, budget, random)
    if random:
        groups = [groups[number] for number in random.permutation(len(groups))]
    for group in groups:
        yield padded_batch(stream, starts[group], lengths[group])


def padded_batch(stream: Stream, starts: Int64s, lengths: Int64s) -> WordBatch:
    times = np.arange(lengths.max())[:, None]
    ids = np.where(times < lengths, stream.ids.take(starts + times, mode="clip"), PADDING)
    return WordBatch(torch.from_numpy(ids).long(), stream.spellings)


def _starts_of_line_parts(stream: Stream, longest: int) -> Int64s:
    """A line of more than `longest` tokens is cut into equal parts."""
    marks = np.flatnonzero(stream.ids == MARK)
    line_lengths = np.diff(marks)
    parts = (line_lengths + longest - 1) // longest
    line_of_part = np.repeat(np.arange(len(parts)), parts)
    first_part_of_line = np.cumsum(parts) - parts
    number_in_line = np.arange(len(line_of_part)) - first_part_of_line[line_of_part]
    return marks[line_of_part] + line_lengths[line_of_part] * number_in_line // parts[line_of_part]
