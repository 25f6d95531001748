"""BERT (Devlin et al. 2019, "BERT: Pre-training of Deep Bidirectional Transformers for Language Understanding").

    x = norm(table[piece] + segments[segment] + positions[position])
    x = norm(x + attention(x));  x = norm(x + feed_forward(x))          in each block
    p(masked piece at t) = softmax(table · norm(gelu(W x[t])) + bias)
    p(second text follows) = softmax(W tanh(pooler(x[0])))

The input is `[CLS] first text [SEP] second text [SEP]`, and each token attends to all others. The block is the one
that GPT has too, in `transformer/transformer.py`.

RoBERTa, XLM-R, DistilBERT and MPNet are this network too. Their `Family` records say in what they differ.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.neural.transformer.attention import Packed
from firth.neural.transformer.distances import DistanceBias
from firth.neural.transformer.transformer import (
    Architecture,
    Block,
    DenseLayer,
    Embedding,
    Transformer,
    final_norm,
)


class Bert(Transformer):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        family = architecture.family_record
        self.table = Embedding(architecture.pieces, architecture.dim)  # the token embeddings
        self.positions = Embedding(architecture.positions, architecture.dim)
        self.blocks = nn.ModuleList(Block(architecture) for _ in range(architecture.layers))
        self.final_norm = final_norm(architecture)
        if "decoder" in architecture.outputs:  # output embeddings that are not tied to the table
            self.decoder = Embedding(architecture.pieces, architecture.dim)
        if family.has_segment_table:
            self.segments = Embedding(architecture.segments, architecture.dim)
        if family.distance_buckets:
            self.distances = DistanceBias(family.distance_buckets, architecture.heads)
        self.input_norm = nn.LayerNorm(architecture.dim, architecture.epsilon)

        # A published model may lack any of the heads.
        if "pooler" in architecture.outputs:
            self.pooler = DenseLayer(architecture.dim, architecture.dim, family.pooler_activation)
        if "masked_word" in architecture.outputs:
            self.masked_word = MaskedWordHead(architecture)
        if "next_sentence" in architecture.outputs:
            self.next_sentence = DenseLayer(architecture.dim, 2)

    def forward(
        self,
        ids: Tensor,
        attention: Packed,
        layers: Sequence[int],
        segments: Tensor | None = None,
        rows: Tensor | None = None,
    ) -> list[Tensor]:
        """The hidden states of the given layers. Without `segments`, every token is in the first segment."""
        x = self.table(ids)
        if self.architecture.family_record.has_segment_table:
            x = x + (self.segments.weight[0] if segments is None else self.segments(segments))
        x = x + self.positions(attention.positions)
        x = self.input_norm(x)
        if self.architecture.family_record.distance_buckets:
            attention = attention.biased(self.distances.of_length)
        return self.run_blocks(x, attention, layers, rows)

    def piece_logits(self, top: Tensor) -> Tensor:
        """For each of the top layer's hidden states, the logits of the piece that was masked there."""
        return self.masked_word(top, self.output_table)

    def sentence_logits(self, first_tokens: Tensor) -> Tensor:
        """From the hidden state of `[CLS]`, the logits that the second text follows the first, and that it does not."""
        return self.next_sentence(self.pooler(first_tokens))


class MaskedWordHead(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        activation = architecture.family_record.masked_word_activation or architecture.activation
        self.transform = DenseLayer(architecture.dim, architecture.dim, activation)
        self.norm = nn.LayerNorm(architecture.dim, architecture.epsilon)
        self.bias = nn.Parameter(torch.zeros(architecture.pieces))

    def forward(self, x: Tensor, output_table: Tensor) -> Tensor:
        x = self.norm(self.transform(x))
        return functional.linear(x, output_table, self.bias)
