"""The rows of a comparison as a table: for a terminal, in HTML, or as CSV."""

from collections.abc import Sequence
from dataclasses import asdict
from html import escape
from typing import Any

from firth.base.terminal import shown, stacked_table_lines
from firth.comparison.rows import ComparedModel, ComparedScore
from firth.formats.predictions import csv_lines
from firth.runtime.machine import in_units

MARKS = {"best": "*", "tied": "=", "worse": "", None: ""}
LEGEND = "Score [95% interval] coverage.  * the best;  = not really different from it (paired bootstrap)."


def text_table(rows: Sequence[ComparedModel]) -> str:
    body = []
    failures = []
    for row in rows:
        if row.error:
            failures.append(shown(f"{row.name} failed: {row.error}"))
        else:
            scores = [f"{_marked_score(score)} {_interval_and_coverage(score)}" for score in row.scores]
            body.append([row.name, *scores, *_costs(row)])
    return "\n".join([*stacked_table_lines(body, _header(rows)), LEGEND, *failures])


def html_table(rows: Sequence[ComparedModel]) -> str:
    header = _header(rows)
    caption = f'<caption style="caption-side:bottom;text-align:left">{escape(LEGEND)}</caption>'
    head = "".join(f'<th scope="col">{escape(name)}</th>' for name in header)
    body = "".join(_html_row(row, cell_count=len(header) - 1) for row in rows)
    content = f"{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
    return f'<table class="tex2jax_ignore mathjax_ignore">{content}</table>'  # or a notebook takes $ for a formula


def csv_table(rows: Sequence[ComparedModel]) -> str:
    return "".join(csv_lines([_flat_record(row) for row in rows]))


def _header(rows: Sequence[ComparedModel]) -> list[str]:
    scores = next((row.scores for row in rows if row.scores), ())  # a row that failed has none
    benchmarks = [f"{score.benchmark} ({score.metric})" for score in scores]
    return ["", *benchmarks, "training", "words/s", "on disk"]


def _html_row(row: ComparedModel, cell_count: int) -> str:
    if row.error:
        cells = f'<td colspan="{cell_count}" style="text-align:left">{escape(row.error)}</td>'
    else:
        contents = [*map(_html_score, row.scores), *map(escape, _costs(row))]
        cells = "".join(f"<td>{content}</td>" for content in contents)
    return f'<tr><th scope="row">{escape(row.name)}</th>{cells}</tr>'


def _html_score(score: ComparedScore) -> str:
    main = _marked_score(score)
    if MARKS[score.standing]:
        main = f"<b>{main}</b>"
    return f"{main}<br><small>{_interval_and_coverage(score)}</small>"


def _marked_score(score: ComparedScore) -> str:
    return "-" if score.score is None else f"{MARKS[score.standing]}{score.score:.3f}"


def _interval_and_coverage(score: ComparedScore) -> str:
    coverage = f"{100 * score.covered // score.total:3}%"
    return coverage if score.score is None else f"[{score.low:.3f}, {score.high:.3f}] {coverage}"


def _costs(row: ComparedModel) -> list[str]:
    seconds = "-" if row.seconds is None else f"{row.seconds:,.1f} s"
    speed = "-" if row.words_per_second is None else f"{_to_two_digits(row.words_per_second):,.0f}"
    size = "-" if row.bytes is None else in_units(row.bytes)
    return [seconds, speed, size]


def _to_two_digits(number: float) -> float:
    return float(f"{number:.2g}")


def _flat_record(row: ComparedModel) -> dict[str, Any]:
    """Each field of each score gets a column, such as `simlex/low`, or of several, `scifact/mrr@10/low`."""
    record = {name: value for name, value in vars(row).items() if name not in ("scores", "losses")}
    names = [score.benchmark for score in row.scores]
    for score in row.scores:
        fields = asdict(score)
        benchmark = fields.pop("benchmark")
        if names.count(benchmark) > 1:
            benchmark += f"/{score.metric}"
        record |= {f"{benchmark}/{name}": value for name, value in fields.items()}
    return record
