"""Tells a cell that joins several labels, such as `travel#family`, from one label with such a sign, such as `C#`."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain

from firth.data.records.marked_lines import LABEL_PREFIX

JOINERS = "|#,;，；、"
ANY_JOINER = re.compile(r"[|#,;，；、\s]+")

# Of equally good ones, the first is taken. A `#` that ends a word, as in `C#`, parts nothing.
_SEPARATORS = tuple(map(re.compile, (r"\|", r"[\r\n]", "[;；]", "[,，、]", r"(?<=[^#\s])#(?=\w)")))

Parts = dict[str, list[str]]
"""The labels in each cell."""


def split_cells(cells: Collection[str], known: Collection[str], separator: str) -> Parts:
    """For data with several labels to a text. The user's `separator` may be empty. A known label is never split."""
    if separator:
        return _split_at(re.compile(re.escape(separator)), cells, known)
    if all(cell.startswith(LABEL_PREFIX) for cell in cells):
        return _split_at(re.compile(rf"[\s,]+(?={LABEL_PREFIX})"), cells, known)

    def new_labels(parts: Parts) -> int:
        return len(set(chain.from_iterable(parts.values())).difference(known))

    splits = [_split_at(pattern, cells, known) for pattern in _SEPARATORS]
    effective = [parts for parts in splits if any(len(own) > 1 for own in parts.values())]
    if not effective:
        return _split_at_spaces(cells, known)
    parts = min(effective, key=new_labels)  # a wrong separator leaves each combination as a label of its own
    joined = find_joined({*chain.from_iterable(parts.values()), *known})  # people mix separators
    joined = {label: own for label, own in joined.items() if label not in known}
    return {cell: [part for label in labels for part in joined.get(label, [label])] for cell, labels in parts.items()}


def _split_at(separator: re.Pattern[str], cells: Collection[str], known: Collection[str]) -> Parts:
    parts = {cell: [cell] if cell in known else map(str.strip, separator.split(cell)) for cell in cells}
    return {cell: list(filter(None, own)) for cell, own in parts.items()}


def _split_at_spaces(cells: Collection[str], known: Collection[str]) -> Parts:
    """Only if the words of most such cells are labels elsewhere, since a label may well be two words."""
    spaced = [cell for cell in cells if " " in cell and cell not in known]
    joined = _joined_by(" ", {*cells, *known})
    if len([cell for cell in spaced if cell in joined]) > len(spaced) / 2:
        return _split_at(re.compile(r"\s"), cells, known)
    return {cell: [cell] for cell in cells}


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
