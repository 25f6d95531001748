"""Examples to train or to score on: their checks, and the part that is held out."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from firth.base.errors import InvalidValueError, warn
from firth.data.labelled.record_sources import name_of_source
from firth.data.labelled.records import Record
from firth.neural.tasks.problems.problem import Example, Problem, text_key

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 2000
HELD_OUT_SLACK = 1.5  # a group stays in train if it would take dev past so many times its wanted size


def require_some(found: list[Any], source: Any) -> None:
    if not found:
        raise InvalidValueError(f"There are no examples in {name_of_source(source)}.")


def labelled_examples(problem: Problem, records: list[Record], source: Any) -> list[Example]:
    examples = problem.examples(records, labelled=True)
    require_some(examples, source)
    empty = [number for number, example in enumerate(examples, 1) if "" in text_key(example)]
    if empty:
        where = f"The first is example {empty[0]:,} of {name_of_source(source)}"
        warn(f"{len(empty):,} example(s) have an empty text. {where}. Remove rows such as totals.")
    return examples


def hold_out(problem: Problem, examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Splits the examples into train and dev. Whole groups are held out, so that no text is on both sides."""
    groups = _groups(problem, examples)
    wanted = min(HELD_OUT_SHARE * len(examples), MOST_HELD_OUT)
    order = np.random.default_rng(seed).permutation(len(groups))
    held: set[int] = set()
    for number in order[1:]:  # one group at least stays in train
        group = groups[number]
        if len(held) < wanted and len(held) + len(group) <= HELD_OUT_SLACK * wanted:
            held.update(group)
    train = [example for number, example in enumerate(examples) if number not in held]
    dev = [examples[number] for number in sorted(held)]
    return train, dev


def count_repeats(train: list[Example], dev: list[Example]) -> int:
    """Counts the dev examples that stand in train too, and warns of them."""
    seen = {text_key(example) for example in train}
    count = len([example for example in dev if text_key(example) in seen])
    if count:
        warn(f"{count:,} of the {len(dev):,} dev examples also stand in train, which flatters the score.")
    return count


def _groups(problem: Problem, examples: list[Example]) -> list[list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for number, example in enumerate(examples):
        groups.setdefault(problem.group(example), []).append(number)
    return list(groups.values())
