"""Who attends to whom: within each of many packed sequences, or to all that one sequence has read so far.

A processor pays for each number, so it gets no padding. A GPU pays for each call, and often for each new shape, so
it gets one padded call a layer, in a few sizes.
"""

from collections.abc import Callable
from copy import copy
from itertools import groupby
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from firth.neural.engines.attention_kernels import ready_kernels
from firth.neural.transformer.transformer import Architecture
from firth.runtime import devices

LONGEST_PLAIN = 512  # tokens; plain products keep every pair's weight for the backward pass
LEAST_WIDTH = 64  # tokens. Every round size from here on is a multiple of 16, as CUDA's kernels want of a mask
NO_SEQUENCE = -1


class Packed:
    """Sequences end to end."""

    def __init__(self, lengths: list[int], architecture: Architecture, device: torch.device) -> None:
        layout = _Grid if devices.is_gpu(device) else _Runs
        self._layout = layout(lengths, architecture, device)
        self.positions = torch.from_numpy(_positions(lengths)).to(device)

    def biased(self, bias_of_length: Callable[[int], Tensor]) -> Self:
        """A copy that adds a bias to its scores. That is heads by queries by keys, and depends on their offset."""
        biased = copy(self)
        biased._layout = self._layout.biased(bias_of_length)  # noqa: SLF001
        return biased

    def __call__(self, layer: int, projected: Tensor) -> Tensor:
        return self._layout.attend(projected)


class _Runs:
    """Neighbours of one length make one call, so there is no padding and no mask."""

    def __init__(self, lengths: list[int], architecture: Architecture, device: torch.device) -> None:
        self._heads = architecture.heads
        self._is_causal = architecture.is_causal
        self._runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        self.bias: Tensor | None = None

    def biased(self, bias_of_length: Callable[[int], Tensor]) -> Self:
        biased = copy(self)
        biased.bias = bias_of_length(max(length for _, length in self._runs))
        return biased

    def attend(self, projected: Tensor) -> Tensor:
        parts = projected.split([sequences * length for sequences, length in self._runs])
        results = []
        for part, (sequences, length) in zip(parts, self._runs, strict=True):
            qkv = _split_heads(part, sequences, length, self._heads)
            bias = None if self.bias is None else self.bias[None, :, :length, :length].to(qkv.dtype)
            results.append(_merge_heads(_attend_on_processor(qkv, self._is_causal, bias)))
        return torch.cat(results) if len(results) > 1 else results[0]


class _Grid:
    """One call on rows that are as wide as the longest sequence. Short ones share a row, and a mask parts them.

    So the padding stays in proportion to the tokens, however unequal the lengths are.
    """

    def __init__(self, lengths: list[int], architecture: Architecture, device: torch.device) -> None:
        self._heads = architecture.heads
        self._is_causal = architecture.is_causal
        self._width = _round_width(max(lengths))
        places = np.repeat(_starts_in_rows(lengths, self._width), lengths) + _positions(lengths)
        self._rows = _round_size(int(places[-1]) // self._width + 1)
        self._places = torch.from_numpy(places).to(device)

        sequence_at = np.full(self._rows * self._width, NO_SEQUENCE)
        sequence_at[places] = np.repeat(np.arange(len(lengths)), lengths)
        self._sequence_at = torch.from_numpy(sequence_at).to(device).view(self._rows, 1, self._width)
        self.bias: Tensor | None = None
        self.mask: Tensor | None = None  # made by the first layer, for all

    def biased(self, bias_of_length: Callable[[int], Tensor]) -> Self:
        biased = copy(self)
        biased.bias = bias_of_length(self._width)
        biased.mask = None
        return biased

    def attend(self, projected: Tensor) -> Tensor:
        if self.mask is None:
            self.mask = self._new_mask(projected.dtype)
        padded = projected.new_zeros(self._rows * self._width, projected.shape[1])
        padded[self._places] = projected
        queries, keys, values = _split_heads(padded, self._rows, self._width, self._heads)
        with ready_kernels():
            attended = scaled_dot_product_attention(queries, keys, values, self.mask)
        return _merge_heads(attended).index_select(0, self._places)

    def _new_mask(self, dtype: torch.dtype) -> Tensor:
        """What is added to the scores. The padding attends to itself, since a query with no key could give NaN."""
        is_allowed = self._sequence_at[..., None] == self._sequence_at[..., None, :]
        if self._is_causal:
            is_allowed = is_allowed.tril()
        bias = is_allowed.new_zeros((), dtype=dtype) if self.bias is None else self.bias.to(dtype)
        return torch.where(is_allowed, bias, -torch.inf).contiguous()


class KeyValueCache:
    """One growing sequence: any number of tokens first, and then one at a time."""

    def __init__(self, architecture: Architecture, capacity: int, device: torch.device) -> None:
        self.length = 0
        self._first_new = 0  # the position of the first token that the network has not read
        self._architecture = architecture
        self._device = device
        self._pads = devices.is_gpu(device)
        self._capacity = _round_width(capacity) if self._pads else capacity
        self._all_positions = torch.arange(self._capacity, device=device)
        self._by_layer: dict[int, Tensor] = {}  # the keys and the values

    def extend(self, tokens: int) -> Self:
        """Make room for the tokens that the network reads next."""
        self._first_new = self.length
        self.length += tokens
        self.positions = self._all_positions[self._first_new : self.length]
        if self._first_new == 0:
            self._prompt = Packed([tokens], self._architecture, self._device)
        elif self._pads:
            self._is_read = self._all_positions[None, : _round_width(self.length)] < self.length
        return self

    def __call__(self, layer: int, projected: Tensor) -> Tensor:
        heads = self._architecture.heads
        qkv = _split_heads(projected, 1, len(projected), heads)
        if layer not in self._by_layer:  # zeros, because a mask would not hide a NaN
            self._by_layer[layer] = qkv.new_zeros(2, 1, heads, self._capacity, qkv.shape[-1])
        cached = self._by_layer[layer]
        cached[..., self._first_new : self.length, :] = qkv[1:]
        if self._first_new == 0:
            return self._prompt(layer, projected)
        return _merge_heads(self._attend_to_all(qkv[0], cached))

    def _attend_to_all(self, query: Tensor, cached: Tensor) -> Tensor:
        if not self._pads:
            keys, values = cached[..., : self.length, :]
            return scaled_dot_product_attention(query, keys, values)
        keys, values = cached[..., : self._is_read.shape[1], :]
        with ready_kernels():
            return scaled_dot_product_attention(query, keys, values, self._is_read)


def _round_size(size: int) -> int:
    """The least of 1, 2, 3, 4, 6, 8, 12, 16, 24, ... that is as large."""
    power_of_two = 1 << (size - 1).bit_length()
    three_quarters = 3 * power_of_two // 4
    return three_quarters if size <= three_quarters else power_of_two


def _round_width(tokens: int) -> int:
    return _round_size(max(tokens, LEAST_WIDTH))


def _positions(lengths: list[int]) -> np.ndarray:
    """Of each token in its own sequence."""
    starts = np.cumsum(lengths) - lengths
    return np.arange(sum(lengths)) - np.repeat(starts, lengths)


def _starts_in_rows(lengths: list[int], width: int) -> list[int]:
    """Each sequence follows the one before it, or begins the next row if it does not fit there."""
    starts = []
    start = 0
    for length in lengths:
        room = width - start % width
        if length > room:
            start += room
        starts.append(start)
        start += length
    return starts


def _split_heads(projected: Tensor, sequences: int, length: int, heads: int) -> Tensor:
    """The queries, the keys and the values, each as sequences by heads by tokens by numbers."""
    return projected.view(sequences, length, 3, heads, -1).permute(2, 0, 3, 1, 4)


def _merge_heads(attended: Tensor) -> Tensor:
    sequences, _, length, _ = attended.shape
    return attended.transpose(1, 2).reshape(sequences * length, -1)


def _attend_on_processor(qkv: Tensor, is_causal: bool, bias: Tensor | None) -> Tensor:
    """To train in bfloat16, PyTorch's fused kernel takes two to five times as long as plain products."""
    length, width = qkv.shape[-2:]
    fused_is_slow = qkv.requires_grad and qkv.dtype == torch.bfloat16
    if not fused_is_slow or length > LONGEST_PLAIN:
        queries, keys, values = qkv
        return scaled_dot_product_attention(queries, keys, values, bias, is_causal=is_causal)
    queries, keys, values = qkv.contiguous()
    scores = (queries * width**-0.5) @ keys.mT
    if bias is not None:
        scores += bias
    if is_causal:
        scores += scores.new_full((length, length), -torch.inf).triu(1)
    return scores.softmax(-1) @ values
