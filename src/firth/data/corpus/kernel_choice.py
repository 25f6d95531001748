"""Whether texts are worth the reader's kernels, which must first be imported, and perhaps compiled.

Python alone splits some 4 MB a second. The import takes a third of a second, and the compile two seconds.
"""

import sys
from collections.abc import Iterable

LEAST_BYTES = 1 << 14  # of one call. Fewer never count, so single texts never wait for Numba
WORTH_IMPORT = 3 << 19  # bytes
WORTH_COMPILE = 10 << 20


class KernelChoice:
    """Many calls that each are too small may still be worth it together."""

    def __init__(self) -> None:
        self._bytes = 0  # that were offered so far

    def is_worth_it(self, texts: Iterable[str]) -> bool:
        """It reads no more of the texts than it must."""
        size = 0
        for text in texts:
            size += len(text.encode(errors="replace"))
            if size >= LEAST_BYTES and self._pays_for(self._bytes + size):
                self._bytes = WORTH_COMPILE  # they are paid for
                return True
        if size >= LEAST_BYTES:
            self._bytes += size
        return False

    @staticmethod
    def _pays_for(size: int) -> bool:
        if size >= WORTH_COMPILE:
            return True
        if size < WORTH_IMPORT and "firth.data.corpus.chunks" not in sys.modules:
            return False

        from firth.data.corpus import chunk_words, chunks  # loads Numba

        return chunks.are_kernels_ready() and chunk_words.is_kernel_ready()


KERNEL_CHOICE = KernelChoice()  # the kernels serve the whole process
