"""The runs of words that a text repeats, counted one length at a time by the phrase counter."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float64s, Int32s, Int64s
from firth.data.corpus.indexed import count_ids
from firth.data.corpus.phrases import frequent_keys, npmi
from firth.runtime.scratch import Spool, large_zeros, slices_of

NONE = -1


class Sequences(NamedTuple):
    """The frequent runs of one length."""

    words: Int32s  # a row of ids for each
    counts: Int64s
    association: Float64s  # the NPMI of its two parts, where it is easiest to cut
    starting_at: Int32s  # for each position of the text, a row or NONE. The next length overwrites it


class _Level(NamedTuple):
    keys: Int64s  # `prefix * words + last word`, sorted
    counts: Int64s
    prefixes: Int64s  # the row, in the level below, of the run without its last word
    suffixes: Int64s  # and without its first


def frequent_sequences(ids: Int32s, may_join: Flags, least: int, longest: int) -> Iterator[Sequences]:
    """From pairs on. `may_join` tells for each word whether it may be in a run."""
    size = len(may_join)
    no_rows = np.zeros(size, np.int64)
    levels = [_Level(np.arange(size), count_ids(ids, size), no_rows, no_rows)]
    words = np.arange(size, dtype=np.int32)[:, None]
    starting_at = large_zeros(len(ids), np.int32)
    for part in slices_of(len(ids)):
        starting_at[part] = np.where(may_join[ids[part]], ids[part], NONE)

    for length in range(2, longest + 1):
        keys, counts = _count(_extensions(starting_at, ids, length, size), least)
        if not len(keys):
            return
        for part, places, found in _extensions(starting_at, ids, length, size):
            rows = keys.searchsorted(found).clip(max=len(keys) - 1)
            starting_at[part] = NONE
            starting_at[places] = np.where(keys[rows] == found, rows, NONE)

        prefixes, last_words = np.divmod(keys, size)
        below = levels[-1]
        suffixes = below.keys.searchsorted(below.suffixes[prefixes] * size + last_words)
        levels.append(_Level(keys, counts, prefixes, suffixes))
        words = np.column_stack([words[prefixes], last_words.astype(np.int32)])
        yield Sequences(words, counts, _weakest_association(levels, len(ids)), starting_at)


def _extensions(starting_at: Int32s, ids: Int32s, length: int, size: int) -> Iterator[tuple[slice, Int64s, Int64s]]:
    """For each part of the text, the positions at which two shorter runs overlap, and the keys of what they make.

    The text ends in a word that joins nothing, so its last position starts no run.
    """
    for part in slices_of(len(ids) - 1):
        following = slice(part.start + 1, part.stop + 1)
        places = part.start + np.flatnonzero((starting_at[part] != NONE) & (starting_at[following] != NONE))
        yield part, places, starting_at[places].astype(np.int64) * size + ids[places + length - 1]


def _count(extensions: Iterator[tuple[slice, Int64s, Int64s]], least: int) -> tuple[Int64s, Int64s]:
    spool = Spool(np.int64)
    for _, _, found in extensions:
        spool.append(found)
    keys = spool.finish()
    keys.sort()
    return frequent_keys(keys, least)


def _weakest_association(levels: list[_Level], tokens: int) -> Float64s:
    """Of each run of the last level, over all ways to cut it in two."""
    counts = levels[-1].counts
    heads = tails = np.arange(len(counts))
    head_counts = []  # longest first
    tail_counts = []
    for level, below in zip(levels[:0:-1], levels[-2::-1], strict=True):
        heads = level.prefixes[heads]
        tails = level.suffixes[tails]
        head_counts.append(below.counts[heads])
        tail_counts.append(below.counts[tails])
    cuts = zip(head_counts, reversed(tail_counts), strict=True)
    weakest: Float64s = np.min([npmi(counts, head, tail, tokens) for head, tail in cuts], axis=0)
    return weakest
