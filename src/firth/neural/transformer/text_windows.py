"""Text past a network's length, as overlapping windows."""

from itertools import pairwise
from typing import NamedTuple


class Window(NamedTuple):
    read: slice  # of the text's pieces
    kept: slice  # those that have their best context in this window

    def kept_rows(self, before: int) -> slice:
        """The kept pieces among the window's tokens, which begin with `before` special ones."""
        shift = before - self.read.start
        return slice(self.kept.start + shift, self.kept.stop + shift)


def cover(pieces: int, size: int, is_causal: bool) -> list[Window]:
    """Each piece is kept once, with half a window before it if causal, and else with an eighth on either side."""
    if not pieces:
        return []
    stride = size // 2 if is_causal else size - size // 4
    last_start = max(pieces - size, 0)
    starts = [*range(0, last_start, max(stride, 1)), last_start]

    # A causal window keeps its pieces up to its end. Any other keeps them up to the middle of the overlap.
    borders = [0]
    for start, next_start in pairwise(starts):
        end = start + size
        borders.append(end if is_causal else (next_start + end) // 2)
    borders.append(pieces)
    return [
        Window(read=slice(start, min(start + size, pieces)), kept=slice(*kept))
        for start, kept in zip(starts, pairwise(borders), strict=True)
    ]
