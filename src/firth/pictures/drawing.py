"""What every figure shares: the style, the colours, and fonts that have the user's characters."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from firth.base.errors import InvalidValueError, brief

COLORS = ("#2a6fdb", "#d9480f", "#2b8a3e", "#9c36b5", "#0b7285", "#b8860b", "#c2255c", "#5c677d")
USUAL_FONT = "DejaVu Sans"
DOTS_PER_INCH = 160

_STYLE: Any = {
    "text.parse_math": False,  # $ is a character like any other
    "svg.fonttype": "none",  # text stays text, in the viewer's fonts
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
_NO_SVG_METADATA = {"Date": None, "Creator": None, "Format": None, "Type": None}


def color_of(number: int) -> str:
    return COLORS[number % len(COLORS)]


@contextmanager
def new_figure(inches: tuple[float, float], fonts: Sequence[str] = ()) -> Iterator[Figure]:
    style = _STYLE | {"font.family": [USUAL_FONT, *fonts, "sans-serif"]}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only an SVG can lack one, and its viewer has more
        yield Figure(inches, layout="constrained")


def rendered(figure: Figure, format: str) -> bytes:
    image = io.BytesIO()
    metadata = dict(_NO_SVG_METADATA) if format == "svg" else None
    figure.savefig(image, format=format, dpi=DOTS_PER_INCH, metadata=metadata)
    return image.getvalue()


def fonts_for(text: str, required: bool) -> list[str]:
    """The installed families that have what the usual font lacks."""
    missing = set(map(ord, text)) - _code_points_of(font_manager.findfont(USUAL_FONT))
    if not missing:
        return []
    families = []
    for path in sorted(font_manager.findSystemFonts()):
        found = missing & _code_points_of(path)
        if found:
            font_manager.fontManager.addfont(path)  # its cached list may be older than the font
            families.append(font_manager.get_font(path).family_name)
            missing -= found
        if not missing:
            break
    if missing and required:
        example = brief("".join(map(chr, sorted(missing)[:5])))
        raise InvalidValueError(
            f"No installed font has {example}. Install one, such as Noto Sans CJK, or write an SVG."
        )
    return families


def _code_points_of(font_path: str) -> set[int]:
    try:
        font = font_manager.get_font(font_path)
    except (OSError, RuntimeError):  # colour and bitmap fonts
        return set()
    return set(font.get_charmap()) if font.scalable else set()
