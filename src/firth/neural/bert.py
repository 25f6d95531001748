"""BERT (Devlin et al. 2019, "BERT: Pre-training of Deep Bidirectional Transformers for Language Understanding").

The input is `[CLS] first text [SEP] second text [SEP]`. A token begins as the sum of its piece's, its position's and
its segment's vector, and attends to all others. Two heads are trained: one names the piece behind each `[MASK]`, and
one tells from `[CLS]` whether the second text followed the first.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.neural.transformer.transformer import Architecture, Dense, Table, Transformer


class MaskedWordHead(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.transform = Dense(shape.dim, shape.dim, shape.activation)
        self.norm = nn.LayerNorm(shape.dim, shape.epsilon)
        self.bias = nn.Parameter(torch.zeros(shape.pieces))

    def forward(self, values: Tensor, table: Tensor) -> Tensor:
        return functional.linear(self.norm(self.transform(values)), table, self.bias)


class Bert(Transformer):
    """A published model may lack either head."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        if shape.traits.has_segment_table:
            self.segments = Table(shape.segments, shape.dim)
        self.input_norm = nn.LayerNorm(shape.dim, shape.epsilon)
        if "pooler" in shape.outputs:
            self.pooler = Dense(shape.dim, shape.dim)
        if "masked_word" in shape.outputs:
            self.masked_word = MaskedWordHead(shape)
        if "next_sentence" in shape.outputs:
            self.next_sentence = Dense(shape.dim, 2)

    def embed(self, ids: Tensor, positions: Tensor, segments: Tensor | None) -> Tensor:
        if not self.shape.traits.has_segment_table:
            return self.input_norm(self.table(ids) + self.positions(positions))
        segment = self.segments.weight[0] if segments is None else self.segments(segments)
        return self.input_norm(self.table(ids) + segment + self.positions(positions))

    def piece_logits(self, top: Tensor) -> Tensor:
        return self.masked_word(top, self.output_table)

    def sentence_logits(self, first_tokens: Tensor) -> Tensor:
        """That the second text follows the first, and that it does not."""
        return self.next_sentence(self.pooler(first_tokens).tanh())
