"""Near-copies: documents whose sets of shingles overlap (Broder 1997). A shingle is a pair of neighbouring words.

    overlap(a, b) = |a & b| / |a | b|

Under a random hash, two sets have the same smallest member with just that probability. So in each of many rounds,
documents that agree in a few such minima become candidates, and the overlap of those is counted exactly.
"""

import math

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Int64s
from firth.kernels.compiler import inline, kernel
from firth.runtime.progress import Report
from firth.search.ragged import Ragged

Hashes = NDArray[np.uint32]
Keys = NDArray[np.uint64]

ROUNDS = 80
MOST_MISSED = 0.01  # the share of the pairs just at the threshold that no round may find
MOST_MINIMA = 8  # of a round
NEIGHBORS = 8  # candidates of a document in one round, at most, so that many look-alikes take only linear time

_HASH_BITS = np.uint64(32)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_EDGE = np.iinfo(np.uint32).max  # the word before the first and after the last, so that each word is in two shingles


def duplicate_groups(documents: Ragged, threshold: float, report: Report) -> list[list[int]]:
    """From each document's word ids to groups of their numbers, the largest group first."""
    shingles = shingle_sets(documents)
    filled = np.flatnonzero(shingles.lengths)
    leaders = np.arange(len(documents))
    keys = np.zeros(len(documents), np.uint64)
    random = np.random.default_rng(0)
    for done in range(1, ROUNDS + 1):
        multipliers = random.integers(1 << 32, size=_minima_in_round(threshold), dtype=np.uint32) | np.uint32(1)
        _hash_minima(shingles.values, shingles.starts, multipliers, keys)
        shuffled = random.permutation(filled)  # among many with one key, each round brings other ones together
        order = shuffled[keys[shuffled].argsort()]
        _link_candidates(shingles.values, shingles.starts, keys, order, threshold, leaders)
        report(done, "")
    return _groups(leaders)


def shingle_sets(documents: Ragged) -> Ragged:
    """The sorted, distinct hashes of each document's shingles. One without words has none."""
    lengths = documents.lengths
    has_words = lengths > 0
    words = documents.values.astype(np.uint32)
    hashes = np.insert(words, documents.starts[:-1][has_words], _EDGE).astype(np.uint64) << _HASH_BITS
    hashes |= np.insert(words, documents.starts[1:][has_words], _EDGE)
    for _ in range(2):
        hashes ^= hashes >> _HASH_BITS
        hashes *= _MIXER
    hashes >>= _HASH_BITS

    first_keys = np.arange(len(documents) + 1, dtype=np.uint64) << _HASH_BITS
    hashes |= first_keys[:-1].repeat(np.where(has_words, lengths + 1, 0))
    hashes.sort()  # one sort for all documents, whose numbers stand above the hashes
    is_new = np.ones(len(hashes), bool)
    is_new[1:] = hashes[1:] != hashes[:-1]
    distinct = hashes[is_new]
    return Ragged(distinct.astype(np.uint32), distinct.searchsorted(first_keys))


def _minima_in_round(threshold: float) -> int:
    """As many as still find the pairs at the threshold, since each further one keeps out more false candidates."""
    least_chance = 1 - MOST_MISSED ** (1 / ROUNDS)
    if threshold**MOST_MINIMA >= least_chance:
        return MOST_MINIMA
    return max(math.floor(math.log(least_chance, threshold)), 1)


def _groups(leaders: Int64s) -> list[list[int]]:
    while not np.array_equal(leaders[leaders], leaders):
        leaders = leaders[leaders]
    groups: dict[int, list[int]] = {}
    members = np.flatnonzero(np.bincount(leaders)[leaders] > 1)
    for member, leader in zip(members.tolist(), leaders[members].tolist(), strict=True):
        groups.setdefault(leader, []).append(member)
    return sorted(groups.values(), key=len, reverse=True)


@kernel
def _hash_minima(shingles: Hashes, starts: Int64s, multipliers: Hashes, keys: Keys) -> None:
    for document in range(len(keys)):
        key = np.uint64(0)
        for multiplier in multipliers:
            smallest = np.uint32(_EDGE)
            for at in range(np.uint64(starts[document]), np.uint64(starts[document + 1])):
                smallest = min(smallest, np.uint32(shingles[at] * multiplier))
            key = key * _MIXER + np.uint64(smallest)
        keys[document] = key


@kernel
def _link_candidates(
    shingles: Hashes, starts: Int64s, keys: Keys, order: Int64s, threshold: float, leaders: Int64s
) -> None:
    """Union-find: each document points to another of its group, and the leader to itself."""
    for place in range(1, len(order)):
        document = order[place]
        for distance in range(1, min(NEIGHBORS, place) + 1):
            other = order[place - distance]
            if keys[other] != keys[document]:
                break
            leader = _leader_of(leaders, document)
            other_leader = _leader_of(leaders, other)
            if leader != other_leader and _overlap(shingles, starts, document, other) >= threshold:
                leaders[max(leader, other_leader)] = min(leader, other_leader)


@inline
def _leader_of(leaders: Int64s, document: int) -> int:
    while leaders[document] != document:
        leaders[document] = leaders[leaders[document]]
        document = leaders[document]
    return document


@inline
def _overlap(shingles: Hashes, starts: Int64s, first: int, second: int) -> float:
    i = starts[first]
    j = starts[second]
    sizes = (starts[first + 1] - i) + (starts[second + 1] - j)
    shared = 0
    while i < starts[first + 1] and j < starts[second + 1]:
        if shingles[i] < shingles[j]:
            i += 1
        elif shingles[i] > shingles[j]:
            j += 1
        else:
            shared += 1
            i += 1
            j += 1
    return shared / (sizes - shared)
