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
from firth.neural.layers.dropout import drop_features
from firth.neural.layers.padding import PADDING
from firth.neural.layers.softmax import Softmax
from firth.neural.word_level.batches import WordBatch, line_batches
from firth.neural.word_level.character_cnn import CharacterCNN
from firth.neural.word_level.streams import Stream
from firth.neural.word_level.word_network import Carried, VocabularyShape, WordEmbedding, WordNetwork, as_classes

DIRECTIONS = 2
GATE_BIASES = {"input": 0.0, "forget": 1.0, "output": 0.0, "cell": 0.0}  # of a new LSTM, in the order of its weights
STEPS_AT_ONCE = 64  # whose inputs are multiplied together

LSTMState = tuple[Tensor, Tensor]
"""The last output, and the cell."""


class ProjectedLSTM(nn.Module):
    """An LSTM with a narrow output (Sak et al. 2014), for each direction. A clip of 0 is none."""

    def __init__(self, dim: int, hidden: int, *, cell_clip: float, projection_clip: float) -> None:
        super().__init__()
        self.hidden = hidden
        self.cell_clip = cell_clip
        self.projection_clip = projection_clip
        gates = len(GATE_BIASES) * hidden
        self.inputs = nn.Parameter(torch.randn(DIRECTIONS, dim, gates) * (2 * dim) ** -0.5)
        self.recurrent = nn.Parameter(torch.randn(DIRECTIONS, dim, gates) * (2 * dim) ** -0.5)
        self.projection = nn.Parameter(torch.randn(DIRECTIONS, hidden, dim) * hidden**-0.5)
        biases = torch.tensor(list(GATE_BIASES.values()))
        self.bias = nn.Parameter(biases.repeat_interleave(hidden).repeat(DIRECTIONS))

    def forward(self, values: Tensor, state: LSTMState | None = None) -> tuple[Tensor, LSTMState]:
        """`values` has the axes direction, time, sequence and feature."""
        _, _, sequences, dim = values.shape
        if state is None:
            state = values.new_zeros(DIRECTIONS, sequences, dim), values.new_zeros(DIRECTIONS, sequences, self.hidden)
        output, cell = state
        outputs = []
        for span in values.split(STEPS_AT_ONCE, 1):
            from_inputs = torch.baddbmm(self.bias.view(DIRECTIONS, 1, -1), span.flatten(1, 2), self.inputs)
            for from_input in from_inputs.split(sequences, 1):
                output, cell = self._step(from_input, output, cell)
                outputs.append(output)
        return torch.stack(outputs, 1), (output, cell)

    def _step(self, from_input: Tensor, output: Tensor, cell: Tensor) -> LSTMState:
        gates, candidate = torch.baddbmm(from_input, output, self.recurrent).split(3 * self.hidden, -1)
        input_gate, forget_gate, output_gate = gates.sigmoid().chunk(3, -1)
        cell = torch.addcmul(forget_gate * cell, input_gate, candidate.tanh())
        cell = _clipped(cell, self.cell_clip)
        output = (output_gate * cell.tanh()) @ self.projection
        return _clipped(output, self.projection_clip), cell


class Bidirectional(WordNetwork):
    usual_layer = "mean"

    def __init__(self, method: ELMo, shape: VocabularyShape) -> None:
        super().__init__()
        assert method.dim
        self.method = method
        self.classes = shape.classes
        self.widths = [DIRECTIONS * method.dim] * (method.layers + 1)
        self.table = None if method.characters else WordEmbedding(shape.classes, method.dim)
        self.characters = CharacterCNN(method) if method.characters else None
        self.lstms = nn.ModuleList(
            ProjectedLSTM(method.dim, method.hidden, cell_clip=method.cell_clip, projection_clip=method.projection_clip)
            for _ in range(method.layers)
        )
        self.output = Softmax(shape.classes, method.dim, shape.clusters) if shape.classes else None

    def forward(self, batch: WordBatch, last: int, states: list[LSTMState | None] | None = None) -> list[Tensor]:
        """Each layer up to `last`, with each direction in its own reading order. Given `states` are updated."""
        states = states or [None] * last
        layers = [_both_directions(self._token_vectors(batch), batch)]
        for number, lstm in enumerate(self.lstms[:last]):
            outputs, states[number] = lstm(self._dropped(layers[-1]), states[number])
            if self.method.residual and number > 0:
                outputs = outputs + layers[-1]
            layers.append(outputs)
        return layers

    def batches(self, stream: Stream, budget: int, random: np.random.Generator | None) -> Iterator[WordBatch]:
        return line_batches(stream, self.method.window, budget, random)

    def loss(self, batch: WordBatch, carried: Carried) -> tuple[Tensor, Carried]:
        assert self.output
        top = self(batch, len(self.lstms))[-1]
        features = self._dropped(top[:, :-1])
        next_words = _both_directions(batch.ids, batch)[:, 1:]
        return self.output.loss(features, as_classes(next_words, self.classes)) / DIRECTIONS, None

    def layers(self, batch: WordBatch, last: int) -> list[Tensor]:
        return [torch.cat([forward, _reversed(backward, batch)], -1) for forward, backward in self(batch, last)]

    def _token_vectors(self, batch: WordBatch) -> Tensor:
        if self.table:
            return self.table(batch.ids)
        assert self.characters
        return self.characters(batch)

    def _dropped(self, values: Tensor) -> Tensor:
        return drop_features(values, self.method.dropout, self.training)


def _both_directions(values: Tensor, batch: WordBatch) -> Tensor:
    return torch.stack([values, _reversed(values, batch)])


def _reversed(values: Tensor, batch: WordBatch) -> Tensor:
    """Each sequence from its end to its start. The padding stays behind it."""
    is_real = batch.ids != PADDING
    steps, sequences = is_real.shape
    times = torch.arange(steps, device=is_real.device)[:, None]
    lengths = is_real.sum(0)
    source_times = torch.where(is_real, lengths - 1 - times, times)
    sources = source_times * sequences + torch.arange(sequences, device=is_real.device)
    return values.flatten(0, 1).index_select(0, sources.flatten()).view_as(values)


def _clipped(values: Tensor, limit: float) -> Tensor:
    return nn.functional.hardtanh(values, -limit, limit) if limit else values
