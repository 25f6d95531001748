"""A comparison as one HTML page, which needs no other file."""

import math
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter

from firth.base.terminal import shown
from firth.comparison.rows import ComparedModel
from firth.comparison.tables import html_table
from firth.pictures import drawing
from firth.pictures.point_labels import PointLabel, place_labels

WIDTH = 11  # inches, as are the heights
COSTS_HEIGHT = 3.6
CURVE_HEIGHT = 2.3
CURVES_ACROSS = 4
LEAST_COST = 0.5  # or one-hot's millisecond would squeeze all other times together
COST_MARGIN = 4  # a factor, since the axis is logarithmic
LONGEST_NAME = 28


class _CostAxis(NamedTuple):
    field: str  # of a `ComparedModel`
    title: str
    unit: str


_COST_AXES = (
    _CostAxis("seconds", "training time", "s"),
    _CostAxis("words_per_second", "words encoded a second", ""),
    _CostAxis("bytes", "size", "B"),
)


def html_page(all_rows: Sequence[ComparedModel]) -> str:
    rows = [row for row in all_rows if not row.error]
    colors = {row.name: drawing.color_of(number) for number, row in enumerate(rows)}
    fonts = drawing.fonts_for(shown("".join(row.name for row in rows)), required=False)

    quality = ""
    for column, score in enumerate(rows[0].scores if rows else ()):
        quality += f"<h3>{escape(score.benchmark)}</h3>"
        quality += _image(_scores_against_costs(rows, column, colors, fonts), "Scores by cost")

    with_curves = [row for row in rows if len(row.losses) > 1]
    losses = "<p>No model here has a curve.</p>"
    if with_curves:
        losses = _image(_loss_curves(with_curves, colors, fonts), "Loss curves")

    template = Template((files("firth.comparison") / "report.html").read_text("utf-8"))
    return template.substitute(table=html_table(all_rows), quality=quality, losses=losses)


def _scores_against_costs(rows: list[ComparedModel], column: int, colors: dict[str, str], fonts: list[str]) -> bytes:
    with drawing.new_figure((WIDTH, COSTS_HEIGHT), fonts) as figure:
        panels = figure.subplots(1, len(_COST_AXES), sharey=True)
        panels[0].set_ylabel(rows[0].scores[column].metric)
        labels = [_plot_cost(axes, cost, rows, column, colors) for axes, cost in zip(panels, _COST_AXES, strict=True)]
        for axes, labels_of_panel in zip(panels, labels, strict=True):
            place_labels(axes, labels_of_panel)
        return drawing.rendered(figure, "svg")


def _plot_cost(
    axes: Axes, axis: _CostAxis, rows: list[ComparedModel], column: int, colors: dict[str, str]
) -> list[PointLabel]:
    """Gives the labels, which can be placed only when all panels are drawn."""
    labels = []
    for row in rows:
        cost = getattr(row, axis.field)
        score = row.scores[column]
        if not cost or score.score is None:
            continue
        cost = max(cost, LEAST_COST)
        color = colors[row.name]
        axes.plot([cost, cost], np.array([score.low, score.high]), color=color, alpha=0.45)
        axes.plot(cost, score.score, "o", color=color, markersize=5)
        labels.append(PointLabel(cost, score.score, _shortened(row.name), {"color": color}))
    costs = [label.x for label in labels] or [1]
    axes.set(xlabel=axis.title, xscale="log", xlim=(min(costs) / COST_MARGIN, max(costs) * COST_MARGIN))
    axes.xaxis.set(major_formatter=EngFormatter(axis.unit), minor_formatter=NullFormatter())
    axes.grid(alpha=0.2)
    return labels


def _loss_curves(rows: list[ComparedModel], colors: dict[str, str], fonts: list[str]) -> bytes:
    """A panel for each, because different objectives have different scales."""
    lines = math.ceil(len(rows) / CURVES_ACROSS)
    with drawing.new_figure((WIDTH, CURVE_HEIGHT * lines), fonts) as figure:
        for number, row in enumerate(rows, start=1):
            axes = figure.add_subplot(lines, CURVES_ACROSS, number)
            axes.plot(np.arange(1, len(row.losses) + 1), row.losses, ".-", color=colors[row.name])
            axes.set(title=shown(_shortened(row.name)), xlabel="epoch or validation")
            axes.locator_params("x", integer=True)
            axes.grid(alpha=0.2)
        return drawing.rendered(figure, "svg")


def _shortened(name: str) -> str:
    """The end of a path says most."""
    if len(name) <= LONGEST_NAME:
        return name
    return "…" + name[1 - LONGEST_NAME :]


def _image(svg: bytes, description: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<div class="wide"><img alt="{description}" src="{source}"></div>'
