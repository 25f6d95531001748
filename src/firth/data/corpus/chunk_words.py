"""The words that each numbered chunk stands for, and a kernel that puts them in place of the chunks."""

from array import array

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.kernels.compiler import is_ready, kernel

_NOT_ONE = -1


class ChunkWords:
    def __init__(self) -> None:
        self._starts = array("i", [0])  # chunk `n` is the words `ids[starts[n]:starts[n + 1]]`
        self._ids = array("i")
        self._only = array("i")  # most chunks are one word, and this finds it at one look

    def add(self, ids: Int32s, ends: Int32s) -> None:
        """The chunks with the next numbers. Each ends after so many of the ids."""
        is_one_word = np.diff(ends, prepend=0) == 1
        only = np.full(len(ends), _NOT_ONE, np.int32)
        only[is_one_word] = ids[ends[is_one_word] - 1]
        self._only.frombytes(only.tobytes())
        self._starts.frombytes((ends + len(self._ids)).tobytes())
        self._ids.frombytes(ids.tobytes())

    def expand(self, chunks: Int32s, line_ends: Int32s) -> tuple[Int32s, Int64s]:
        """The ids of all the chunks' words, and the number of ids before each line's end."""
        tables = [np.frombuffer(table, np.int32) for table in (self._only, self._starts, self._ids)]
        id_ends = np.empty(len(line_ends), np.int64)
        room = 2 * len(chunks)
        while True:
            ids = np.empty(room, np.int32)
            size = _expand(chunks, line_ends, tables[0], tables[1], tables[2], ids, id_ends)
            if size <= room:
                return ids[:size], id_ends
            room = size


def is_kernel_ready() -> bool:
    return is_ready(_expand)


@kernel
def _expand(
    chunks: Int32s, line_ends: Int32s, only: Int32s, starts: Int32s, words: Int32s, ids: Int32s, id_ends: Int64s
) -> int:
    """Returns the number of ids, of which it writes as many as there is room for."""
    chunk = 0
    size = 0
    for line in range(len(line_ends) + 1):
        has_newline = line < len(line_ends)
        end = line_ends[line] if has_newline else len(chunks)
        while chunk < end:
            number = np.uint32(chunks[np.uint64(chunk)])
            chunk += 1
            if only[number] != _NOT_ONE and size < len(ids):
                ids[np.uint64(size)] = only[number]
                size += 1
                continue
            for at in range(starts[number], starts[number + 1]):
                if size < len(ids):
                    ids[np.uint64(size)] = words[np.uint64(at)]
                size += 1
        if has_newline:
            id_ends[line] = size
    return size
