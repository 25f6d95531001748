"""Labels and tags that are numbers from 0, as in Hugging Face's data sets, and the names for which they stand."""

import re
from collections.abc import Collection

from firth.base.errors import brief, option
from firth.data.labelled.columns import LABEL_NAMES, Columns, name_key
from firth.data.labelled.records import Record

NO_LABEL = "-1"
CURE = f"Set {option('label_names')} to the names of 0, 1, 2 and so on, in that order."

_INTEGER = re.compile(r"-?[0-9]{1,9}")
_PARTS_OF_SPEECH = re.compile(r"[ux]?pos(tags?|ids?)?")


def are_integers(labels: Collection[str]) -> bool:
    return bool(labels) and all(map(_INTEGER.fullmatch, labels))


def names_for(labels: Collection[str], first: Record, columns: Columns) -> tuple[str, ...]:
    """The user's names win over those of the source, and those over the ones that the model remembers."""
    if not are_integers(labels):
        if LABEL_NAMES in columns.asked and not columns.known_labels:
            raise first.fault(f"{option(LABEL_NAMES)} is for labels that are all whole numbers. Leave it out.")
        return ()
    if LABEL_NAMES in columns.asked:
        return tuple(columns.asked[LABEL_NAMES])
    known = set(columns.known_labels)
    has_learnt_numbers = are_integers(known) and known.isdisjoint(first.label_names)
    if first.label_names and not has_learnt_numbers:
        return first.label_names
    if known.issuperset(labels):
        return ()
    names = tuple(columns.remembered.get(LABEL_NAMES, ()))
    if not names and known and not any(map(_INTEGER.fullmatch, known)):
        raise first.fault(f"the labels are numbers, and the model's are names such as {brief(min(known))}. {CURE}")
    return names


def named(record: Record, label: str, names: tuple[str, ...]) -> str:
    if not 0 <= int(label) < len(names):
        cause = f"the label {label} has no name, since those given are for 0 to {len(names) - 1}"
        raise record.fault(f"{cause}. {CURE}")
    return names[int(label)]


def refuse_nameless_tags(tags: Collection[str], first: Record) -> None:
    """Numbers do not say where an entity begins. Parts of speech are only classes, so they need no names."""
    if are_integers(tags) and not _PARTS_OF_SPEECH.fullmatch(name_key(first.label_column)):
        raise first.fault(f"the tags are numbers, which do not say what is an entity. {CURE}")
