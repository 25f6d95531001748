"""A word's character n-grams, hashed exactly as fastText hashes them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Int64s

FNV_OFFSET = np.uint32(2166136261)
FNV_PRIME = np.uint32(16777619)
WITHOUT_NGRAMS = b"</s>"  # fastText's line end
_LAST_CONTINUATION_BYTE = -65  # 0xBF with a sign. In UTF-8, every greater byte begins a character.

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
        """32-bit FNV-1a of each n-gram of `<word>`."""
        marked = [b"" if word == WITHOUT_NGRAMS and not line_end_too else b"<%s>" % word for word in spellings]
        all_owners = [np.zeros(0, np.int64)]
        all_hashes = [np.zeros(0, np.uint32)]
        for owners, hashes in self._by_byte_length(marked):
            all_owners.append(owners)
            all_hashes.append(hashes)
        owners = np.concatenate(all_owners)
        starts = np.append(0, np.cumsum(np.bincount(owners, minlength=len(marked))))
        return Hashed(starts, np.concatenate(all_hashes)[np.argsort(owners, kind="stable")])

    def _by_byte_length(self, words: list[bytes]) -> Iterator[tuple[Int64s, Hashes]]:
        """The word and the hash of each n-gram. One starts at every character, and all grow a byte at a time."""
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        word_ends = np.cumsum(lengths)
        word_starts = word_ends - lengths
        data = np.frombuffer(b"".join(words) + b"<", np.int8)  # one more character shows that the last one has ended
        begins_character = data > _LAST_CONTINUATION_BYTE
        sign_extended = data.astype(np.int32).view(np.uint32)  # fastText's bytes are signed

        at = np.flatnonzero(begins_character[:-1])
        owners = word_ends.searchsorted(at, "right")
        characters = np.zeros(len(at), np.int64)
        hashes = np.full(len(at), FNV_OFFSET)
        while len(at):
            hashes = (hashes ^ sign_extended[at]) * FNV_PRIME
            at = at + 1
            ends_character = begins_character[at]
            ends_word = at == word_ends[owners]
            characters += ends_character
            is_lone_mark = (characters == 1) & (ends_word | (at - 1 == word_starts[owners]))
            is_ngram = ends_character & (characters >= self.min_n) & ~is_lone_mark
            yield owners[is_ngram], hashes[is_ngram]

            grows = ~ends_word & (characters < self.max_n)
            at = at[grows]
            owners = owners[grows]
            characters = characters[grows]
            hashes = hashes[grows]
