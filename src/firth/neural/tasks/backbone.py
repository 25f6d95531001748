"""What a task needs of a model: how it splits and joins texts, and which position sums one up."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from firth.base.arrays import Int64s
from firth.data.pieces.template import Frame
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoder

Segment = NDArray[Any]
"""An entry for each unit: the id of a piece, or the features of a word."""


class Units(NamedTuple):
    """A text as a backbone reads it. Even an empty one has a unit, if the head scores units."""

    values: Segment
    offsets: Int64s  # a row for each unit
    has_known_word: bool

    def overlapping(self, spans: list[tuple[int, int]]) -> tuple[Int64s, Int64s]:
        return overlapping(self.offsets, spans)


class Pass(NamedTuple):
    """One sequence through the network."""

    segments: tuple[Segment, ...]
    length: int
    rows: Int64s  # the positions that the head scores
    is_cut: bool = False


class Backbone(nn.Module, ABC):
    """A sequence is one or two segments, within a frame of special units."""

    is_causal = pads = False
    window: int
    width: int

    @property
    @abstractmethod
    def encoders(self) -> list[Encoder]: ...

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

    def frame(self, segments: int) -> Frame:
        return Frame.of_one([], []) if segments == 1 else Frame.of_two([], [], [])

    def room(self, segments: int) -> int:
        return self.window - self.frame(segments).size

    def joined(self, *segments: Segment, summary: bool = True, units: Int64s | None = None) -> Pass:
        """Its rows are the position that sums it up, and then the given `units` of the last segment.

        If they do not fit, the longer segment is shortened.
        """
        frame, room = self.frame(len(segments)), self.room(len(segments))
        is_cut = sum(map(len, segments)) > room
        if is_cut:
            segments = self._shortened(segments, room)
        length = frame.size + sum(map(len, segments))
        rows = [np.array([self._summary_row(segments, length)] if summary else [], np.int64)]
        if units is not None:
            rows.append(length - len(frame.after) - len(segments[-1]) + units)
        return Pass(segments, length, np.concatenate(rows), is_cut)

    def _shortened(self, segments: tuple[Segment, ...], room: int) -> tuple[Segment, ...]:
        sizes = shares(list(map(len, segments)), room)
        return tuple(part[:size] for part, size in zip(segments, sizes, strict=True))

    def _summary_row(self, segments: tuple[Segment, ...], length: int) -> int:
        return length - 1 if self.is_causal else 0


def overlapping(offsets: Int64s, spans: list[tuple[int, int]]) -> tuple[Int64s, Int64s]:
    """The first and the last unit of each span; or a neighbour, if the span has none."""
    starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
    firsts = offsets[:, 1].searchsorted(starts, "right").clip(max=len(offsets) - 1)
    return firsts, np.maximum(offsets[:, 0].searchsorted(ends) - 1, firsts)


def has_word(text: str) -> bool:
    return any(map(str.isalnum, text))


def knows_word(text: str, known: Iterable[str]) -> bool:
    """`known` are the parts of the text that the model knows. Punctuation counts only in a text without words."""
    return any(map(has_word if has_word(text) else str.strip, known))


def shares(sizes: list[int], room: int) -> list[int]:
    """How much of each segment is kept. Of two equal ones, the first counts as the longer."""
    shorter = min(*sizes, room // 2) if len(sizes) > 1 else 0
    longer = sizes.index(max(sizes))
    return [room - shorter if number == longer else shorter for number in range(len(sizes))]
