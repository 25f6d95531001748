"""Sequences of unequal length in one batch."""

import numpy as np

from firth.base.arrays import Int64s

PADDING = -1  # as a target, it counts for no loss


def by_length(lengths: Int64s, budget: int, random: np.random.Generator | None = None) -> list[Int64s]:
    """The sequences' numbers, in groups of like length, from the longest on.

    A group has at most `budget` tokens with its padding, unless it is a single sequence. `random` breaks ties.
    """
    order = random.permutation(len(lengths)) if random else np.arange(len(lengths))
    remaining = order[np.argsort(-lengths[order], kind="stable")]
    groups = []
    while len(remaining):
        longest = lengths[remaining[0]]
        group, remaining = np.split(remaining, [max(budget // longest, 1)])
        groups.append(group)
    return groups
