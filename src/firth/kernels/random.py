"""Random numbers as a function of a key and a counter, so that any thread can redo any draw."""

import numpy as np

from firth.base.arrays import Float64s, Int32s
from firth.kernels.bits import choose
from firth.kernels.compiler import inline

RANGE = 1 << 31
"""A chance is stored as a whole number out of this."""


@inline
def draw(key: int, counter: int) -> int:
    """63 random bits: SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inline
def below(bits: int, bound: int) -> int:
    """A number from 0 to `bound - 1`, from the high bits of a draw."""
    return (bits >> 32) * bound >> 31


def alias_table(weights: Float64s) -> Int32s:
    """Walker's alias table: for each slot, the chance of taking the slot itself, and what to take otherwise."""
    share = weights * (len(weights) / weights.sum())
    is_heavy = share >= min(1.0, share.max())
    light, heavy = np.flatnonzero(~is_heavy), np.flatnonzero(is_heavy)
    # Light slots are filled in order from the heavy ones. A heavy one that gives too much is filled from the next.
    needed = np.concatenate([[0], np.cumsum(1 - share[light])])
    spare = np.cumsum(share[heavy] - 1)
    alias = np.empty(len(weights), np.int64)
    alias[light] = heavy[np.searchsorted(spare, needed[:-1], side="right").clip(max=len(heavy) - 1)]
    alias[heavy] = np.append(heavy[1:], heavy[-1])
    share[heavy] = 1 - (needed[np.searchsorted(needed, spare).clip(max=len(light))] - spare)
    return np.stack([(share * RANGE).clip(0, RANGE - 1), alias], axis=1).astype(np.int32)


@inline
def weighted_choice(table: Int32s, bits: int) -> int:
    slot = np.uint64(below(bits, len(table)))
    chance, alias = table[slot, 0], table[slot, 1]
    return choose(bits & (RANGE - 1) < chance, slot, alias)
