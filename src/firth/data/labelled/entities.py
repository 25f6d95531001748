"""Entities and their tags. Every usual scheme is read, and BIO is written."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s

OUTSIDE = "O"
_ENTITY_TAG = re.compile(r"[Oo]|[BIESMLUbiesmlu]([-_].+)?")


class Chunk(NamedTuple):
    first: int
    end: int  # past its last word
    label: str


def are_entity_tags(tags: Iterable[str]) -> bool:
    """As against parts of speech, which may well include a `B` or an `O`."""
    return all(map(_ENTITY_TAG.fullmatch, tags))


def are_meant_as_entity_tags(tags: list[str]) -> bool:
    """A few others among them are slips, which must not turn entities into parts of speech."""
    fitting = list(filter(_ENTITY_TAG.fullmatch, tags))
    return len(fitting) == len(tags) or (len(fitting) >= 0.9 * len(tags) and any(len(tag) > 1 for tag in fitting))


def chunks_of(tags: list[str]) -> list[Chunk]:
    """IOB1, BIO, BIOES, BILOU and BMES. As in conlleval, an inner tag that continues nothing begins an entity."""
    chunks, is_open = list[Chunk](), False
    for place, tag in enumerate(tags):
        prefix, label = tag[0].upper(), tag[2:]
        if is_open and prefix in "IMEL" and label == chunks[-1].label:
            chunks[-1] = chunks[-1]._replace(end=place + 1)
        elif prefix != OUTSIDE:
            chunks.append(Chunk(place, place + 1, label))
        is_open = prefix in "BIM"
    return chunks


def tags_of(chunks: Iterable[Chunk], words: int) -> list[str]:
    tags = [OUTSIDE] * words
    for first, end, label in chunks:
        suffix = f"-{label}" if label else ""
        tags[first:end] = [f"B{suffix}", *[f"I{suffix}"] * (end - first - 1)]
    return tags


def as_bio(tags: list[str]) -> list[str]:
    return tags_of(chunks_of(tags), len(tags))


def best_valid_path(log_probabilities: Float32s, tags: list[str]) -> Int64s:
    """Viterbi's, where `I-X` may only follow `B-X` or `I-X`."""
    is_inner, kinds = np.array([tag[0] == "I" for tag in tags]), np.array([tag.lstrip("BI") for tag in tags])
    allowed = ~is_inner | (kinds[:, None] == kinds)
    path = log_probabilities.argmax(axis=1)
    if not is_inner[path[:1]].any() and allowed[path[:-1], path[1:]].all():
        return path
    best, sources = np.where(is_inner, -np.inf, log_probabilities[0]), []
    for scores in log_probabilities[1:]:
        steps = np.where(allowed, best[:, None], -np.inf)
        sources.append(steps.argmax(axis=0))
        best = steps.max(axis=0) + scores
    path[-1] = best.argmax()
    for place in reversed(range(len(sources))):
        path[place] = sources[place][path[place + 1]]
    return path
