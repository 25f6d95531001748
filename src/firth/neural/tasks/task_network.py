"""A backbone with a task's head: from examples to items, and from items to results."""

from collections.abc import Iterator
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
from firth.neural.tasks.backbone import Backbone, Units
from firth.neural.tasks.problems.problem import Example, Item, Problem
from firth.neural.word_level.batches import by_length
from firth.runtime.progress import ShareDone


class TaskBatch(NamedTuple):
    items: list[Item]
    tokens: int

    def to(self, device: torch.device) -> "TaskBatch":
        """The backbone makes its tensors where its weights are."""
        return self


class TaskNetwork(nn.Module):
    def __init__(self, problem: Problem, backbone: Backbone, dropout: float = 0.0) -> None:
        super().__init__()
        self.problem, self.backbone, self._dropout = problem, backbone, dropout
        # As in transformers, so that it can be exported.
        self.head = nn.Linear(backbone.width, problem.outputs, bias=not (backbone.is_causal and problem.pools))
        nn.init.normal_(self.head.weight, std=0.002 if backbone.is_causal else 0.02)  # GPT has some huge channels

    def forward(self, items: list[Item]) -> tuple[Tensor, Tensor | float]:
        vectors, own_loss = self.backbone([one for item in items for one in item.passes])
        with torch.autocast(vectors.device.type, enabled=False):
            return self.head(drop(vectors.float(), self._dropout, self.training)), own_loss

    def loss(self, batch: TaskBatch, carried: None) -> tuple[Tensor, None]:
        scores, own_loss = self(batch.items)
        return (self.problem.loss(scores, batch.items) + own_loss) * batch.tokens, None

    def units_of(self, examples: list[Example]) -> list[list[Units]]:
        """Of each example's texts. A text that stands in several is read once."""
        texts = list(dict.fromkeys(_hashable(text) for example in examples for text in example.texts))
        units = dict(zip(texts, self.backbone.read(texts), strict=True))
        return [[units[_hashable(text)] for text in example.texts] for example in examples]

    def items_of(self, examples: list[Example], units: list[list[Units]] | None = None) -> list[list[Item]]:
        pairs = zip(examples, units or self.units_of(examples), strict=True)
        return [self.problem.items(example, texts, self.backbone) for example, texts in pairs]

    @torch.no_grad()
    def results(
        self, examples: list[Example], items: list[list[Item]], hardware: Hardware, report: ShareDone
    ) -> Iterator[Any]:
        self.eval()
        flat, scores = [item for some in items for item in some], dict[int, Float32s]()
        budget = CPU_BATCH if hardware.device.type == "cpu" else GPU_BATCH
        with hardware.autocast():
            groups = by_length(np.array([item.tokens for item in flat], np.int64), budget)
            for done, group in enumerate(groups, 1):
                batch = [flat[i] for i in group]
                parts = self(batch)[0].cpu().split([item.rows for item in batch])
                scores |= {id(item): part.numpy() for item, part in zip(batch, parts, strict=True)}
                report(done / len(groups))
        pairs = zip(examples, items, strict=True)
        return (self.problem.result(example, some, [scores[id(item)] for item in some]) for example, some in pairs)

    def warn_of_cuts(self, count: int) -> None:
        if count:
            limit = f"{option('window')} of {self.backbone.window:,}"
            warn(f"{count:,} example(s) are longer than the {limit}, so their longest text is shortened.")


def count_cuts(items: list[list[Item]]) -> int:
    return sum(any(one.is_cut for item in some for one in item.passes) for some in items)


def _hashable(text: Text) -> Text:
    return text if isinstance(text, str) else tuple(text)
