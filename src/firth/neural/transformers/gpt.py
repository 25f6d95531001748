"""GPT (Radford et al. 2018, "Improving Language Understanding by Generative Pre-Training"), and GPT-2 (2019).

    p(next piece) = softmax(table · top[t])

Each token attends only to itself and those before it. GPT-2 has its norms before the branches, and one at the top.
"""

from torch import Tensor
from torch.nn import functional

from firth.neural.transformers.transformer import Transformer


class Gpt(Transformer):
    def piece_logits(self, top: Tensor) -> Tensor:
        return functional.linear(top, self.table.weight)
