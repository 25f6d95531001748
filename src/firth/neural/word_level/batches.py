"""Streams cut into batches of about so many tokens. With a random generator they differ in every epoch."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from firth.base.arrays import Int64s
from firth.neural.word_level.streams import MARK, Stream

PADDING = -1
SHORTEST_STRAND, SHORTEST_SCORED_STRAND = 128, 2048  # tokens; each begins without a context


class WordBatch(NamedTuple):
    ids: Tensor  # (time, sequence), padded at the end. All but the first of each sequence are predicted
    spellings: list[str]

    @property
    def tokens(self) -> int:
        return int((self.ids[1:] != PADDING).sum())

    def to(self, device: torch.device) -> "WordBatch":
        return WordBatch(self.ids.to(device), self.spellings)


def strands(stream: Stream, steps: int, budget: int, random: np.random.Generator | None) -> Iterator[WordBatch]:
    """The stream as parallel strands, `steps` at a time. Each batch goes on where the last one ended."""
    size = stream.tokens
    count = max(min(budget // steps, size // (SHORTEST_STRAND if random else SHORTEST_SCORED_STRAND)), 1)
    length, offset = math.ceil(size / count), random.integers(size) if random else 0
    steps = steps if random else max(budget // count, 1)
    for start in range(0, length, steps):
        positions = np.arange(start, min(start + steps, length) + 1)[:, None] + length * np.arange(count)
        ids = np.where(positions <= size, stream.ids[(positions + offset) % size], PADDING)
        yield WordBatch(torch.from_numpy(ids).long(), stream.spellings)


def lines(stream: Stream, steps: int, budget: int, random: np.random.Generator | None) -> Iterator[WordBatch]:
    """Lines between their marks, those of a length together. A long one is cut into equal parts that share an end."""
    marks = np.flatnonzero(stream.ids == MARK)
    parts = -(-np.diff(marks) // steps)
    line = np.repeat(np.arange(len(parts)), parts)
    part = np.arange(len(line)) - (np.cumsum(parts) - parts)[line]
    starts = marks[line] + np.diff(marks)[line] * part // parts[line]
    lengths = np.diff(starts, append=stream.tokens) + 1
    budget = min(budget, max(stream.tokens // 32, 1)) if random else budget  # a small text needs steps too
    groups = by_length(lengths, budget, random)
    for group in random.permutation(len(groups)) if random else range(len(groups)):
        yield gather(stream, starts[groups[group]], lengths[groups[group]])


def by_length(lengths: Int64s, budget: int, random: np.random.Generator | None = None) -> list[Int64s]:
    """Groups of sequences of like length, each within the budget with its padding, or else a single one."""
    order = random.permutation(len(lengths)) if random else np.arange(len(lengths))
    rest, groups = order[np.argsort(-lengths[order], kind="stable")], []
    while len(rest):
        group, rest = np.split(rest, [max(budget // lengths[rest[0]], 1)])
        groups.append(group)
    return groups


def gather(stream: Stream, starts: Int64s, lengths: Int64s) -> WordBatch:
    times = np.arange(lengths.max())[:, None]
    ids = np.where(times < lengths, stream.ids.take(starts + times, mode="clip"), PADDING)
    return WordBatch(torch.from_numpy(ids).long(), stream.spellings)
