"""Warns of a model that has learnt nothing."""

from collections import Counter
from typing import Any

from firth.base.errors import brief, warn
from firth.models.tasks.definition import Example, TaskDefinition

NEARLY_ALL = 0.9  # of the texts, which a model that has collapsed gives one label
ROUNDING = 1e-9


def warn_if_no_better(
    definition: TaskDefinition, held_out: list[Example], score: dict[str, Any] | None, cure: str
) -> None:
    """`score` is the model's `Score` on the held-out examples, as JSON. `cure` is a sentence on what to try."""
    if score is None or score["score"] == 1:
        return
    reached = score["score"] or 0.0  # results that are all the same have no correlation
    guessing = definition.guessing_score(held_out)
    figures = f"its {score['metric']} on {len(held_out):,} held-out example(s) is {reached:.3f}"
    figures += f", against {guessing:.3f}"
    if reached <= guessing + ROUNDING:
        warn(f"The model is no better than always guessing the commonest label: {figures}. {cure}")
    elif score["metric"] == "accuracy" and score["confusion"] and guessing < NEARLY_ALL / 2:
        given = sum(map(Counter, score["confusion"].values()), Counter[str]())
        ((label, count),) = given.most_common(1)
        if count >= NEARLY_ALL * given.total():
            habit = f"It gives {brief(label)} to {count / given.total():.0%} of them."
            warn(f"The model is hardly better than always guessing the commonest label: {figures}. {habit} {cure}")
