"""GPT (Radford et al. 2018, "Improving Language Understanding by Generative Pre-Training"), and GPT-2 (2019).

    p(next piece) = softmax(table · top[t])

Each token attends only to itself and those before it. GPT-2 has its norms before the branches, and one at the top.
"""

from torch import Tensor
from torch.nn import functional

from firth.neural.transformer.transformer import Transformer


class Gpt(Transformer):
    def embed(self, ids: Tensor, positions: Tensor, segments: Tensor | None) -> Tensor:
        """Given segments, transformers adds the vectors of the pieces of those numbers."""
        values = super().embed(ids, positions, segments)
        return values if segments is None else values + self.table(segments)

    def piece_logits(self, top: Tensor) -> Tensor:
        return functional.linear(top, self.output_table)
