"""Kernels that cut UTF-8 text at ASCII whitespace and number the distinct chunks.

Text repeats itself, so the tokenizer, which is slow, need only see each distinct chunk once.
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Bytes, Int32s, Int64s
from firth.kernels.bits import bytes_up_to, eight_bytes, lowest_bit, set_bits
from firth.kernels.compiler import inline, kernel
from firth.kernels.simd import address, prefetch

SLOT_BITS = 20
SPELLING_BYTES = 1 << 24
SHORT = 15  # bytes: a chunk up to this length is its own key
NEWLINE, SPACE = ord("\n"), ord(" ")
PADDING = b" " * 128  # lets kernels read whole vectors past the text's end
GROUP = 64  # chunks whose slots are prefetched together


class Chunks(NamedTuple):
    numbers: Int32s
    line_ends: Int32s  # the number of chunks before each newline
    new: str  # the chunks not seen before, each on a line


class ChunkTable:
    """A hash table of fixed size that is emptied when it fills up. `known` then starts again from 0."""

    def __init__(self) -> None:
        self._slots = np.zeros((1 << SLOT_BITS, 4), np.int64)  # two words of key, the number, the spelling's start
        self._spellings = np.zeros(SPELLING_BYTES, np.uint8)
        self._used = self.known = 0

    def number(self, text: bytes) -> Chunks:
        data = np.frombuffer(text + PADDING, np.uint8)
        edges, line_ends = np.empty(len(data), np.int32), np.empty(len(data), np.int32)
        count, lines = _find_edges(data, edges, line_ends)
        if self.known + count > 0.85 * len(self._slots) or self._used + len(data) > len(self._spellings):
            self._slots = np.zeros((max(len(self._slots), 1 << count.bit_length() + 1), 4), np.int64)
            self._spellings = np.zeros(max(SPELLING_BYTES, 2 * len(data)), np.uint8)
            self._used = self.known = 0
        numbers, before, keys = np.empty(count, np.int32), self._used, np.empty((GROUP, 3), np.int64)
        self._used, self.known = _look_up(data, edges, self._slots, self._spellings, before, self.known, keys, numbers)
        return Chunks(numbers, line_ends[:lines], self._spellings[before : self._used].tobytes().decode())


@kernel
def _find_edges(data: Bytes, edges: Int32s, line_ends: Int32s) -> tuple[int, int]:
    """Write each chunk's start and end in turn, from a bit mask of 64 bytes at a time."""
    found = lines = inside = 0
    for at in range(0, len(data) - 64, 64):
        letters = ~bytes_up_to(data, at, SPACE)
        changes = letters ^ (letters << 1 | inside)
        inside = letters >> 63 & 1
        newlines = bytes_up_to(data, at, NEWLINE) & ~bytes_up_to(data, at, NEWLINE - 1)
        while newlines:
            line_ends[lines] = (found + set_bits(changes & (newlines ^ (newlines - 1)))) >> 1
            lines += 1
            newlines &= newlines - 1
        while changes:
            edges[np.uint64(found)] = at + lowest_bit(changes)
            found += 1
            changes &= changes - 1
    return found >> 1, lines


@inline
def _first_bytes(data: Bytes, start: int, length: int) -> int:
    bits = min(max(length, 0), 8) * 4
    return eight_bytes(data, start) & ((1 << bits << bits) - 1)


@inline
def _mix(first: int, second: int) -> int:
    mixed = first * 0x2545F4914F6CDD1D + second
    return (mixed ^ mixed >> 29) * 0x5851F42D4C957F2D


@inline
def _same_bytes(data: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    difference = 0
    for i in range(0, length, 8):
        difference |= _first_bytes(data, start + i, length - i) ^ _first_bytes(other, other_start + i, length - i)
    return difference == 0


@kernel
def _look_up(
    data: Bytes,
    edges: Int32s,
    slots: Int64s,
    spellings: Bytes,
    used: int,
    known: int,
    keys: Int64s,
    numbers: Int32s,
) -> tuple[int, int]:
    last_slot = len(slots) - 1
    for group in range(0, len(numbers), GROUP):
        size = min(GROUP, len(numbers) - group)
        for i in range(size):
            start = edges[np.uint64(2 * (group + i))]
            length = edges[np.uint64(2 * (group + i) + 1)] - start
            first, second = _first_bytes(data, start, length), _first_bytes(data, start + 8, length - 8)
            if length > SHORT:  # no short chunk has a second word that ends in a zero byte and is not zero
                for at in range(8, length, 8):
                    first = _mix(first, _first_bytes(data, start + at, length - at))
                first, second = first | 1, length << 8
            keys[i, 0], keys[i, 1], keys[i, 2] = first, second, _mix(first, second) >> 32 & last_slot
            prefetch(address(slots, keys[i, 2]), 0)
        for i in range(size):
            start = edges[np.uint64(2 * (group + i))]
            length = edges[np.uint64(2 * (group + i) + 1)] - start
            slot = address(slots, keys[i, 2])
            while not (
                slot[0] == keys[i, 0]
                and slot[1] == keys[i, 1]
                and (length <= SHORT or _same_bytes(data, start, spellings, slot[3], length))
            ):
                if slot[0] == 0:
                    slot[0], slot[1], slot[2], slot[3] = keys[i, 0], keys[i, 1], known, used
                    for at in range(length):
                        spellings[used + at] = data[start + at]
                    spellings[used + length] = NEWLINE
                    used, known = used + length + 1, known + 1
                else:
                    keys[i, 2] = keys[i, 2] + 1 & last_slot
                    slot = address(slots, keys[i, 2])
            numbers[np.uint64(group + i)] = slot[2]
    return used, known


@kernel
def count_words(numbers: Int32s, starts: Int32s) -> int:
    words = 0
    for number in numbers:
        words += starts[np.uint64(number + 1)] - starts[np.uint64(number)]
    return words


@kernel
def expand(numbers: Int32s, line_ends: Int32s, starts: Int32s, words: Int32s, ids: Int32s, id_ends: Int64s) -> None:
    """Replace chunk `n` by `words[starts[n]:starts[n + 1]]`, and count the lines' ends in words."""
    chunk = size = 0
    for line in range(len(line_ends) + 1):
        while chunk < (line_ends[line] if line < len(line_ends) else len(numbers)):
            number = np.uint32(numbers[np.uint64(chunk)])
            for at in range(starts[number], starts[number + 1]):
                ids[np.uint64(size)] = words[np.uint64(at)]
                size += 1
            chunk += 1
        if line < len(line_ends):
            id_ends[line] = size
