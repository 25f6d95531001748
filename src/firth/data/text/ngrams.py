"""A word's character n-grams, hashed exactly as fastText hashes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Int64s

FNV_OFFSET, FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
WITHOUT_NGRAMS = b"</s>"  # fastText's line end

Hashes = NDArray[np.uint32]


class Hashed(NamedTuple):
    starts: Int64s  # word `i` has `hashes[starts[i]:starts[i + 1]]`
    hashes: Hashes


@dataclass(frozen=True)
class NGrams:
    min_n: int
    max_n: int
    buckets: int
    encoding: str = "utf-8"  # fastText hashes whatever bytes its corpus had

    def spell(self, words: Iterable[str]) -> list[bytes]:
        return [word.encode(self.encoding, "backslashreplace") for word in words]

    def buckets_of(self, hashes: Hashes) -> Int64s:
        return hashes.astype(np.int64) % self.buckets

    def hash(self, spellings: Sequence[bytes], line_end_too: bool = False) -> Hashed:
        """32-bit FNV-1a of each n-gram of `<word>`. All n-grams grow together, a byte at a time."""
        marked = [b"" if word == WITHOUT_NGRAMS and not line_end_too else b"<%s>" % word for word in spellings]
        lengths = np.fromiter(map(len, marked), np.int64, len(marked))
        ends, data = np.cumsum(lengths), np.frombuffer(b"".join(marked) + b"<", np.int8)
        begins_character, signed = data >= -64, data.astype(np.int32).view(np.uint32)  # as C's char is
        at = np.flatnonzero(begins_character[:-1])
        word, n, state = ends.searchsorted(at, "right"), np.zeros(len(at), np.int64), np.full(len(at), FNV_OFFSET)
        words, hashes = [word[:0]], [state[:0]]
        while len(at):
            state, at = (state ^ signed[at]) * FNV_PRIME, at + 1
            whole, last = begins_character[at], at == ends[word]
            n += whole
            lone_mark = (n == 1) & (last | (at - 1 == ends[word] - lengths[word]))
            found = whole & (n >= self.min_n) & ~lone_mark
            words.append(word[found])
            hashes.append(state[found])
            growing = ~last & (n < self.max_n)
            at, word, n, state = at[growing], word[growing], n[growing], state[growing]
        owners = np.concatenate(words)
        starts = np.append(0, np.cumsum(np.bincount(owners, minlength=len(marked))))
        return Hashed(starts, np.concatenate(hashes)[np.argsort(owners, kind="stable")])
