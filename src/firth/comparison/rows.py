"""A row of a comparison, and a score within it."""

from dataclasses import dataclass
from typing import Literal

Standing = Literal["best", "tied", "worse"]


@dataclass(frozen=True)
class ComparedScore:
    """One model's score on one benchmark of a `Comparison`."""

    benchmark: str
    """The benchmark's name or path."""
    metric: str
    """Such as `spearman` or `accuracy`."""
    score: float | None
    """A fraction, over all items, covered or not. None if no item is covered."""
    low: float | None
    """With `high`, the bootstrap's 95% interval."""
    high: float | None
    """The upper end of that interval."""
    covered: int
    """Items that the model has vectors for."""
    total: int
    """All items, covered or not."""
    standing: Standing | None
    """`worse` only if the difference from the best is real."""
    p_value: float | None
    """The p-value of the difference from the best model, by the bootstrap."""


@dataclass(frozen=True)
class ComparedModel:
    """A row of a `Comparison`: one model's scores and costs."""

    name: str
    """As the table shows it."""
    method: str | None = None
    """Such as `skipgram`; None if that is not known."""
    scores: tuple[ComparedScore, ...] = ()
    """One for each benchmark."""
    seconds: float | None = None
    """The training time. For a saved model, as its history has them."""
    words_per_second: float | None = None
    """How fast it turns texts into vectors, or into predictions."""
    bytes: int | None = None
    """Its size on disk, without what only further training needs."""
    losses: tuple[float, ...] = ()
    """The training loss, in the order of time."""
    path: str | None = None
    """The folder of the trained model, with `keep`."""
    error: str | None = None
    """Why this row is empty."""
