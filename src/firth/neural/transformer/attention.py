"""Who attends to whom: within each of many packed sequences, or to all that one sequence has read so far."""

from collections.abc import Callable
from copy import copy
from itertools import groupby
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from firth.neural.transformer.transformer import Architecture

LONGEST_PLAIN = 512  # tokens; plain products keep every pair's weight for the backward pass


class Packed:
    """Sequences end to end. Neighbours of one length make one call, so there is no padding and no mask."""

    def __init__(self, lengths: list[int], architecture: Architecture, device: torch.device) -> None:
        self._heads = architecture.heads
        self._is_causal = architecture.is_causal
        self._runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        positions = [torch.arange(length).repeat(sequences) for sequences, length in self._runs]
        self.positions = torch.cat(positions).to(device)
        self.bias: Tensor | None = None

    def biased(self, bias_of_length: Callable[[int], Tensor]) -> Self:
        """A copy that adds a bias to its scores, which is given as heads by queries by keys."""
        biased = copy(self)
        biased.bias = bias_of_length(max(length for _, length in self._runs))
        return biased

    def __call__(self, layer: int, projected: Tensor) -> Tensor:
        parts = projected.split([sequences * length for sequences, length in self._runs])
        results = []
        for part, (sequences, length) in zip(parts, self._runs, strict=True):
            qkv = _split_heads(part, sequences, length, self._heads)
            bias = None if self.bias is None else self.bias[None, :, :length, :length].to(qkv.dtype)
            results.append(_merge_heads(_attend(qkv, self._is_causal, bias)))
        return torch.cat(results) if len(results) > 1 else results[0]


class KeyValueCache:
    """One growing sequence: any number of tokens first, and then one at a time."""

    def __init__(self, architecture: Architecture, capacity: int, device: torch.device) -> None:
        self.length = 0
        self._first_new = 0  # the position of the first token that the network has not read
        self._heads = architecture.heads
        self._capacity = capacity
        self._all_positions = torch.arange(capacity, device=device)
        self._by_layer: dict[int, Tensor] = {}  # the keys and the values

    def extend(self, tokens: int) -> Self:
        """Make room for the tokens that the network reads next."""
        self._first_new = self.length
        self.length += tokens
        self.positions = self._all_positions[self._first_new : self.length]
        return self

    def __call__(self, layer: int, projected: Tensor) -> Tensor:
        qkv = _split_heads(projected, 1, len(projected), self._heads)
        if layer not in self._by_layer:
            self._by_layer[layer] = qkv.new_empty(2, 1, self._heads, self._capacity, qkv.shape[-1])
        cached = self._by_layer[layer]
        cached[..., self._first_new : self.length, :] = qkv[1:]
        queries = qkv[0]
        keys, values = cached[..., : self.length, :]
        needs_mask = self._first_new == 0  # a later token comes alone, and may attend to everything
        return _merge_heads(scaled_dot_product_attention(queries, keys, values, is_causal=needs_mask))


def _split_heads(projected: Tensor, sequences: int, length: int, heads: int) -> Tensor:
    """The queries, the keys and the values, each as sequences by heads by tokens by numbers."""
    return projected.view(sequences, length, 3, heads, -1).permute(2, 0, 3, 1, 4)


def _merge_heads(attended: Tensor) -> Tensor:
    sequences, _, length, _ = attended.shape
    return attended.transpose(1, 2).reshape(sequences * length, -1)


def _attend(qkv: Tensor, is_causal: bool, bias: Tensor | None) -> Tensor:
    """To train in bfloat16 on a processor, PyTorch's fused kernel takes two to five times as long as plain products."""
    length, width = qkv.shape[-2:]
    fused_is_slow = qkv.requires_grad and qkv.is_cpu and qkv.dtype == torch.bfloat16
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
