"""Entities and their tags. Every usual scheme is read, and BIO is written."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s

OUTSIDE = "O"
NEARLY_ALL = 0.9

_ENTITY_TAG = re.compile(r"[Oo]|[BIESMLUbiesmlu]([-_].+)?")
_CONTINUES_ENTITY = "IMEL"  # inside, middle, end and last
_LEAVES_ENTITY_OPEN = "BIM"  # begin, inside and middle


class Chunk(NamedTuple):
    """An entity, as a run of words."""

    first: int
    end: int  # past its last word
    label: str


def are_entity_tags(tags: Iterable[str]) -> bool:
    """All must fit, since parts of speech may well include a `B` or an `O`."""
    return all(map(_ENTITY_TAG.fullmatch, tags))


def are_meant_as_entity_tags(tags: list[str]) -> bool:
    """A few others among them are slips, which must not turn entities into parts of speech."""
    fitting = [tag for tag in tags if _ENTITY_TAG.fullmatch(tag)]
    if len(fitting) == len(tags):
        return True
    has_labels = any(len(tag) > 1 for tag in fitting)
    return has_labels and len(fitting) >= NEARLY_ALL * len(tags)


def chunks_of(tags: list[str]) -> list[Chunk]:
    """Reads IOB1, BIO, BIOES, BILOU and BMES. As in conlleval, an inner tag that continues nothing begins an entity."""
    chunks: list[Chunk] = []
    is_open = False
    for place, tag in enumerate(tags):
        prefix = tag[0].upper()
        label = tag[2:]
        if is_open and prefix in _CONTINUES_ENTITY and label == chunks[-1].label:
            chunks[-1] = chunks[-1]._replace(end=place + 1)
        elif prefix != OUTSIDE:
            chunks.append(Chunk(place, place + 1, label))
        is_open = prefix in _LEAVES_ENTITY_OPEN
    return chunks


def tags_of(chunks: Iterable[Chunk], words: int) -> list[str]:
    tags = [OUTSIDE] * words
    for first, end, label in chunks:
        suffix = f"-{label}" if label else ""
        tags[first:end] = [f"I{suffix}"] * (end - first)
        tags[first] = f"B{suffix}"
    return tags


def as_bio(tags: list[str]) -> list[str]:
    return tags_of(chunks_of(tags), len(tags))


def best_valid_path(log_probabilities: Float32s, tags: list[str]) -> Int64s:
    """Viterbi's algorithm, where `I-X` may only follow `B-X` or `I-X`. There is a row for each word."""
    is_inner = np.array([tag[0] == "I" for tag in tags])
    labels = np.array([tag.lstrip("BI") for tag in tags])
    may_follow = ~is_inner | (labels[:, None] == labels)  # by the earlier tag, and then the later one

    path = log_probabilities.argmax(axis=1)
    begins_inside = is_inner[path[:1]].any()
    if not begins_inside and may_follow[path[:-1], path[1:]].all():
        return path

    best = np.where(is_inner, -np.inf, log_probabilities[0])
    back_pointers = []
    for scores in log_probabilities[1:]:
        transitions = np.where(may_follow, best[:, None], -np.inf)
        back_pointers.append(transitions.argmax(axis=0))
        best = transitions.max(axis=0) + scores
    path[-1] = best.argmax()
    for place in reversed(range(len(back_pointers))):
        path[place] = back_pointers[place][path[place + 1]]
    return path
