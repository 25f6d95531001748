"""The transformer (Vaswani et al. 2017, "Attention Is All You Need"), which BERT and GPT share.

    attention(x) = softmax(Q Kᵀ / √d) V      for each head, with Q, K and V linear in x
    block(x) = norm(y + contract(expand(y))),   where y = norm(x + attention(x))

GPT-2 moves each norm to the start of its branch. Tokens lie in one flat run, with no axis for the batch: only
attention needs to know where a sequence ends.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.formats.huggingface.families import FAMILIES, Family
from firth.neural.layers.dropout import drop

ACTIVATIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda values: values,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "relu": functional.relu,
}


@dataclass(frozen=True)
class Architecture:
    family: str  # bert, openai-gpt or gpt2
    pieces: int
    positions: int
    dim: int
    hidden: int
    layers: int
    heads: int
    activation: str
    epsilon: float
    segments: int
    outputs: list[str]  # the heads that a BERT has, and `decoder` if the pieces are not scored by their table

    def __post_init__(self) -> None:
        if not (self.heads > 0 and self.dim % self.heads == 0 and self.epsilon >= 0):
            raise ValueError(f"dim {self.dim} cannot have {self.heads} heads and epsilon {self.epsilon}")

    @property
    def traits(self) -> Family:
        return FAMILIES[self.family]

    @property
    def is_causal(self) -> bool:
        return self.traits.is_causal


class Attention(Protocol):
    """Knows which tokens each one may look at."""

    positions: Tensor

    def __call__(self, layer: int, projected: Tensor) -> Tensor:
        """From each token's query, key and value, joined, to its heads' results, joined."""


class Dense(nn.Linear):
    def __init__(self, inputs: int, outputs: int, activation: str | None = None) -> None:
        super().__init__(inputs, outputs)
        self.activation = activation

    def forward(self, input: Tensor) -> Tensor:
        return ACTIVATIONS[self.activation](super().forward(input))


class Block(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm_first, self.dropout = shape.traits.norm_first, 0.0
        self.attention_in, self.attention_out = Dense(shape.dim, 3 * shape.dim), Dense(shape.dim, shape.dim)
        self.expand, self.contract = Dense(shape.dim, shape.hidden, shape.activation), Dense(shape.hidden, shape.dim)
        self.attention_norm, self.output_norm = (nn.LayerNorm(shape.dim, shape.epsilon) for _ in range(2))

    def forward(self, values: Tensor, attend: Callable[[Tensor], Tensor], rows: Tensor | None = None) -> Tensor:
        attended = attend(self.attention_in(self.attention_norm(values) if self.norm_first else values))
        if rows is not None:
            values, attended = values.index_select(0, rows), attended.index_select(0, rows)
        values = values + drop(self.attention_out(attended), self.dropout, self.training)
        values = values if self.norm_first else self.attention_norm(values)
        change = self.contract(self.expand(self.output_norm(values) if self.norm_first else values))
        values = values + drop(change, self.dropout, self.training)
        return values if self.norm_first else self.output_norm(values)


class Table(nn.Module):
    """Unlike `nn.Embedding`, it is not filled with random numbers, which is slow even for an outline."""

    def __init__(self, rows: int, dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(rows, dim))

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.weight)


class Transformer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape, self.dropout = shape, 0.0
        self.table, self.positions = Table(shape.pieces, shape.dim), Table(shape.positions, shape.dim)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.final_norm = nn.LayerNorm(shape.dim, shape.epsilon) if shape.traits.norm_first else nn.Identity()
        if "decoder" in shape.outputs:
            self.decoder = Table(shape.pieces, shape.dim)

    @property
    def output_table(self) -> Tensor:
        return self.decoder.weight if "decoder" in self.shape.outputs else self.table.weight

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, Transformer | Block):
                module.dropout = rate

    def embed(self, ids: Tensor, positions: Tensor, segments: Tensor | None) -> Tensor:
        return self.table(ids) + self.positions(positions)

    def forward(
        self,
        ids: Tensor,
        attention: Attention,
        layers: Sequence[int],
        segments: Tensor | None = None,
        rows: Tensor | None = None,
    ) -> list[Tensor]:
        """Each token's vector on the given layers, where 0 is the input. No later layer is computed.

        `rows` names the only tokens that the last block computes.
        """
        values, found = drop(self.embed(ids, attention.positions, segments), self.dropout, self.training), {}
        for layer in range(max(layers) + 1):
            if layer:
                values = self.blocks[layer - 1](
                    values, partial(attention, layer), rows if layer == max(layers) else None
                )
            if layer in layers:
                found[layer] = self.final_norm(values) if layer == len(self.blocks) else values
        return [found[layer] for layer in layers]
