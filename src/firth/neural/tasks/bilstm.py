"""The small network that reads frozen vectors.

In a pair, each word is joined by the words of the other text that are like it (Parikh et al. 2016).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.neural.layers.dropout import drop
from firth.neural.layers.recurrent import run_cell

MASKED_SCORE = -1e4
MATCH_SCALE = 4  # of a word's greatest cosine with the other text, which is one input among hundreds
MARKS = 2  # that cosine, and whether the word is in the second text


class BiLSTM(nn.Module):
    def __init__(self, dim: int, hidden: int, *, pairs: bool, dropout: float) -> None:
        super().__init__()
        self._pairs = pairs
        self._dropout = dropout
        self.project = nn.Linear(dim, hidden)
        self.compare = nn.Linear(3 * hidden + MARKS, hidden) if pairs else nn.Identity()
        self.forwards = nn.LSTM(hidden, hidden, batch_first=True)
        self.backwards = nn.LSTM(hidden, hidden, batch_first=True)

    def forward(self, vectors: Tensor, is_word: Tensor, is_second: Tensor) -> Tensor:
        """`vectors` has a row for each place of the padded batch that `is_word`. The states are padded too."""
        projected = self.project(drop(vectors, self._dropout, self.training))
        words = _padded(projected, is_word)
        if self._pairs:
            words = self._compared(words, _padded(vectors.detach(), is_word), is_word, is_second)
        reversal = _reversal(is_word)[..., None].expand_as(words)
        forward_states, _ = run_cell(self.forwards, words)
        backward_states, _ = run_cell(self.backwards, words.gather(1, reversal))
        return torch.cat([forward_states, backward_states.gather(1, reversal)], 2)

    def _compared(self, words: Tensor, vectors: Tensor, is_word: Tensor, is_second: Tensor) -> Tensor:
        """Each word attends to the words of the other text."""
        in_other_text = is_second[:, :, None] != is_second[:, None]
        masked = ~(is_word[:, None] & in_other_text)
        scores = words @ words.mT / words.shape[2] ** 0.5
        attention = scores.masked_fill(masked, MASKED_SCORE).softmax(2)

        directions = functional.normalize(vectors, dim=2)
        cosines = directions @ directions.mT
        best_match = cosines.masked_fill(masked, 0).amax(2)  # near 1 if the other text has the same word
        marks = torch.stack([MATCH_SCALE * best_match, is_second.to(best_match.dtype)], 2)

        aligned = attention @ words
        return self.compare(torch.cat([words, aligned, words * aligned, marks], 2)).relu()


def _padded(rows: Tensor, is_word: Tensor) -> Tensor:
    return rows.new_zeros(*is_word.shape, rows.shape[1]).index_put((is_word,), rows)


def _reversal(is_word: Tensor) -> Tensor:
    """Positions that reverse each sequence's words. Its padding stays behind them, which lets the fused LSTM run."""
    positions = torch.arange(is_word.shape[1], device=is_word.device)
    last_words = is_word.sum(1, keepdim=True) - 1
    return torch.where(is_word, last_words - positions, positions)
