"""Text past a network's length, as overlapping windows."""

from itertools import pairwise
from typing import NamedTuple


class Window(NamedTuple):
    read: slice  # of the text's pieces
    kept: slice  # those that have their best context in this window

    def kept_rows(self, before: int) -> slice:
        """Among the window's tokens, which begin with so many special ones."""
        return slice(before + self.kept.start - self.read.start, before + self.kept.stop - self.read.start)


def cover(pieces: int, size: int, is_causal: bool) -> list[Window]:
    """Each piece is kept once, with half a window before it if causal, and else with an eighth on either side."""
    stride, last = max(size // 2 if is_causal else size - size // 4, 1), max(pieces - size, 0)
    starts = [*range(0, last, stride), last] if pieces else []
    cuts = [start + size if is_causal else (start + size + following) // 2 for start, following in pairwise(starts)]
    spans = zip(starts, [0, *cuts], [*cuts, pieces], strict=False)
    return [Window(slice(start, min(start + size, pieces)), slice(first, end)) for start, first, end in spans]
