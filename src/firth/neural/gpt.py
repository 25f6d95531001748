"""GPT (Radford et al. 2018, "Improving Language Understanding by Generative Pre-Training"), and GPT-2 (2019).

    x = table[piece] + positions[position]
    x = x + attention(norm(x));  x = x + feed_forward(norm(x))          in each block
    p(piece after t) = softmax(table · norm(x[t]))

Each token attends only to itself and those before it. These are GPT-2's norms: the first GPT has them after each sum,
as BERT does, and none at the top. The block is the one that BERT has too, in `transformer/transformer.py`.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from firth.neural.transformer.transformer import Architecture, Attention, Block, Embedding, Transformer, final_norm


class Gpt(Transformer):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.table = Embedding(architecture.pieces, architecture.dim)  # the token embeddings
        self.positions = Embedding(architecture.positions, architecture.dim)
        self.blocks = nn.ModuleList(Block(architecture) for _ in range(architecture.layers))
        self.final_norm = final_norm(architecture)
        if "decoder" in architecture.outputs:  # output embeddings that are not tied to the table
            self.decoder = Embedding(architecture.pieces, architecture.dim)

    def forward(
        self,
        ids: Tensor,
        attention: Attention,
        layers: Sequence[int],
        segments: Tensor | None = None,
        rows: Tensor | None = None,
    ) -> list[Tensor]:
        """The hidden states of the given layers."""
        x = self.table(ids) + self.positions(attention.positions)
        if segments is not None:  # GPT has no table of segments, so transformers looks them up as pieces
            x = x + self.table(segments)
        return self.run_blocks(x, attention, layers, rows)

    def piece_logits(self, top: Tensor) -> Tensor:
        """For each of the top layer's hidden states, the logits of the next piece."""
        return functional.linear(top, self.output_table)
