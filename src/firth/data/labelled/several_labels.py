"""Tells a cell that joins several labels, such as `travel#family`, from one label with such a sign, such as `C#`."""

from collections import Counter
from collections.abc import Collection

JOINERS = "|#,;，；、"


def find_joined(labels: Collection[str]) -> dict[str, list[str]]:
    """The labels that are several, each with its parts."""
    joined: dict[str, list[str]] = {}
    for joiner in JOINERS:
        joined = _joined_by(joiner, labels) | joined
    return joined


def _joined_by(joiner: str, labels: Collection[str]) -> dict[str, list[str]]:
    """The parts stand alone elsewhere, or they recur in changing places. Those of a hierarchy keep their places."""
    split = {label: [part.strip() for part in label.split(joiner)] for label in labels}
    uses = Counter(part for parts in split.values() for part in set(parts))
    compounds = {label: parts for label, parts in split.items() if len(parts) > 1 and all(parts)}
    firsts = {parts[0] for parts in compounds.values()}
    moving = firsts & {part for parts in compounds.values() for part in parts[1:] if part != parts[0]}
    joined = {}
    for label, parts in compounds.items():
        stand_alone = all(part in split for part in parts)
        recur = all(uses[part] > 1 for part in parts)
        if stand_alone or (recur and moving.intersection(parts)):
            joined[label] = parts
    return joined
