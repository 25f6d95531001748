"""Text as a language model reads it: one stream of ids, with a mark before, between and after the lines."""

from dataclasses import dataclass

import numpy as np

from firth.base.arrays import Int32s
from firth.runtime.scratch import Spool, slices_of

MARK, UNKNOWN, FIRST_WORD = range(3)  # the ids

HELD_OUT_SHARE = 0.05
MOST_HELD_OUT_TOKENS = 20_000
LEAST_HELD_OUT_TOKENS = 200
HELD_OUT_PARTS = 10  # spread over the text, which may be sorted by topic


@dataclass(frozen=True)
class Stream:
    ids: Int32s  # a word outside the vocabulary has an id past it, for models that read its spelling
    spellings: list[str]  # of every id

    @property
    def tokens(self) -> int:
        """The number of words and line ends."""
        return len(self.ids) - 1

    def split(self) -> "tuple[Stream, Stream | None]":
        """The text to train on, and some to validate on if there is enough."""
        held_out = min(int(self.tokens * HELD_OUT_SHARE), MOST_HELD_OUT_TOKENS)
        if held_out < LEAST_HELD_OUT_TOKENS:
            return self, None
        part_size = held_out // HELD_OUT_PARTS
        cuts = []
        for end in np.linspace(0, self.tokens, HELD_OUT_PARTS + 1).astype(np.int64)[1:]:
            cuts.append(self._next_mark(end - part_size, within=part_size))
            cuts.append(self._next_mark(end, within=part_size))
        parts = np.split(self.ids, cuts)  # trained on and held out in turn, and then the last mark
        return self._joined(parts[:-1:2]), self._joined(parts[1::2])

    def shard(self, number: int, shards: int) -> "Stream":
        """One of so many equal parts, of one token at least."""
        start = self.tokens * number // shards
        end = max(self.tokens * (number + 1) // shards, start + 1)
        return Stream(self.ids[start : end + 1], self.spellings)

    def _next_mark(self, place: int, within: int) -> int:
        """The place itself if no mark is that near."""
        is_mark = self.ids[place : place + within] == MARK
        return place + int(is_mark.argmax())

    def _joined(self, parts: list[Int32s]) -> "Stream":
        """With one mark between the parts."""
        ids = Spool(np.int32)
        ids.append(MARK)
        for part in parts:
            if len(part) and part[0] == MARK:
                part = part[1:]
            for stretch in slices_of(len(part)):
                ids.append(part[stretch])
            if len(part) and part[-1] != MARK:
                ids.append(MARK)
        return Stream(ids.finish(), self.spellings)
