"""Entity tags that are not written as `B-PER`: a type alone, a letter after the type, or another sign for `O`."""

import re
from collections import Counter
from collections.abc import Collection

from firth.data.labelled.entities import OUTSIDE, are_entity_tags

_PREFIXED = re.compile(r"(?i)[BIESMLU][-_].+")
_SUFFIXED = re.compile(r"(?i)(?P<label>.+)[-_](?P<letter>[BIESMLU])")
_OUTSIDE_SIGNS = ("O", "o", "0", "_", "-", "*")


def usual_spellings(counts: Counter[str], known_tags: Collection[str]) -> dict[str, str]:
    """For those of a file's tags that are written another way. `known_tags` are the model's, if there is one yet."""
    if are_entity_tags(counts) or (known_tags and not are_entity_tags(known_tags)):
        return {}
    outside = max(_OUTSIDE_SIGNS, key=counts.__getitem__)
    others = [tag for tag in counts if tag != outside and tag.upper() != OUTSIDE]
    prefixed = sum(counts[tag] for tag in others if _PREFIXED.fullmatch(tag))
    suffixed = {tag: f"{match['letter']}-{match['label']}" for tag in others if (match := _SUFFIXED.fullmatch(tag))}
    total = sum(counts[tag] for tag in others)
    is_commonest = counts[outside] == max(counts.values())

    if prefixed > total / 2:
        return {outside: OUTSIDE} if is_commonest else {}
    has_beginnings = any(tag[0] in "Bb" for tag in suffixed.values())
    if sum(counts[tag] for tag in suffixed) > total / 2 and (has_beginnings or is_commonest):
        return suffixed | {outside: OUTSIDE}

    # Parts of speech may have an `O` too, but as one tag among many.
    known_types = {tag[2:] for tag in known_tags}
    are_types = (is_commonest and outside.upper() == OUTSIDE) or known_types.issuperset(others)
    if are_types and not all(tag.isdecimal() for tag in others):
        return {tag: f"I-{tag}" for tag in others}
    return {}
