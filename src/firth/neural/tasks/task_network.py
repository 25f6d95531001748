"""A backbone with a task's head: from examples to items, and from items to results."""

from collections.abc import Iterator
from copy import copy
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from firth.base.arrays import Float32s
from firth.base.errors import option, warn
from firth.data.text.vocabulary import Text
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.torch_engine import CPU_BATCH, GPU_BATCH
from firth.neural.layers.dropout import drop
from firth.neural.layers.padding import by_length
from firth.neural.tasks.backbone import Backbone
from firth.neural.tasks.problems.problem import Example, Item, Problem, sequences_of
from firth.neural.tasks.units import Units
from firth.runtime.gpu_memory import full_gpu_explained
from firth.runtime.progress import ShareDone

HEAD_DEVIATION = 0.02  # of the head's first weights
CAUSAL_HEAD_DEVIATION = 0.002  # GPT has some huge channels


class TaskBatch(NamedTuple):
    items: list[Item]
    tokens: int

    def to(self, device: torch.device) -> "TaskBatch":
        """Nothing moves, since the backbone makes its tensors where its weights are."""
        return self


class TaskNetwork(nn.Module):
    def __init__(self, problem: Problem, backbone: Backbone, dropout: float = 0.0) -> None:
        super().__init__()
        self.problem = problem
        self.backbone = backbone
        self._dropout = dropout
        has_bias = not (backbone.is_causal and problem.pools)  # as in transformers, so that it can be exported
        self.head = nn.Linear(backbone.width, problem.outputs, bias=has_bias)
        nn.init.normal_(self.head.weight, std=CAUSAL_HEAD_DEVIATION if backbone.is_causal else HEAD_DEVIATION)

    def forward(self, items: list[Item]) -> tuple[Tensor, Tensor | float]:
        """The head's scores for the rows of all items, in float32, and any loss of the backbone's own."""
        vectors, backbone_loss = self.backbone(sequences_of(items))
        with torch.autocast(vectors.device.type, enabled=False):
            scores = self.head(drop(vectors.float(), self._dropout, self.training))
        return scores, backbone_loss

    def loss(self, batch: TaskBatch, carried: None) -> tuple[Tensor, None]:
        """The trainer takes a sum over tokens, and divides it again."""
        scores, backbone_loss = self(batch.items)
        mean_loss = self.problem.loss(scores, batch.items) + backbone_loss
        return mean_loss * batch.tokens, None

    def with_problem(self, problem: Problem) -> "TaskNetwork":
        """The same weights under other facts."""
        network = copy(self)
        network.problem = problem
        return network

    def units_of(self, examples: list[Example]) -> list[list[Units]]:
        """The units of each example's texts. A text that stands in several examples is read once."""
        texts = list(dict.fromkeys(_hashable(text) for example in examples for text in example.texts))
        units = dict(zip(texts, self.backbone.read(texts), strict=True))
        return [[units[_hashable(text)] for text in example.texts] for example in examples]

    def items_of(self, examples: list[Example], units: list[list[Units]] | None = None) -> list[list[Item]]:
        """The items of each example."""
        if units is None:
            units = self.units_of(examples)
        return [self.problem.items(example, own, self.backbone) for example, own in zip(examples, units, strict=True)]

    def results(
        self, examples: list[Example], items: list[list[Item]], hardware: Hardware, report: ShareDone
    ) -> Iterator[Any]:
        scores = iter(self._scores(list(chain.from_iterable(items)), hardware, report))
        for example, own_items in zip(examples, items, strict=True):
            own_scores = list(islice(scores, len(own_items)))
            yield self.problem.result(example, own_items, own_scores)

    def warn_of_cuts(self, count: int) -> None:
        if count:
            limit = f"{option('window')} of {self.backbone.window:,}"
            warn(f"{count:,} example(s) are longer than the {limit}, so their longest text is shortened.")

    @full_gpu_explained()
    @torch.no_grad()
    def _scores(self, items: list[Item], hardware: Hardware, report: ShareDone) -> list[Float32s]:
        """Each item's scores, in order. Items of like length share a batch."""
        self.eval()
        budget = CPU_BATCH if hardware.device.type == "cpu" else GPU_BATCH
        groups = by_length(np.array([item.tokens for item in items], np.int64), budget)
        scores = {}
        with hardware.autocast():
            for done, group in enumerate(groups, 1):
                batch = [items[number] for number in group]
                batch_scores, _ = self(batch)
                by_item = batch_scores.cpu().split([item.rows for item in batch])
                for number, own in zip(group, by_item, strict=True):
                    scores[int(number)] = own.numpy()
                report(done / len(groups))
        return [scores[number] for number in range(len(items))]


def count_cuts(items: list[list[Item]]) -> int:
    """How many examples were shortened."""
    return len([own for own in items if any(sequence.is_cut for sequence in sequences_of(own))])


def _hashable(text: Text) -> Text:
    return text if isinstance(text, str) else tuple(text)
