"""The small network that reads frozen vectors.

In a pair, each word is joined by the words of the other text that are like it (Parikh et al. 2016).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.neural.layers.dropout import drop


class BiLSTM(nn.Module):
    def __init__(self, dim: int, hidden: int, pairs: bool, dropout: float) -> None:
        super().__init__()
        self._pairs, self._dropout = pairs, dropout
        self.project = nn.Linear(dim, hidden)
        self.compare = nn.Linear(3 * hidden + 2, hidden) if pairs else nn.Identity()
        self.forwards, self.backwards = (nn.LSTM(hidden, hidden, batch_first=True) for _ in range(2))

    def forward(self, vectors: Tensor, real: Tensor, is_second: Tensor) -> Tensor:
        """`vectors` has a row for each place of the padded batch that is `real`. The states are padded too."""
        words = _spread(self.project(drop(vectors, self._dropout, self.training)), real)
        if self._pairs:
            words = self._compared(words, _spread(vectors.detach(), real), real, is_second)
        # Padding stays behind the words in both directions, which lets the fused LSTM run.
        times = torch.arange(real.shape[1], device=real.device)
        turned = torch.where(real, real.sum(1, keepdim=True) - 1 - times, times)[..., None].expand_as(words)
        return torch.cat([self.forwards(words)[0], self.backwards(words.gather(1, turned))[0].gather(1, turned)], 2)

    def _compared(self, words: Tensor, vectors: Tensor, real: Tensor, is_second: Tensor) -> Tensor:
        hidden = ~(real[:, None] & (is_second[:, :, None] != is_second[:, None]))
        weights = (words @ words.mT / words.shape[2] ** 0.5).masked_fill(hidden, -1e4).softmax(2)
        unit = functional.normalize(vectors, dim=2)
        closest = (unit @ unit.mT).masked_fill(hidden, 0).amax(2)  # near 1 if the other text has the same word
        marks, like = torch.stack([4 * closest, is_second.to(closest.dtype)], 2), weights @ words
        return self.compare(torch.cat([words, like, words * like, marks], 2)).relu()


def _spread(rows: Tensor, real: Tensor) -> Tensor:
    return rows.new_zeros(*real.shape, rows.shape[1]).index_put((real,), rows)
