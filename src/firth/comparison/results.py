"""What `firth.compare` gives, and its forms as a table and as files."""

import json
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import Any, Literal

from firth.base.errors import InvalidValueError, require_extra
from firth.base.files import PathLike, as_path, content_suffix
from firth.base.terminal import shown, stacked_table_lines
from firth.formats.predictions import csv_lines
from firth.formats.saving.outputs import writing
from firth.runtime.machine import in_units

MARKS = {"best": "*", "tied": "=", "worse": "", None: ""}
LEGEND = "Score [95% interval] coverage.  * the best;  = not really different from it (paired bootstrap)."


@dataclass(frozen=True)
class ComparedScore:
    benchmark: str
    metric: str
    score: float | None
    """A fraction, over all items, covered or not. None if no item is covered."""
    low: float | None
    """With `high`, the bootstrap's 95% interval."""
    high: float | None
    covered: int
    total: int
    standing: Literal["best", "tied", "worse"] | None
    """`worse` only if the difference from the best is real."""
    p_value: float | None


@dataclass(frozen=True)
class ComparedModel:
    name: str
    method: str | None = None
    scores: tuple[ComparedScore, ...] = ()
    seconds: float | None = None
    """Of training. For a saved model, as its history has them."""
    words_per_second: float | None = None
    bytes: int | None = None
    """On disk, without what only further training needs."""
    losses: tuple[float, ...] = ()
    path: str | None = None
    """Of the trained model, with `keep`."""
    error: str | None = None
    """Why this row is empty."""


@dataclass(frozen=True, repr=False)
class Comparison:
    rows: tuple[ComparedModel, ...]

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a `.json`, a `.csv`, or a self-contained `.html` report."""
        suffix = report_suffix(target := as_path(path))
        if suffix == ".json":
            text = json.dumps(self.records(), ensure_ascii=False, indent=1) + "\n"
        elif suffix == ".csv":
            text = "".join(csv_lines(list(map(self._flat, self.rows))))
        else:
            from firth.comparison.report import page

            text = page(self)
        with writing(target, overwrite) as file:
            file.write(text.encode(errors="backslashreplace"))

    def __repr__(self) -> str:
        body = [[row.name, *map(_plain, row.scores), *_costs(row)] for row in self.rows if not row.error]
        failures = (shown(f"{row.name} failed: {row.error}") for row in self.rows if row.error)
        return "\n".join([*stacked_table_lines(body, self._header), LEGEND, *failures])

    def _repr_html_(self) -> str:
        head = "".join(f'<th scope="col">{escape(name)}</th>' for name in self._header)
        lines = []
        for row in self.rows:
            cells = [*map(_marked, row.scores), *map(escape, _costs(row))]
            body = "".join(f"<td>{cell}</td>" for cell in cells)
            failure = f'<td colspan="{len(self._header) - 1}" style="text-align:left">{escape(row.error or "")}</td>'
            lines.append(f'<tr><th scope="row">{escape(row.name)}</th>{failure if row.error else body}</tr>')
        caption = f'<caption style="caption-side:bottom;text-align:left">{escape(LEGEND)}</caption>'
        parts = f"{caption}<thead><tr>{head}</tr></thead><tbody>{''.join(lines)}</tbody>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{parts}</table>'

    @property
    def _first(self) -> tuple[ComparedScore, ...]:
        return next((row.scores for row in self.rows if row.scores), ())

    @property
    def _header(self) -> list[str]:
        return ["", *(f"{s.benchmark} ({s.metric})" for s in self._first), "training", "words/s", "on disk"]

    def records(self) -> list[dict[str, Any]]:
        return list(map(asdict, self.rows))

    def _flat(self, row: ComparedModel) -> dict[str, Any]:
        scores = {s.benchmark: {k: v for k, v in asdict(s).items() if k != "benchmark"} for s in row.scores}
        named = {f"{name}/{key}": value for name, parts in scores.items() for key, value in parts.items()}
        return {key: value for key, value in vars(row).items() if key not in ("scores", "losses")} | named


def report_suffix(path: Path) -> str:
    """Refuses a kind of report that cannot be written."""
    if (suffix := content_suffix(path)) not in (".html", ".htm", ".csv", ".json"):
        raise InvalidValueError(f"{path} must end in .html, .csv or .json, which says what to write.")
    if suffix.startswith(".htm"):
        require_extra("web", "matplotlib", "An HTML report")
    return suffix


def _parts(score: ComparedScore) -> tuple[str, str]:
    """The score with its mark, and its interval and coverage."""
    coverage = f"{100 * score.covered // score.total:3}%"
    if score.score is None:
        return "-", coverage
    return f"{MARKS[score.standing]}{score.score:.3f}", f"[{score.low:.3f}, {score.high:.3f}] {coverage}"


def _plain(score: ComparedScore) -> str:
    return " ".join(_parts(score))


def _marked(score: ComparedScore) -> str:
    main, rest = _parts(score)
    return f"{f'<b>{main}</b>' if MARKS[score.standing] else main}<br><small>{rest}</small>"


def _costs(row: ComparedModel) -> list[str]:
    seconds = "-" if row.seconds is None else f"{row.seconds:,.1f} s"
    speed = "-" if row.words_per_second is None else f"{float(f'{row.words_per_second:.2g}'):,.0f}"
    return [seconds, speed, "-" if row.bytes is None else in_units(row.bytes)]
