"""The transformer (Vaswani et al. 2017, "Attention Is All You Need"), which BERT and GPT share.

    attention(x) = softmax(Q Kᵀ / √d) V      for each head, with Q, K and V linear in x
    feed_forward(x) = contract(activation(expand(x)))
    block(x) = norm(y + feed_forward(y)),    where y = norm(x + attention(x))

GPT-2 moves each norm to the start of its branch. Tokens lie in one flat run, with no axis for the batch: only
attention needs to know where a sequence ends.

The names of the modules are those of the stored weights. Their order matters too: new weights are drawn in it, and a
checkpoint keeps the optimizer's state in it.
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
    None: lambda x: x,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "relu": functional.relu,
    "tanh": torch.tanh,
}


@dataclass(frozen=True)
class Architecture:
    family: str  # a key of `FAMILIES`
    pieces: int  # the rows of the table of token embeddings
    positions: int  # the longest sequence
    dim: int
    hidden: int  # the width within the feed-forward branch
    layers: int
    heads: int  # of attention
    activation: str
    epsilon: float  # of the layer norms
    segments: int
    outputs: list[str]  # the heads that a BERT has, and `decoder` if the pieces are not scored by their table

    def __post_init__(self) -> None:
        if not (self.heads > 0 and self.dim % self.heads == 0 and self.epsilon >= 0):
            raise ValueError(f"dim {self.dim} cannot have {self.heads} heads and epsilon {self.epsilon}")

    @property
    def family_record(self) -> Family:
        return FAMILIES[self.family]

    @property
    def is_causal(self) -> bool:
        return self.family_record.is_causal


class Attention(Protocol):
    """Knows each token's position, and which tokens it may attend to. `attention.py` has the two kinds."""

    positions: Tensor

    def __call__(self, layer: int, projected: Tensor) -> Tensor:
        """From each token's concatenated query, key and value to the concatenated results of its heads."""


class DenseLayer(nn.Linear):
    """A linear layer with its activation, so that an engine can replace both by one kernel."""

    def __init__(self, inputs: int, outputs: int, activation: str | None = None) -> None:
        super().__init__(inputs, outputs)
        self.activation = activation

    def forward(self, input: Tensor) -> Tensor:
        return ACTIVATIONS[self.activation](super().forward(input))


class Embedding(nn.Module):
    """Embeddings. `nn.Embedding` would fill them with random numbers, which is slow even on the meta device."""

    def __init__(self, rows: int, dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(rows, dim))

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.weight)


class Block(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.norm_first = architecture.family_record.norm_first
        self.dropout = 0.0
        self.attention_in = DenseLayer(architecture.dim, 3 * architecture.dim)  # the query, the key and the value
        self.attention_out = DenseLayer(architecture.dim, architecture.dim)
        self.expand = DenseLayer(architecture.dim, architecture.hidden, architecture.activation)
        self.contract = DenseLayer(architecture.hidden, architecture.dim)
        self.attention_norm = nn.LayerNorm(architecture.dim, architecture.epsilon)
        self.output_norm = nn.LayerNorm(architecture.dim, architecture.epsilon)

    def forward(self, x: Tensor, attend: Callable[[Tensor], Tensor], rows: Tensor | None = None) -> Tensor:
        """All tokens are attended to. With `rows`, the result is computed for those tokens alone."""
        residual = _select(x, rows)
        if self.norm_first:
            x = residual + self._attention(self.attention_norm(x), attend, rows)
            return x + self._feed_forward(self.output_norm(x))
        x = self.attention_norm(residual + self._attention(x, attend, rows))
        return self.output_norm(x + self._feed_forward(x))

    def _attention(self, x: Tensor, attend: Callable[[Tensor], Tensor], rows: Tensor | None) -> Tensor:
        x = attend(self.attention_in(x))
        x = self.attention_out(_select(x, rows))
        return drop(x, self.dropout, self.training)

    def _feed_forward(self, x: Tensor) -> Tensor:
        x = self.contract(self.expand(x))
        return drop(x, self.dropout, self.training)


class Transformer(nn.Module):
    """The base of `Bert` and `Gpt`, each of which makes these modules and embeds its input."""

    table: Embedding
    positions: Embedding
    blocks: nn.ModuleList
    final_norm: nn.Module
    decoder: Embedding  # only if it is among the outputs

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.dropout = 0.0

    @property
    def output_table(self) -> Tensor:
        """The embeddings that score the pieces."""
        return self.decoder.weight if "decoder" in self.architecture.outputs else self.table.weight

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, Transformer | Block):
                module.dropout = rate

    def depths(self) -> dict[Tensor, int]:
        """How many layers each weight lies below the top block. The embeddings lie below all blocks."""
        depths: dict[Tensor, int] = dict.fromkeys(self.parameters(), len(self.blocks))
        for depth, block in enumerate(reversed(self.blocks)):
            depths.update(dict.fromkeys(block.parameters(), depth))
        return depths | dict.fromkeys(self.final_norm.parameters(), 0)

    def run_blocks(self, x: Tensor, attention: Attention, layers: Sequence[int], rows: Tensor | None) -> list[Tensor]:
        """From the embedded tokens, which are layer 0, to the hidden states of `layers`. No later layer is computed.

        `rows` names the only tokens that the last of them is computed for.
        """
        last = max(layers)
        states = {}
        x = drop(x, self.dropout, self.training)
        for layer in range(last + 1):
            if layer > 0:
                block = self.blocks[layer - 1]
                x = block(x, partial(attention, layer), rows if layer == last else None)
            if layer in layers:
                states[layer] = self.final_norm(x) if layer == len(self.blocks) else x
        return [states[layer] for layer in layers]


def final_norm(architecture: Architecture) -> nn.Module:
    """Blocks that begin with their norms need one more after the last of them."""
    return (
        nn.LayerNorm(architecture.dim, architecture.epsilon) if architecture.family_record.norm_first else nn.Identity()
    )


def _select(x: Tensor, rows: Tensor | None) -> Tensor:
    return x if rows is None else x.index_select(0, rows)
