"""What a task needs of a model: how it splits and joins texts, and which position sums one up."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from firth.arrays import Int64s
from firth.language_model import Model
from firth.text.vocabulary import Text

Segment = NDArray[Any]
"""An entry for each unit: the id of a piece, or the features of a word."""


class Units(NamedTuple):
    """A text as a backbone reads it. Even an empty one has a unit."""

    values: Segment
    offsets: Int64s  # a row for each unit

    def overlapping(self, spans: list[tuple[int, int]]) -> tuple[Int64s, Int64s]:
        """The first and the last unit of each span; or a neighbour, if the span has none."""
        starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
        firsts = self.offsets[:, 1].searchsorted(starts, "right").clip(max=len(self.values) - 1)
        return firsts, np.maximum(self.offsets[:, 0].searchsorted(ends) - 1, firsts)


class Pass(NamedTuple):
    """One sequence through the network."""

    segments: tuple[Segment, ...]
    length: int
    rows: Int64s  # the positions that the head scores
    is_cut: bool = False


class Backbone(nn.Module, ABC):
    """A sequence is `before` special units, the segments with `between` of them, and `after` more."""

    before = between = after = 0
    is_causal = pads = gains_from_thinning = False
    window: int
    width: int

    @property
    @abstractmethod
    def encoders(self) -> list[Model]: ...

    @abstractmethod
    def read(self, texts: list[Text]) -> list[Units]: ...

    def prepare(self, passes: list[Pass]) -> None:
        """Look at the training data before the first step."""

    def depths(self) -> dict[Tensor, int]:
        """How many layers a pretrained weight lies below the top one."""
        return {}

    @abstractmethod
    def forward(self, passes: list[Pass]) -> tuple[Tensor, Tensor | float]:
        """The vectors of all passes' rows, and any loss of the model's own."""

    def room(self, segments: int) -> int:
        return self.window - self.before - self.between * (segments - 1) - self.after

    def joined(self, *segments: Segment, summary: bool = True, units: Int64s | None = None) -> Pass:
        """Its rows are the position that sums it up, and then the given `units` of the last segment.

        If they do not fit, the longer segment is shortened.
        """
        room, sizes = self.room(len(segments)), list(map(len, segments))
        if is_cut := sum(sizes) > room:
            shorter = min(*sizes, room // 2) * (len(sizes) > 1)
            longer = int(np.argmax(sizes))
            segments = tuple(part[: room - shorter if i == longer else shorter] for i, part in enumerate(segments))
        length = self.window - room + min(sum(sizes), room)
        rows = [np.array([length - 1 if self.is_causal else 0] * summary, np.int64)]
        rows += [] if units is None else [length - self.after - len(segments[-1]) + units]
        return Pass(segments, length, np.concatenate(rows), is_cut)
