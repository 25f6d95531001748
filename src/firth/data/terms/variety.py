"""How freely a run of words is used: the entropy of the words beside it.

A fragment such as `york times` nearly always has the same word on one side, so its entropy there is near 0.
"""

import numpy as np

from firth.base.arrays import Flags, Float64s, Int32s
from firth.data.corpus.phrases import frequent_keys
from firth.data.terms.roles import BOUNDARIES, Role
from firth.data.terms.sequences import NONE, Sequences
from firth.runtime.scratch import Spool, slices_of


def variety(sequences: Sequences, wanted: Flags, ids: Int32s, roles: Int32s) -> Float64s:
    """In nats, on the side that has less. Only the values of the `wanted` rows mean anything."""
    length = sequences.words.shape[1]
    left = _entropy(sequences, wanted, ids, roles, offset=-1)
    right = _entropy(sequences, wanted, ids, roles, offset=length)
    return np.minimum(left, right)


def _entropy(sequences: Sequences, wanted: Flags, ids: Int32s, roles: Int32s, offset: int) -> Float64s:
    """Each punctuation mark or function word counts as a new neighbour, and all numbers count as one."""
    any_number = len(roles)
    neighbour_of = np.where(roles == Role.NUMBER, any_number, np.arange(len(roles)))
    size = any_number + 1
    is_boundary = np.isin(roles, BOUNDARIES)
    spool = Spool(np.int64)
    for part in slices_of(len(ids)):
        rows = sequences.starting_at[part]
        places = np.flatnonzero((rows != NONE) & wanted[rows])
        beside = ids[part.start + places + offset]
        keys = rows[places].astype(np.int64) * size + neighbour_of[beside]
        spool.append(keys[~is_boundary[beside]])
    keys = spool.finish()
    keys.sort()

    # H = log n - sum(c log c) / n, to which a neighbour that is seen once adds nothing.
    repeated, counts = frequent_keys(keys, least=2)
    sums = np.bincount(repeated // size, weights=counts * np.log(counts), minlength=len(wanted))
    entropy: Float64s = np.log(sequences.counts) - sums / sequences.counts
    return entropy
