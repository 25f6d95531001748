"""Text of any size, whose vocabulary grows as English's does.

Words are drawn independently. A word's chance falls as 1 / rank up to a bend, and faster, without end, after it.
"""

import sys

import numba
import numpy as np

SHIFT = 1.0
BEND = 9000
EXPONENT = 1.77
LINE = 80
TOKENS_AT_ONCE = 1_000_000


def ranks(size, random):
    head = np.log(BEND / SHIFT)
    tail = 1 / (EXPONENT - 1)
    draws = random.random(size) * (head + tail)
    found = SHIFT * np.exp(draws)
    is_rare = draws > head
    found[is_rare] = BEND * np.maximum(1 - (draws[is_rare] - head) / tail, 1e-10) ** -tail
    return found.astype(np.int64)


@numba.njit
def spelled(ranks):
    text = np.empty(16 * len(ranks), np.uint8)
    size = 0
    for position, rank in enumerate(ranks):
        rank += 700
        while rank:
            text[size] = 97 + rank % 26
            rank //= 26
            size += 1
        text[size] = 32 if (position + 1) % LINE else 10
        size += 1
    return text[:size]


if __name__ == "__main__":
    random = np.random.default_rng(0)
    with open(sys.argv[1], "wb") as file:
        for _ in range(int(sys.argv[2])):  # millions of tokens
            file.write(spelled(ranks(TOKENS_AT_ONCE, random)))
