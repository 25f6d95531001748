"""Random numbers as a function of a key and a counter, so that any thread can redo any draw."""

import numpy as np

from firth.base.arrays import Float64s, Int32s
from firth.kernels.addresses import address, prefetch_to_read
from firth.kernels.bits import choose
from firth.kernels.compiler import inline

RANGE = 1 << 31
"""A chance is stored as a whole number out of this."""

_OWN_CHANCE, _ALIAS = range(2)  # the columns of an alias table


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
    high = bits >> 32  # 31 bits
    return (high * bound) >> 31


@inline
def chance_drawn(bits: int) -> int:
    """A number from 0 to `RANGE - 1`, from the bits of a draw that `below` does not use."""
    return bits & (RANGE - 1)


def alias_table(weights: Float64s) -> Int32s:
    """Walker's alias table: for each slot, the chance of taking the slot itself, and what to take otherwise."""
    share = weights * (len(weights) / weights.sum())
    is_heavy = share >= min(1.0, share.max())
    light = np.flatnonzero(~is_heavy)
    heavy = np.flatnonzero(is_heavy)
    needed = np.concatenate([[0], np.cumsum(1 - share[light])])
    spare = np.cumsum(share[heavy] - 1)

    # Light slots are filled in order from the heavy ones.
    alias = np.empty(len(weights), np.int64)
    giver = np.searchsorted(spare, needed[:-1], side="right").clip(max=len(heavy) - 1)
    alias[light] = heavy[giver]

    # A heavy one that has given too much is filled from the next.
    alias[heavy] = np.append(heavy[1:], heavy[-1])
    served = np.searchsorted(needed, spare).clip(max=len(light))
    share[heavy] = 1 - (needed[served] - spare)

    chances = (share * RANGE).clip(0, RANGE - 1)
    return np.stack([chances, alias], axis=1).astype(np.int32)


@inline
def weighted_choice(table: Int32s, bits: int) -> int:
    """Turn a draw into a choice, by an `alias_table`."""
    slot = np.uint64(below(bits, len(table)))
    chance = table[slot, _OWN_CHANCE]
    alias = table[slot, _ALIAS]
    return choose(chance_drawn(bits) < chance, slot, alias)


@inline
def prefetch_choice(table: Int32s, bits: int) -> None:
    """Fetch what `weighted_choice` will read for a draw."""
    prefetch_to_read(address(table, below(bits, len(table))), 0)
