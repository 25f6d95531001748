"""A comparison as one HTML page, which needs no other file."""

from base64 import b64encode
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter, NullFormatter

from firth.base.terminal import shown
from firth.comparison.results import ComparedModel, Comparison
from firth.pictures import drawing

COSTS = {"seconds": ("training time", "s"), "words_per_second": ("words encoded a second", ""), "bytes": ("size", "B")}
CURVES_ACROSS = 4
LEAST_COST = 0.5  # or one-hot's millisecond would squeeze all other times together


def page(comparison: Comparison) -> str:
    rows = [row for row in comparison.rows if not row.error]
    colors = {row.name: drawing.COLORS[number % len(drawing.COLORS)] for number, row in enumerate(rows)}
    fonts = drawing.fonts_for(shown("".join(colors)), required=False)
    quality = (
        f"<h3>{escape(score.benchmark)}</h3>" + _image(_against_costs(rows, column, colors, fonts), "Scores by cost")
        for column, score in enumerate(comparison._first)
    )
    trained = [row for row in rows if len(row.losses) > 1]
    losses = _image(_curves(trained, colors, fonts), "Loss curves") if trained else "<p>No model here has a curve.</p>"
    template = Template((files("firth.comparison") / "report.html").read_text("utf-8"))
    return template.substitute(table=comparison._repr_html_(), quality="".join(quality), losses=losses)


def _against_costs(rows: list[ComparedModel], column: int, colors: dict[str, str], fonts: list[str]) -> bytes:
    with drawing.new_figure((11, 3.6), fonts) as figure:
        panels, labels = figure.subplots(1, len(COSTS), sharey=True), []
        panels[0].set_ylabel(rows[0].scores[column].metric)
        for axes, (field, (title, unit)) in zip(panels, COSTS.items(), strict=True):
            points: list[Any] = []
            for row in rows:
                if (cost := getattr(row, field)) and (score := row.scores[column]).score is not None:
                    cost = max(cost, LEAST_COST)
                    axes.plot([cost, cost], [score.low, score.high], color=colors[row.name], alpha=0.45)
                    axes.plot(cost, score.score, "o", color=colors[row.name], markersize=5)
                    points.append((cost, score.score, _short(row.name), {"color": colors[row.name]}))
            costs = [point[0] for point in points] or [1]
            axes.set(xlabel=title, xscale="log", xlim=(min(costs) / 4, max(costs) * 4))
            axes.xaxis.set(major_formatter=EngFormatter(unit), minor_formatter=NullFormatter())
            axes.grid(alpha=0.2)
            labels.append(points)
        for axes, points in zip(panels, labels, strict=True):
            drawing.label(axes, points)
        return drawing.rendered(figure, "svg")


def _curves(rows: list[ComparedModel], colors: dict[str, str], fonts: list[str]) -> bytes:
    """A panel for each, because different objectives have different scales."""
    lines = -(-len(rows) // CURVES_ACROSS)
    with drawing.new_figure((11, 2.3 * lines), fonts) as figure:
        for number, row in enumerate(rows, 1):
            axes = figure.add_subplot(lines, CURVES_ACROSS, number)
            axes.plot(np.arange(1, len(row.losses) + 1), row.losses, ".-", color=colors[row.name])
            axes.set(title=shown(_short(row.name)), xlabel="epoch or validation")
            axes.locator_params("x", integer=True)
            axes.grid(alpha=0.2)
        return drawing.rendered(figure, "svg")


def _short(name: str) -> str:
    return name if len(name) <= 28 else f"…{name[-27:]}"


def _image(svg: bytes, description: str) -> str:
    return (
        f'<div class="wide"><img alt="{description}" src="data:image/svg+xml;base64,{b64encode(svg).decode()}"></div>'
    )
