"""What every figure shares: the style, labels that keep apart, and fonts that have the users' characters."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from firth.base.errors import InvalidValueError, brief
from firth.base.terminal import shown

COLORS = ("#2a6fdb", "#d9480f", "#2b8a3e", "#9c36b5", "#0b7285", "#b8860b", "#c2255c", "#5c677d")
_STYLE: Any = {
    "text.parse_math": False,  # $ is a character like any other
    "svg.fonttype": "none",  # text stays text, in the viewer's fonts
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
_SIDES = [(x * reach, y * reach) for reach in (1, 2.6) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1))]


@contextmanager
def new_figure(size: tuple[float, float], fonts: Sequence[str] = ()) -> Iterator[Figure]:
    style = _STYLE | {"font.family": ["DejaVu Sans", *fonts, "sans-serif"]}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only an SVG can lack one, and its viewer has more
        yield Figure(size, layout="constrained")


def rendered(figure: Figure, format: str) -> bytes:
    metadata = dict.fromkeys(("Date", "Creator", "Format", "Type")) if format == "svg" else None
    figure.savefig(image := io.BytesIO(), format=format, dpi=160, metadata=metadata)
    return image.getvalue()


def label(axes: Axes, points: Sequence[tuple[float, float, str, dict[str, Any]]]) -> None:
    """Each on the side of its point where it covers least. Call it last: the layout is fixed from here on."""
    figure: Any = axes.figure
    figure.draw_without_rendering()
    renderer, frame = figure._get_renderer(), axes.get_window_extent()
    centres: Any = axes.transData.transform([point[:2] for point in points]) if points else []
    taken = [(x - 3, y - 3, x + 3, y + 3) for x, y in centres]
    for (x, y, text, style), centre in zip(points, centres, strict=True):
        note = axes.annotate(shown(text), (x, y), (0, 0), textcoords="offset points", ha="center", va="center", **style)
        note.set_in_layout(False)
        width, height = note.get_window_extent(renderer).size
        shifts = [(right * 6 + width / 2 * _sign(right), up * 5 + height / 2 * _sign(up)) for right, up in _SIDES]
        boxes = [
            (*(centre + shift - (width / 2, height / 2)), *(centre + shift + (width / 2, height / 2)))
            for shift in shifts
        ]
        costs = [
            round(sum(_overlap(box, other) for other in taken) + width * height - _overlap(box, frame.extents))
            for box in boxes
        ]
        best = costs.index(min(costs))
        note.xyann = (shifts[best][0] * 72 / figure.dpi, shifts[best][1] * 72 / figure.dpi)
        taken.append(boxes[best])


def fonts_for(text: str, required: bool) -> list[str]:
    """The installed families that have what the usual font lacks."""
    missing, found = set(map(ord, text)) - _characters(font_manager.findfont("DejaVu Sans")), list[str]()
    for path in sorted(font_manager.findSystemFonts()) if missing else ():
        if missing & (characters := _characters(path)):
            font_manager.fontManager.addfont(path)  # its cached list may be older than the font
            found.append(font_manager.get_font(path).family_name)
            if not (missing := missing - characters):
                break
    if missing and required:
        example = brief("".join(map(chr, sorted(missing)[:5])))
        raise InvalidValueError(
            f"No installed font has {example}. Install one, such as Noto Sans CJK, or write an SVG."
        )
    return found


def _characters(path: str) -> set[int]:
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):  # colour and bitmap fonts
        return set()
    return set(font.get_charmap()) if font.scalable else set()


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)


def _overlap(first: Any, second: Any) -> float:
    across = min(first[2], second[2]) - max(first[0], second[0])
    return max(across, 0) * max(min(first[3], second[3]) - max(first[1], second[1]), 0)
