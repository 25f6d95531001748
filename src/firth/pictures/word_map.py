"""A map of some words and their neighbours."""

from typing import NamedTuple

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, option
from firth.base.options import MapLayout
from firth.base.terminal import shown
from firth.models.encoder import Encoder
from firth.models.lookup_tables import has_table, table_of
from firth.pictures import drawing, map_layouts
from firth.pictures.point_labels import PointLabel, place_labels

MOST_WORDS = 300
LEAST_HEIGHT = 6  # inches
ASPECT_RATIO = 1.3
MARGIN = 0.12  # as a share of each axis


class WordMapImage(NamedTuple):
    content: bytes
    words: int


class _MappedWord(NamedTuple):
    text: str
    color: str
    is_neighbor: bool


def word_map(model: Encoder, words: list[str], *, k: int, layout: MapLayout, format: str) -> WordMapImage:
    """Each word has a colour, which its `k` neighbours share."""
    count = len(words) * (k + 1)
    if count > MOST_WORDS:
        raise InvalidValueError(
            f"A map holds {MOST_WORDS} labels, not {count:,}. Give fewer words, or lower {option('k')}."
        )
    mapped = _with_neighbors(model, list(dict.fromkeys(words)), k)
    texts = [word.text for word in mapped]
    rows = table_of(model)[texts] if has_table(model) else model.embed(texts)
    points = map_layouts.neighbor_plane(rows) if layout == "tsne" else map_layouts.principal_plane(rows)
    return WordMapImage(_drawn(mapped, points, format), words=len(mapped))


def _with_neighbors(model: Encoder, words: list[str], k: int) -> list[_MappedWord]:
    if k == 0:
        return [_MappedWord(word, drawing.color_of(0), is_neighbor=False) for word in words]
    table = table_of(model)
    mapped = {word: _MappedWord(word, drawing.color_of(number), is_neighbor=False) for number, word in enumerate(words)}
    for word in words:
        for neighbor in table.most_similar(word, k):
            mapped.setdefault(neighbor.word, _MappedWord(neighbor.word, mapped[word].color, is_neighbor=True))
    return list(mapped.values())


def _drawn(words: list[_MappedWord], points: Float32s, format: str) -> bytes:
    height = max(LEAST_HEIGHT, len(words) ** 0.5)
    characters = shown("".join(word.text for word in words))
    fonts = drawing.fonts_for(characters, required=format == "png")
    with drawing.new_figure((ASPECT_RATIO * height, height), fonts) as figure:
        axes = figure.subplots()
        dot_areas = [10 if word.is_neighbor else 45 for word in words]
        axes.scatter(points[:, 0], points[:, 1], c=[word.color for word in words], s=dot_areas)
        axes.margins(MARGIN)
        axes.set_axis_off()
        labels = []
        for word, (x, y) in zip(words, points.tolist(), strict=True):
            font_size = 9 if word.is_neighbor else 13
            labels.append(PointLabel(x, y, word.text, {"color": word.color, "size": font_size}))
        place_labels(axes, labels)
        return drawing.rendered(figure, format)
