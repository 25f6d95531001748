"""A row of a comparison, and a score within it."""

from dataclasses import dataclass
from typing import Literal

Standing = Literal["best", "tied", "worse"]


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
    standing: Standing | None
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
