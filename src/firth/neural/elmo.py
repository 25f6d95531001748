"""ELMo (Peters et al. 2018, "Deep Contextualized Word Representations").

Two language models share a token layer and an output layer. One reads forwards and one backwards, each through
LSTMs of its own, and neither sees the other's side:

    -½ Σ (log p(word[t] | words before t) + log p(word[t] | words after t))

A word's vector on a layer is the two directions' outputs, joined. Layer 0 is its token vector twice.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from firth.methods.neural import ELMo
from firth.neural.layers.characters import CharacterCNN
from firth.neural.layers.dropout import drop_features
from firth.neural.layers.softmax import Softmax
from firth.neural.word_level.batches import PADDING, WordBatch, lines
from firth.neural.word_level.streams import Stream
from firth.neural.word_level.word_network import Carried, Network, Shape, Table, as_classes

DIRECTIONS = 2
STEPS_AT_ONCE = 64  # whose inputs are multiplied together

State = tuple[Tensor, Tensor]


class ProjectedLSTM(nn.Module):
    """An LSTM with a narrow output (Sak et al. 2014), for each direction. Gates are input, forget, output, cell."""

    def __init__(self, dim: int, hidden: int, cell_clip: float, projection_clip: float) -> None:
        super().__init__()
        self.hidden, self.cell_clip, self.projection_clip = hidden, cell_clip, projection_clip
        self.inputs = nn.Parameter(torch.randn(DIRECTIONS, dim, 4 * hidden) * (2 * dim) ** -0.5)
        self.recurrent = nn.Parameter(torch.randn(DIRECTIONS, dim, 4 * hidden) * (2 * dim) ** -0.5)
        self.projection = nn.Parameter(torch.randn(DIRECTIONS, hidden, dim) * hidden**-0.5)
        self.bias = nn.Parameter(torch.tensor([0.0, 1, 0, 0]).repeat_interleave(hidden).repeat(DIRECTIONS))

    def forward(self, values: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """`values` has the axes direction, time, sequence and feature."""
        start = values[:, 0]
        output, cell = state or (torch.zeros_like(start), start.new_zeros(*start.shape[:2], self.hidden))
        outputs = []
        for span in values.split(STEPS_AT_ONCE, 1):
            given = torch.baddbmm(self.bias.view(DIRECTIONS, 1, -1), span.flatten(1, 2), self.inputs)
            for step in given.split(values.shape[2], 1):
                gates, news = torch.baddbmm(step, output, self.recurrent).split(3 * self.hidden, -1)
                admit, keep, show = gates.sigmoid().chunk(3, -1)
                cell = _clipped(torch.addcmul(keep * cell, admit, news.tanh()), self.cell_clip)
                outputs.append(output := _clipped((show * cell.tanh()) @ self.projection, self.projection_clip))
        return torch.stack(outputs, 1), (output, cell)


class Bidirectional(Network):
    usual_layer = "mean"

    def __init__(self, method: ELMo, shape: Shape) -> None:
        super().__init__()
        assert method.dim
        self.method, self.classes, self.widths = method, shape.classes, [DIRECTIONS * method.dim] * (method.layers + 1)
        self.table = None if method.characters else Table(shape.classes, method.dim)
        self.characters = CharacterCNN(method) if method.characters else None
        self.lstms = nn.ModuleList(
            ProjectedLSTM(method.dim, method.hidden, method.cell_clip, method.projection_clip)
            for _ in range(method.layers)
        )
        self.output = Softmax(shape.classes, method.dim, shape.clusters) if shape.classes else None

    def forward(self, batch: WordBatch, last: int, states: list[State | None] | None = None) -> list[Tensor]:
        """Each layer, with each direction in its own reading order. Given `states` are updated in place."""
        tokens = self.table(batch.ids) if self.table else self.characters(batch)  # type: ignore[misc]
        layers, states = [torch.stack([tokens, _reversed(tokens, batch)])], states or [None] * last
        for number, lstm in enumerate(self.lstms[:last]):
            outputs, states[number] = lstm(self._dropped(layers[-1]), states[number])
            layers.append(outputs + layers[-1] if number and self.method.residual else outputs)
        return layers

    def batches(self, stream: Stream, budget: int, random: np.random.Generator | None) -> Iterator[WordBatch]:
        return lines(stream, self.method.window, budget, random)

    def loss(self, batch: WordBatch, carried: Carried) -> tuple[Tensor, Carried]:
        assert self.output
        top, ids = self(batch, len(self.lstms))[-1], torch.stack([batch.ids, _reversed(batch.ids, batch)])
        return self.output.loss(self._dropped(top[:, :-1]), as_classes(ids[:, 1:], self.classes)) / DIRECTIONS, None

    def layers(self, batch: WordBatch, last: int) -> list[Tensor]:
        return [torch.cat([forward, _reversed(backward, batch)], -1) for forward, backward in self(batch, last)]

    def _dropped(self, values: Tensor) -> Tensor:
        return drop_features(values, self.method.dropout, self.training)


def _reversed(values: Tensor, batch: WordBatch) -> Tensor:
    """Each sequence from its end to its start. The padding stays behind it."""
    real = batch.ids != PADDING
    times, sequences = (torch.arange(size, device=real.device) for size in real.shape)
    places = torch.where(real, real.sum(0) - 1 - times[:, None], times[:, None]) * len(sequences) + sequences
    return values.flatten(0, 1).index_select(0, places.flatten()).view_as(values)


def _clipped(values: Tensor, limit: float) -> Tensor:
    return nn.functional.hardtanh(values, -limit, limit) if limit else values
