"""Models that stay as they are, under small BiLSTMs (Peters et al. 2018).

    word = BiLSTM(mix of one model's layers, the word's shape), BiLSTM(mix of the next one's, the shape), ...

A BiLSTM that reads all models at once leans on the best of them, and gains little from the others. Max pooling over
the words sums a sequence up.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoder
from firth.neural.layers.scalar_mix import ScalarMix
from firth.neural.tasks.backbone import Backbone, InputSequence
from firth.neural.tasks.bilstm import BiLSTM
from firth.neural.tasks.features import SHAPE_FIELD, SHAPES, Features
from firth.neural.tasks.units import Units

SHAPE_DIM = 16
ONE_HOT_DIM = 64
DROPOUT_FACTOR = 3  # on the task's dropout, up to MOST_DROPOUT
MOST_DROPOUT = 0.5
SAMPLE_WORDS = 10_000  # that give the means and the deviations
LEAST_STATE = -1  # that an LSTM can have


class StandardMix(ScalarMix):
    """Mixes standard scores, since word vectors share a large mean and some numbers vary far more than others."""

    centre: Tensor
    spread: Tensor

    def __init__(self, layers: int, dim: int) -> None:
        super().__init__(layers)
        self.register_buffer("centre", torch.zeros(layers, dim))
        self.register_buffer("spread", torch.ones(layers, dim))

    def fit(self, words: Tensor) -> None:
        """`words` is words by layers by numbers. A number that hardly varies is not blown up."""
        deviations, self.centre = torch.std_mean(words.float(), 0, correction=0)
        self.spread = deviations + 0.1 * deviations.mean(1, keepdim=True) + 1e-3

    def mixed(self, words: Tensor) -> Tensor:
        standard = (words.float() - self.centre) / self.spread
        return self(standard.transpose(0, 1))


class FrozenBackbone(Backbone):
    pads = True

    def __init__(
        self, features: Features, *, hidden: int, window: int, pools: bool, pairs: bool, dropout: float, apart: bool
    ) -> None:
        """Each model has a BiLSTM of its own if they are `apart`. Some saved models share one."""
        super().__init__()
        self._features = features
        self._pools = pools
        self.apart = apart
        self.window = window
        self.dropout = max(min(DROPOUT_FACTOR * dropout, MOST_DROPOUT), dropout)

        self.mixes = nn.ModuleList()
        dims = []
        for model, size in zip(features.models, features.stack_sizes, strict=True):
            if size:
                self.mixes.append(StandardMix(size.layers, size.width))
                dims.append(size.width)
            else:
                self.mixes.append(nn.Embedding(len(model.words) + 1, ONE_HOT_DIM))  # with the unknown word
                dims.append(ONE_HOT_DIM)
        self.shapes = nn.Embedding(SHAPES, SHAPE_DIM)

        if not apart:
            dims = [sum(dims)]
        self.bilstms = nn.ModuleList(BiLSTM(dim + SHAPE_DIM, hidden, pairs=pairs, dropout=self.dropout) for dim in dims)
        self.width = 2 * hidden * len(self.bilstms)

    @property
    def encoders(self) -> list[Encoder]:
        return self._features.models

    def encoder_info(self) -> list[dict[str, Any]]:
        described = super().encoder_info()
        for info, mix in zip(described, self.mixes, strict=True):
            if isinstance(mix, StandardMix):
                info["mix"] = mix.weights.tolist()
                info["scale"] = mix.scale.item()
        return described

    def read(self, texts: list[Text]) -> list[Units]:
        return self._features.read(texts)

    def prepare(self, sequences: list[InputSequence]) -> None:
        word_count = sum(sequence.length for sequence in sequences)
        stride = math.ceil(word_count / SAMPLE_WORDS)
        sample = _entries_of(sequences[::stride])
        for field, mix in zip(self._features.fields, self.mixes, strict=True):
            if isinstance(mix, StandardMix):
                mix.fit(torch.from_numpy(sample[field].copy()))

    def forward(self, sequences: list[InputSequence]) -> tuple[Tensor, float]:
        lengths = [sequence.length for sequence in sequences]
        first_lengths = [len(sequence.segments[0]) for sequence in sequences]
        longest = max(lengths)
        is_word = self._is_before(lengths, longest)
        is_second = ~self._is_before(first_lengths, longest)

        inputs = self._inputs(_entries_of(sequences))
        each = [bilstm(vectors, is_word, is_second) for bilstm, vectors in zip(self.bilstms, inputs, strict=True)]
        states = torch.cat(each, 2)
        if self._pools:
            return states.masked_fill(~is_word[..., None], LEAST_STATE).amax(1), 0.0
        rows = np.concatenate([number * longest + sequence.rows for number, sequence in enumerate(sequences)])
        return states.flatten(0, 1).index_select(0, self._tensor(rows)), 0.0

    def _is_before(self, ends: list[int], longest: int) -> Tensor:
        """A row for each end, which is true at the positions before it."""
        return self._tensor(np.arange(longest) < np.array(ends)[:, None])

    def _inputs(self, entries: np.ndarray) -> list[Tensor]:
        """A matrix for each BiLSTM, with a row for each word."""
        vectors = []
        for field, mix in zip(self._features.fields, self.mixes, strict=True):
            values = self._tensor(entries[field].copy())
            vectors.append(mix.mixed(values) if isinstance(mix, StandardMix) else mix(values.long()))
        shapes = self.shapes(self._tensor(entries[SHAPE_FIELD].copy()).long())
        if self.apart:
            return [torch.cat([own, shapes], 1) for own in vectors]
        return [torch.cat([*vectors, shapes], 1)]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.shapes.weight.device)


def _entries_of(sequences: list[InputSequence]) -> np.ndarray:
    return np.concatenate([segment for sequence in sequences for segment in sequence.segments])
