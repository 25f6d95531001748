"""What a task needs of a model: how it splits and joins texts, and which position sums one up."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from firth.base.arrays import Int64s
from firth.data.pieces.template import Frame
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoder
from firth.neural.tasks.units import Segment, Units


class InputSequence(NamedTuple):
    """One or two segments, which the network reads within a frame of special units."""

    segments: tuple[Segment, ...]
    length: int  # with the frame
    rows: Int64s  # the positions that the head scores
    is_cut: bool = False


class Backbone(nn.Module, ABC):
    """All of a task's network below its head."""

    is_causal = False
    pads = False  # if so, a batch is quicker when its sequences have like lengths
    window: int  # the longest sequence
    width: int  # of the vectors that the head reads

    @property
    @abstractmethod
    def encoders(self) -> list[Encoder]: ...

    @abstractmethod
    def read(self, texts: list[Text]) -> list[Units]: ...

    @abstractmethod
    def forward(self, sequences: list[InputSequence]) -> tuple[Tensor, Tensor | float]:
        """The vectors at the rows of all sequences, and any loss of the model's own."""

    def prepare(self, sequences: list[InputSequence]) -> None:
        """A backbone may look at the training data before the first step."""

    def depths(self) -> dict[Tensor, int]:
        """How many layers each pretrained weight lies below the top one."""
        return {}

    def encoder_info(self) -> list[dict[str, Any]]:
        """What a task model's `info` says of each encoder."""
        described = [model.info() for model in self.encoders]
        return [{"method": info["method"] or "imported", "dim": info["dim"]} for info in described]

    def frame(self, segments: int) -> Frame:
        return Frame.of_one([], []) if segments == 1 else Frame.of_two([], [], [])

    def room(self, segments: int) -> int:
        """How many units of text fit into a sequence of so many segments."""
        return self.window - self.frame(segments).size

    def joined(self, *segments: Segment, summary: bool = True, units: Int64s | None = None) -> InputSequence:
        """The head scores the position that sums the sequence up, and then the given `units` of the last segment.

        If the segments do not fit, the longer one is shortened.
        """
        frame = self.frame(len(segments))
        room = self.room(len(segments))
        is_cut = sum(map(len, segments)) > room
        if is_cut:
            segments = self._shortened(segments, room)
        length = frame.size + sum(map(len, segments))

        rows = np.array([self._summary_row(segments, length)] if summary else [], np.int64)
        if units is not None:
            last_segment_start = length - len(frame.after) - len(segments[-1])
            rows = np.concatenate([rows, last_segment_start + units])
        return InputSequence(segments, length, rows, is_cut)

    def _shortened(self, segments: tuple[Segment, ...], room: int) -> tuple[Segment, ...]:
        lengths = kept_lengths([len(segment) for segment in segments], room)
        return tuple(segment[:length] for segment, length in zip(segments, lengths, strict=True))

    def _summary_row(self, segments: tuple[Segment, ...], length: int) -> int:
        return length - 1 if self.is_causal else 0


def kept_lengths(lengths: list[int], room: int) -> list[int]:
    """The shorter of two segments keeps up to half of the room. Of two equal ones, the first counts as the longer."""
    if len(lengths) == 1:
        return [room]
    first, second = lengths
    shorter = min(first, second, room // 2)
    longer = room - shorter
    return [longer, shorter] if first >= second else [shorter, longer]
