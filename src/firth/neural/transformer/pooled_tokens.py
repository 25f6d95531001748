"""Which tokens a pooling mode takes, and how it weighs them. A text's vector is its total over its divisor."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s, Float64s, Int64s
from firth.neural.transformer.pretraining.packing import ranges


class PooledTokens(NamedTuple):
    """Neighbouring tokens of one sequence."""

    start: int
    stop: int
    before: int = 0  # tokens of its text that the sequence leaves behind

    @property
    def size(self) -> int:
        return max(self.stop - self.start, 0)

    @property
    def places(self) -> Int64s:
        """In the whole text, from 1 on."""
        return self.before + np.arange(self.start, self.stop) + 1

    def taken_by(self, mode: str) -> "PooledTokens":
        if mode == "cls" and self.size:
            return self._replace(stop=self.start + 1)
        if mode == "lasttoken" and self.size:
            return self._replace(start=self.stop - 1)
        return self

    def weight(self, mode: str) -> int:
        return int(self.places.sum()) if mode == "weightedmean" else self.size

    def total(self, mode: str, states: Float32s) -> Float32s | Float64s:
        """From the states of the sequence. There must be a token."""
        rows = states[self.start : self.stop]
        if mode == "max":
            return rows.max(axis=0)
        if mode == "weightedmean":
            return self.places @ rows
        return rows.sum(axis=0)


def totals_at_once(mode: str, states: Tensor, lengths: Int64s, tokens: list[PooledTokens]) -> Tensor:
    """The `total` of each of the sequences that lie end to end in `states`, by one kernel. No token gives zeros."""
    sizes = np.array([own.size for own in tokens])
    starts = lengths.cumsum() - lengths + [own.start for own in tokens]
    rows = torch.from_numpy(ranges(starts, sizes)).to(states.device)
    offsets = torch.from_numpy(sizes.cumsum() - sizes).to(states.device)
    places = None
    if mode == "weightedmean":
        places = torch.from_numpy(np.concatenate([own.places for own in tokens])).to(states)
    reduction = "max" if mode == "max" else "sum"
    return functional.embedding_bag(rows, states, offsets, mode=reduction, per_sample_weights=places)


def divisors(mode: str, weights: Float64s) -> Float64s:
    """From the summed weights of each text. A text without tokens gets 0."""
    if mode == "max":
        return weights.clip(max=1)
    return np.sqrt(weights) if mode == "mean_sqrt_len_tokens" else weights
