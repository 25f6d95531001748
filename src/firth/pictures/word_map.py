"""A map of some words and their neighbours."""

from firth.base.errors import InvalidValueError, option
from firth.base.options import MapLayout
from firth.base.terminal import shown
from firth.models.encoder import Encoder
from firth.models.lookup_tables import has_table, table_of
from firth.pictures import drawing, map_layouts

MOST_WORDS = 300


def word_map(model: Encoder, words: list[str], k: int, layout: MapLayout, format: str) -> tuple[bytes, int]:
    """The image and its number of words. Each word has a colour, which its `k` neighbours share."""
    if (count := len(words) * (k + 1)) > MOST_WORDS:
        raise InvalidValueError(
            f"A map holds {MOST_WORDS} labels, not {count:,}. Give fewer words, or lower {option('k')}."
        )
    groups = {word: number for number, word in enumerate(dict.fromkeys(words))}
    vectors = table_of(model) if k or has_table(model) else None
    for word, number in list(groups.items()):
        for near in vectors.most_similar(word, k) if vectors and k else ():
            groups.setdefault(near.word, number)
    rows = vectors[list(groups)] if vectors else model.embed(list(groups))
    points = (map_layouts.neighbor_plane if layout == "tsne" else map_layouts.principal_plane)(rows)
    colors = [drawing.COLORS[number % len(drawing.COLORS) * bool(k)] for number in groups.values()]
    side = max(6, len(groups) ** 0.5)
    with drawing.new_figure((1.3 * side, side), drawing.fonts_for(shown("".join(groups)), format == "png")) as figure:
        axes = figure.subplots()
        axes.scatter(points[:, 0], points[:, 1], c=colors, s=[45 if word in words else 10 for word in groups])
        axes.margins(0.12)
        axes.set_axis_off()
        styles = (
            {"color": color, "size": 13 if word in words else 9} for word, color in zip(groups, colors, strict=True)
        )
        drawing.label(axes, list(zip(*points.T.tolist(), groups, styles, strict=True)))
        return drawing.rendered(figure, format), len(groups)
