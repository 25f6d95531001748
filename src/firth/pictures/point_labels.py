"""Labels beside points, placed so that they keep apart. Lengths are in pixels."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from firth.base.terminal import shown

POINT_SIZE = 6
GAP_ACROSS = 6
GAP_UP = 5
DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1))  # right and up; the preferred first
REACHES = (1, 2.6)  # gaps between a point and its label
POINTS_PER_INCH = 72


class PointLabel(NamedTuple):
    x: float
    y: float
    text: str
    style: dict[str, Any]


class _Rectangle(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @staticmethod
    def around(x: float, y: float, width: float, height: float) -> "_Rectangle":
        return _Rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    def overlap(self, other: "_Rectangle") -> float:
        across = min(self.right, other.right) - max(self.left, other.left)
        up = min(self.top, other.top) - max(self.bottom, other.bottom)
        return max(across, 0) * max(up, 0)


def place_labels(axes: Axes, labels: Sequence[PointLabel]) -> None:
    """Each on the side of its point where it covers least. Call it last: the layout is fixed from here on."""
    figure: Any = axes.figure
    figure.draw_without_rendering()
    if not labels:
        return
    renderer = figure._get_renderer()  # else each label would make one of its own
    frame = _Rectangle(*axes.get_window_extent().extents)
    points: Any = axes.transData.transform([(label.x, label.y) for label in labels])
    taken = [_Rectangle.around(x, y, POINT_SIZE, POINT_SIZE) for x, y in points]
    for label, (x, y) in zip(labels, points, strict=True):
        note = axes.annotate(
            shown(label.text),
            xy=(label.x, label.y),
            xytext=(0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            **label.style,
        )
        note.set_in_layout(False)
        width, height = note.get_window_extent(renderer).size
        shifts = list(_shifts(width, height))
        places = [_Rectangle.around(x + right, y + up, width, height) for right, up in shifts]
        best = int(np.argmin([_spoilt_area(place, width * height, taken, frame) for place in places]))
        right, up = shifts[best]
        note.xyann = (right * POINTS_PER_INCH / figure.dpi, up * POINTS_PER_INCH / figure.dpi)
        taken.append(places[best])


def _shifts(width: float, height: float) -> Iterator[tuple[float, float]]:
    """From a point to each place where the middle of its label may stand."""
    for reach in REACHES:
        for right, up in DIRECTIONS:
            yield right * (reach * GAP_ACROSS + width / 2), up * (reach * GAP_UP + height / 2)


def _spoilt_area(place: _Rectangle, area: float, taken: list[_Rectangle], frame: _Rectangle) -> int:
    """What a label would cover, and what of it would lie outside the frame. It is rounded, so that clear places tie."""
    covered = sum(place.overlap(other) for other in taken)
    return round(covered + area - place.overlap(frame))
