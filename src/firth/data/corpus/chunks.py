"""Kernels that cut UTF-8 text at ASCII whitespace and number the distinct chunks.

Text repeats itself, so the tokenizer, which is slow, need only see each distinct chunk once. Indices are unsigned in
the inner loops, which spares Numba's check for negative ones.
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Bytes, Int32s, Int64s
from firth.kernels.addresses import address, prefetch
from firth.kernels.bits import bit_at, bytes_up_to, copy_bytes, first_bytes, lesser, lowest_bit, push_bit, set_bits
from firth.kernels.compiler import inline, is_ready, kernel

SLOT_BITS = 20
SPELLING_BYTES = 1 << 24
MOST_LOAD = 0.85  # the share of the slots that may be taken
SHORT = 15  # bytes: a chunk up to this length is its own key
GROUP = 64  # chunks whose slots are prefetched together

NEWLINE = ord("\n")
SPACE = ord(" ")
MASK_BYTES = 64  # that one bit mask stands for
PADDING = b" " * (2 * MASK_BYTES)  # lets kernels read whole vectors past the text's end

# The columns of a slot, which is empty while its KEY_LOW is 0.
SLOT_COLUMNS = 4
KEY_LOW, KEY_HIGH, NUMBER, SPELLING_START = range(SLOT_COLUMNS)
# A probe has a chunk's key in the same two columns, and then the slot to try first.
PROBE_COLUMNS = 3
HOME_SLOT = 2

_FIRST_MULTIPLIER = 0x2545F4914F6CDD1D
_SECOND_MULTIPLIER = 0x5851F42D4C957F2D


class NumberedChunks(NamedTuple):
    numbers: Int32s
    line_ends: Int32s  # the number of chunks before each newline
    new: bytes  # the chunks not seen before, each on a line
    is_fresh: bool  # whether the numbers have started again from 0


class _HashTable(NamedTuple):
    slots: Int64s
    spellings: Bytes  # each followed by a newline
    used_bytes: int
    chunks: int


class ChunkTable:
    """A hash table with linear probing. It grows up to a fixed size, and is emptied when that fills up."""

    def __init__(self) -> None:
        self._table = _empty_table(slots=1, spelling_bytes=0)

    def number(self, text: bytes) -> NumberedChunks:
        data, edges, line_ends = _cut(text)
        self._make_room(len(edges) // 2, len(data))
        before = self._table
        numbers = self._add(data, edges)
        new = before.spellings[before.used_bytes : self._table.used_bytes].tobytes()
        return NumberedChunks(numbers, line_ends, new, is_fresh=before.chunks == 0)

    def _add(self, data: Bytes, edges: Int32s) -> Int32s:
        numbers = np.empty(len(edges) // 2, np.int32)
        probes = np.empty((GROUP, PROBE_COLUMNS), np.int64)
        used_bytes, known = _look_up(data, edges, self._table, probes, numbers)
        self._table = self._table._replace(used_bytes=used_bytes, chunks=known)
        return numbers

    def _make_room(self, chunks: int, size: int) -> None:
        table = self._table
        slots = _slots_for(table.chunks + chunks)
        has_room_to_spell = table.used_bytes + size <= len(table.spellings)
        if slots <= len(table.slots) and has_room_to_spell:
            return
        if slots > 1 << SLOT_BITS or not has_room_to_spell:
            self._table = _empty_table(_slots_for(2 * chunks), max(SPELLING_BYTES, 2 * size))
            return
        self._table = _empty_table(slots, len(table.spellings))
        data, edges, _ = _cut(table.spellings[: table.used_bytes].tobytes())
        self._add(data, edges)  # in the same order, so they keep their numbers


def _slots_for(chunks: int) -> int:
    return 1 << int(chunks / MOST_LOAD + 1).bit_length()


def _cut(text: bytes) -> tuple[Bytes, Int32s, Int32s]:
    """The padded text, each chunk's start and end in turn, and the number of chunks before each newline."""
    data = np.frombuffer(text + PADDING, np.uint8)
    edges = np.empty(len(data), np.int32)
    line_ends = np.empty(len(data), np.int32)
    chunks, lines = _find_edges(data, edges, line_ends)
    return data, edges[: 2 * chunks], line_ends[:lines].copy()


def _empty_table(slots: int, spelling_bytes: int) -> _HashTable:
    return _HashTable(
        slots=np.zeros((slots, SLOT_COLUMNS), np.int64),
        spellings=np.zeros(spelling_bytes, np.uint8),
        used_bytes=0,
        chunks=0,
    )


@inline
def _without_lowest_bit(mask: int) -> int:
    return mask & (mask - 1)


@inline
def _up_to_lowest_bit(mask: int) -> int:
    return mask ^ (mask - 1)


@kernel
def _find_edges(data: Bytes, edges: Int32s, line_ends: Int32s) -> tuple[int, int]:
    """Write each chunk's start and end in turn, and return the numbers of chunks and of lines."""
    found = 0
    lines = 0
    last_visible = 0  # the last bit of the mask before
    for mask in range(len(data) // MASK_BYTES):
        at = mask * MASK_BYTES
        visible = ~bytes_up_to(data, at, SPACE)
        changes = visible ^ push_bit(visible, last_visible)
        last_visible = bit_at(visible, MASK_BYTES - 1)
        newlines = bytes_up_to(data, at, NEWLINE) & ~bytes_up_to(data, at, NEWLINE - 1)
        while newlines:
            edges_before = found + set_bits(changes & _up_to_lowest_bit(newlines))
            line_ends[lines] = edges_before // 2
            lines += 1
            newlines = _without_lowest_bit(newlines)
        while changes:
            edges[np.uint64(found)] = at + lowest_bit(changes)
            found += 1
            changes = _without_lowest_bit(changes)
    return found // 2, lines


@inline
def _start_and_length(edges: Int32s, chunk: int) -> tuple[int, int]:
    start = edges[np.uint64(2 * chunk)]
    end = edges[np.uint64(2 * chunk + 1)]
    return start, end - start


@inline
def _mix(first: int, second: int) -> int:
    mixed = first * _FIRST_MULTIPLIER + second
    return (mixed ^ (mixed >> 29)) * _SECOND_MULTIPLIER


@inline
def _key(data: Bytes, start: int, length: int) -> tuple[int, int]:
    """A short chunk's own bytes, or a long one's hash and length."""
    low = first_bytes(data, start, length)
    high = first_bytes(data, start + 8, length - 8)
    if length > SHORT:
        at = 8
        while at < length:
            low = _mix(low, first_bytes(data, start + at, length - at))
            at += 8
        low |= 1  # 0 marks an empty slot
        high = length << 8  # no short chunk has a zero byte before one that is not
    return low, high


@inline
def _same_bytes(data: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    while length > 0 and first_bytes(data, start, length) == first_bytes(other, other_start, length):
        start += 8
        other_start += 8
        length -= 8
    return length <= 0


@kernel
def _look_up(data: Bytes, edges: Int32s, table: _HashTable, probes: Int64s, numbers: Int32s) -> tuple[int, int]:
    """Write each chunk's number, and return the table's new `used_bytes` and `chunks`."""
    slots, spellings, used_bytes, known = table
    slot_mask = len(slots) - 1
    for group in range(0, len(numbers), GROUP):
        size = lesser(GROUP, len(numbers) - group)
        for i in range(size):
            start, length = _start_and_length(edges, group + i)
            low, high = _key(data, start, length)
            home = (_mix(low, high) >> 32) & slot_mask
            probe = address(probes, i)
            probe[KEY_LOW] = low
            probe[KEY_HIGH] = high
            probe[HOME_SLOT] = home
            prefetch(address(slots, home), 0)
        for i in range(size):
            start, length = _start_and_length(edges, group + i)
            probe = address(probes, i)
            low = probe[KEY_LOW]
            high = probe[KEY_HIGH]
            place = probe[HOME_SLOT]
            slot = address(slots, place)
            while not (
                slot[KEY_LOW] == low
                and slot[KEY_HIGH] == high
                and (length <= SHORT or _same_bytes(data, start, spellings, slot[SPELLING_START], length))
            ):
                if slot[KEY_LOW] == 0:
                    slot[KEY_LOW] = low
                    slot[KEY_HIGH] = high
                    slot[NUMBER] = known
                    slot[SPELLING_START] = used_bytes
                    spelling = address(spellings, used_bytes)
                    copy_bytes(spelling, address(data, start), length)
                    spelling[length] = NEWLINE
                    used_bytes += length + 1
                    known += 1
                else:
                    place = (place + 1) & slot_mask
                    slot = address(slots, place)
            numbers[np.uint64(group + i)] = slot[NUMBER]
    return used_bytes, known


def are_kernels_ready() -> bool:
    return is_ready(_find_edges) and is_ready(_look_up)
