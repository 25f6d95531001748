"""From what was measured to the table: intervals, and each model's standing against the best."""

from typing import NamedTuple

from firth.comparison import bootstrap
from firth.comparison.journal import JournalEntry
from firth.comparison.rows import ComparedModel, ComparedScore, Standing
from firth.comparison.trials import Trial, TrialResult


class MeasuredRow(NamedTuple):
    name: str
    entry: JournalEntry | None = None
    error: str | None = None  # why there is no entry


def ranked_rows(measured: list[MeasuredRow], trials: list[Trial]) -> tuple[ComparedModel, ...]:
    entries = {number: row.entry for number, row in enumerate(measured) if row.entry is not None}
    columns = [_ranked_column(trial, entries) for trial in trials]
    rows = []
    for number, (name, entry, error) in enumerate(measured):
        if entry is None:
            rows.append(ComparedModel(name, error=error))
            continue
        row = ComparedModel(
            name,
            method=entry.method,
            scores=tuple(column[number] for column in columns),
            seconds=entry.costs.seconds,
            words_per_second=entry.costs.words_per_second,
            bytes=entry.costs.bytes,
            losses=tuple(entry.costs.losses),
            path=entry.path,
        )
        rows.append(row)
    return tuple(rows)


def _ranked_column(trial: Trial, entries: dict[int, JournalEntry]) -> dict[int, ComparedScore]:
    """The keys are the numbers of the rows."""
    results = {row: entry.results[trial.key] for row, entry in entries.items()}
    column = {row: _compared(trial, result, standing=None) for row, result in results.items() if result.score is None}
    scores = {row: result.score for row, result in results.items() if result.score is not None}
    if not scores:
        return column
    best = max(scores, key=lambda row: scores[row])
    column[best] = _compared(trial, results[best], standing="best")
    others = [row for row in scores if row != best]
    p_values = bootstrap.p_values(results[best].resampled, [results[row].resampled for row in others])
    for row, p_value in zip(others, p_values, strict=True):
        standing: Standing = "worse" if p_value < bootstrap.SIGNIFICANCE_LEVEL else "tied"
        column[row] = _compared(trial, results[row], standing=standing, p_value=p_value)
    return column


def _compared(
    trial: Trial, result: TrialResult, *, standing: Standing | None, p_value: float | None = None
) -> ComparedScore:
    low = None
    high = None
    if result.score is not None:
        low, high = bootstrap.interval(result.resampled)
    return ComparedScore(
        benchmark=trial.name,
        metric=trial.metric,
        score=result.score,
        low=low,
        high=high,
        covered=result.covered,
        total=result.total,
        standing=standing,
        p_value=p_value,
    )
