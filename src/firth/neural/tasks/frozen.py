"""Models that stay as they are, under small BiLSTMs (Peters et al. 2018).

    word = BiLSTM(mix of one model's layers, the word's shape), BiLSTM(mix of the next one's, the shape), ...

A BiLSTM that reads all models at once leans on the best of them, and gains little from the others. The greatest value
of each unit sums a sequence up.
"""

import numpy as np
import torch
from torch import Tensor, nn

from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoder
from firth.neural.layers.scalar_mix import ScalarMix
from firth.neural.tasks.backbone import Backbone, Pass, Units
from firth.neural.tasks.bilstm import BiLSTM
from firth.neural.tasks.features import SHAPES, Features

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

    def __init__(
        self, features: Features, hidden: int, window: int, pools: bool, pairs: bool, dropout: float, apart: bool
    ) -> None:
        """Each model has a BiLSTM of its own if they are `apart`, and otherwise they share one."""
        super().__init__()
        self._features = features
        self._pools = pools
        self.apart = apart
        self.window, self.dropout = window, max(min(3 * dropout, MOST_DROPOUT), dropout)
        sizes = self._features.sizes
        self.mixes = nn.ModuleList(
            StandardMix(*size) if size else nn.Embedding(len(model.words) + 1, ONE_HOT_DIM)
            for model, size in zip(features.models, sizes, strict=True)
        )
        self.shapes = nn.Embedding(SHAPES, SHAPE_DIM)
        dims = [size[1] if size else ONE_HOT_DIM for size in sizes]
        self.bilstms = nn.ModuleList(
            BiLSTM(dim + SHAPE_DIM, hidden, pairs, self.dropout) for dim in (dims if apart else [sum(dims)])
        )
        self.width = 2 * hidden * len(self.bilstms)

    @property
    def encoders(self) -> list[Encoder]:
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
        device = self.shapes.weight.device
        lengths, firsts = torch.tensor([(one.length, len(one.segments[0])) for one in passes], device=device).T[
            ..., None
        ]
        times = torch.arange(int(lengths.max()), device=device)
        real, is_second = times < lengths, times >= firsts
        inputs = self._inputs(np.concatenate([segment for one in passes for segment in one.segments]))
        states = torch.cat([bilstm(own, real, is_second) for bilstm, own in zip(self.bilstms, inputs, strict=True)], 2)
        if self._pools:
            return states.masked_fill(~real[..., None], -1).amax(1), 0.0
        rows = np.concatenate([number * len(times) + one.rows for number, one in enumerate(passes)])
        return states.flatten(0, 1).index_select(0, torch.from_numpy(rows).to(device)), 0.0

    def _inputs(self, entries: np.ndarray) -> list[Tensor]:
        """A matrix for each BiLSTM, with a row for each word."""
        parts = []
        for name, module in zip(entries.dtype.names or (), [*self.mixes, self.shapes], strict=True):
            field = torch.from_numpy(entries[name].copy()).to(self.shapes.weight.device)
            parts.append(module.mixed(field) if isinstance(module, StandardMix) else module(field.long()))
        *mixed, shapes = parts
        return [torch.cat([own, shapes], 1) for own in mixed] if self.apart else [torch.cat(parts, 1)]
