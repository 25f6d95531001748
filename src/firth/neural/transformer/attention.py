"""Who attends to whom: within each of many packed sequences, or to all that one sequence has read so far."""

from itertools import groupby

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from firth.neural.transformer.transformer import Architecture

LONGEST_PLAIN = 512  # plain products keep every pair's weight for the backward pass


class Packed:
    """Sequences end to end. Neighbours of one length make one call, so there is no padding and no mask."""

    def __init__(self, lengths: list[int], shape: Architecture, device: torch.device) -> None:
        self._shape, self._runs = shape, [(len(list(run)), length) for length, run in groupby(lengths)]
        self.positions = torch.cat([torch.arange(length).repeat(count) for count, length in self._runs]).to(device)

    def __call__(self, layer: int, projected: Tensor) -> Tensor:
        results, parts = [], projected.split([count * length for count, length in self._runs])
        for part, (count, length) in zip(parts, self._runs, strict=True):
            heads = part.view(count, length, 3, self._shape.heads, -1).permute(2, 0, 3, 1, 4)
            attended = _attend(heads, self._shape.is_causal)
            results.append(attended.transpose(1, 2).reshape(count * length, -1))
        return torch.cat(results) if len(results) > 1 else results[0]


class KeyValueCache:
    """One growing sequence: any number of tokens first, and then one at a time."""

    def __init__(self, shape: Architecture, capacity: int, device: torch.device) -> None:
        self._heads, self._all_positions = shape.heads, torch.arange(capacity, device=device)
        self._kept: dict[int, Tensor] = {}
        self._start = self.length = 0

    def extend(self, tokens: int) -> "KeyValueCache":
        self._start, self.length = self.length, self.length + tokens
        self.positions = self._all_positions[self._start : self.length]
        return self

    def __call__(self, layer: int, projected: Tensor) -> Tensor:
        parts = projected.view(1, len(projected), 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        if layer not in self._kept:
            self._kept[layer] = parts.new_empty(2, 1, self._heads, len(self._all_positions), parts.shape[-1])
        self._kept[layer][..., self._start : self.length, :] = parts[1:]
        keys, values = self._kept[layer][..., : self.length, :]
        attended = scaled_dot_product_attention(parts[0], keys, values, is_causal=not self._start)
        return attended.transpose(1, 2).reshape(len(projected), -1)


def _attend(heads: Tensor, is_causal: bool) -> Tensor:
    """To train in bfloat16 on a processor, PyTorch's fused kernel takes two to five times as long as plain products."""
    length, width = heads.shape[-2:]
    if not (heads.requires_grad and heads.is_cpu and heads.dtype == torch.bfloat16 and length <= LONGEST_PLAIN):
        queries, keys, values = heads
        return scaled_dot_product_attention(queries, keys, values, is_causal=is_causal)
    queries, keys, values = heads.contiguous()
    scores = (queries * width**-0.5) @ keys.mT
    if is_causal:
        scores += scores.new_full((length, length), -torch.inf).triu(1)
    return scores.softmax(-1) @ values
