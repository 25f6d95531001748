"""Models that stay as they are, under a small BiLSTM (Peters et al. 2018).

    word = project(mix of one model's layers, mix of the next one's, ..., the word's shape)

In a pair, each word is joined by the words of the other text that are like it (Parikh et al. 2016). The greatest value
of each unit sums a sequence up.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.language_model import Model
from firth.neural.dropout import drop
from firth.neural.scalar_mix import ScalarMix
from firth.tasks.backbone import Backbone, Pass, Units
from firth.tasks.features import SHAPES, Features
from firth.text.vocabulary import Text

SHAPE_DIM, ONE_HOT_DIM = 16, 64
MOST_DROPOUT = 0.5
SAMPLE_WORDS = 10_000


class StandardMix(ScalarMix):
    """Word vectors share a large mean, and some of their numbers vary far more than others."""

    centre: Tensor
    spread: Tensor

    def __init__(self, layers: int, dim: int) -> None:
        super().__init__(layers)
        self.register_buffer("centre", torch.zeros(layers, dim))
        self.register_buffer("spread", torch.ones(layers, dim))

    def fit(self, words: Tensor) -> None:
        spread, self.centre = torch.std_mean(words.float(), 0, correction=0)
        self.spread = spread + 0.1 * spread.mean(1, keepdim=True) + 1e-3

    def mixed(self, words: Tensor) -> Tensor:
        return self(((words.float() - self.centre) / self.spread).transpose(0, 1))


class Frozen(Backbone):
    pads = True

    def __init__(self, models: list[Model], hidden: int, window: int, pools: bool, pairs: bool, dropout: float) -> None:
        super().__init__()
        self._features, self._pools, self._pairs = Features(models), pools, pairs
        self.window, self.width, self.dropout = window, 2 * hidden, max(min(3 * dropout, MOST_DROPOUT), dropout)
        sizes = self._features.sizes
        self.mixes = nn.ModuleList(
            StandardMix(*size) if size else nn.Embedding(len(model.words) + 1, ONE_HOT_DIM)
            for model, size in zip(models, sizes, strict=True)
        )
        self.shapes = nn.Embedding(SHAPES, SHAPE_DIM)
        self.project = nn.Linear(sum(size[1] if size else ONE_HOT_DIM for size in sizes) + SHAPE_DIM, hidden)
        self.compare = nn.Linear(3 * hidden + 2, hidden) if pairs else nn.Identity()
        self.forwards, self.backwards = (nn.LSTM(hidden, hidden, batch_first=True) for _ in range(2))

    @property
    def encoders(self) -> list[Model]:
        return self._features.models

    def read(self, texts: list[Text]) -> list[Units]:
        return self._features.read(texts)

    def prepare(self, passes: list[Pass]) -> None:
        stride = -(-sum(one.length for one in passes) // SAMPLE_WORDS)
        entries = np.concatenate([segment for one in passes[::stride] for segment in one.segments])
        for name, mix in zip(entries.dtype.names or (), self.mixes, strict=False):
            if isinstance(mix, StandardMix):
                mix.fit(torch.from_numpy(entries[name].copy()))

    def forward(self, passes: list[Pass]) -> tuple[Tensor, float]:
        device = self.project.weight.device
        lengths, firsts = torch.tensor([(one.length, len(one.segments[0])) for one in passes], device=device).T[
            ..., None
        ]
        times = torch.arange(int(lengths.max()), device=device)
        real = times < lengths
        vectors = self._vectors(np.concatenate([segment for one in passes for segment in one.segments]))
        words = _spread(self.project(drop(vectors, self.dropout, self.training)), real)
        if self._pairs:
            words = self._compared(words, _spread(vectors.detach(), real), real, times >= firsts)
        # Padding stays behind the words in both directions, which lets the fused LSTM run.
        turned = torch.where(real, lengths - 1 - times, times)[..., None].expand_as(words)
        states = torch.cat([self.forwards(words)[0], self.backwards(words.gather(1, turned))[0].gather(1, turned)], 2)
        if self._pools:
            return states.masked_fill(~real[..., None], -1).amax(1), 0.0
        rows = np.concatenate([number * len(times) + one.rows for number, one in enumerate(passes)])
        return states.flatten(0, 1).index_select(0, torch.from_numpy(rows).to(device)), 0.0

    def _vectors(self, entries: np.ndarray) -> Tensor:
        parts = []
        for name, module in zip(entries.dtype.names or (), [*self.mixes, self.shapes], strict=True):
            field = torch.from_numpy(entries[name].copy()).to(self.project.weight.device)
            parts.append(module.mixed(field) if isinstance(module, StandardMix) else module(field.long()))
        return torch.cat(parts, 1)

    def _compared(self, words: Tensor, vectors: Tensor, real: Tensor, is_second: Tensor) -> Tensor:
        hidden = ~(real[:, None] & (is_second[:, :, None] != is_second[:, None]))
        weights = (words @ words.mT / words.shape[2] ** 0.5).masked_fill(hidden, -1e4).softmax(2)
        unit = functional.normalize(vectors, dim=2)
        closest = (unit @ unit.mT).masked_fill(hidden, 0).amax(2)  # near 1 if the other text has the same word
        marks, like = torch.stack([4 * closest, is_second.to(closest.dtype)], 2), weights @ words
        return self.compare(torch.cat([words, like, words * like, marks], 2)).relu()


def _spread(rows: Tensor, real: Tensor) -> Tensor:
    return rows.new_zeros(*real.shape, rows.shape[1]).index_put((real,), rows)
