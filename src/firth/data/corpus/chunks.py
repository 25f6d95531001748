"""Kernels that cut UTF-8 text at ASCII whitespace and number the distinct chunks.

Text repeats itself, so the tokenizer, which is slow, need only see each distinct chunk once. Indices are unsigned in
the inner loops, which spares Numba's check for negative ones.
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Bytes, Int32s, Int64s
from firth.kernels.bits import bit_at, bytes_up_to, eight_bytes, lowest_bit, push_bit, set_bits
from firth.kernels.compiler import inline, kernel
from firth.kernels.simd import address, prefetch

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
    new: str  # the chunks not seen before, each on a line
    is_fresh: bool  # whether the numbers have started again from 0


class ChunkWords(NamedTuple):
    """Chunk `n` is the words `ids[starts[n]:starts[n + 1]]`."""

    starts: Int32s
    ids: Int32s


class _HashTable(NamedTuple):
    slots: Int64s
    spellings: Bytes  # each followed by a newline
    used_bytes: int
    chunks: int


class ChunkTable:
    """A hash table with linear probing. It has a fixed size, and is emptied when it fills up."""

    def __init__(self) -> None:
        self._table = _empty_table(1 << SLOT_BITS, SPELLING_BYTES)

    def number(self, text: bytes) -> NumberedChunks:
        data = np.frombuffer(text + PADDING, np.uint8)
        edges = np.empty(len(data), np.int32)
        line_ends = np.empty(len(data), np.int32)
        chunks, lines = _find_edges(data, edges, line_ends)
        self._make_room(chunks, len(data))

        before = self._table
        numbers = np.empty(chunks, np.int32)
        probes = np.empty((GROUP, PROBE_COLUMNS), np.int64)
        used_bytes, known = _look_up(data, edges, before, probes, numbers)
        self._table = _HashTable(before.slots, before.spellings, used_bytes, known)
        new = before.spellings[before.used_bytes : used_bytes].tobytes().decode()
        return NumberedChunks(numbers, line_ends[:lines], new, is_fresh=before.chunks == 0)

    def _make_room(self, chunks: int, size: int) -> None:
        table = self._table
        if table.chunks + chunks > MOST_LOAD * len(table.slots) or table.used_bytes + size > len(table.spellings):
            slots = max(len(table.slots), 2 ** (chunks.bit_length() + 1))
            self._table = _empty_table(slots, max(SPELLING_BYTES, 2 * size))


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
    for at in range(0, len(data) - MASK_BYTES, MASK_BYTES):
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
def _first_bytes(data: Bytes, start: int, length: int) -> int:
    """Up to eight bytes as one number."""
    half_of_bits = min(max(length, 0), 8) * 4
    mask = (1 << half_of_bits << half_of_bits) - 1  # one shift by 64 would be undefined
    return eight_bytes(data, start) & mask


@inline
def _mix(first: int, second: int) -> int:
    mixed = first * _FIRST_MULTIPLIER + second
    return (mixed ^ (mixed >> 29)) * _SECOND_MULTIPLIER


@inline
def _key(data: Bytes, start: int, length: int) -> tuple[int, int]:
    """A short chunk's own bytes, or a long one's hash and length."""
    low = _first_bytes(data, start, length)
    high = _first_bytes(data, start + 8, length - 8)
    if length > SHORT:
        for at in range(8, length, 8):
            low = _mix(low, _first_bytes(data, start + at, length - at))
        low |= 1  # 0 marks an empty slot
        high = length << 8  # no short chunk has a zero byte before one that is not
    return low, high


@inline
def _same_bytes(data: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    difference = 0
    for i in range(0, length, 8):
        difference |= _first_bytes(data, start + i, length - i) ^ _first_bytes(other, other_start + i, length - i)
    return difference == 0


@kernel
def _look_up(data: Bytes, edges: Int32s, table: _HashTable, probes: Int64s, numbers: Int32s) -> tuple[int, int]:
    """Write each chunk's number, and return the table's new `used_bytes` and `chunks`."""
    slots, spellings, used_bytes, known = table
    slot_mask = len(slots) - 1
    for group in range(0, len(numbers), GROUP):
        size = min(GROUP, len(numbers) - group)
        for i in range(size):
            start, length = _start_and_length(edges, group + i)
            low, high = _key(data, start, length)
            home = (_mix(low, high) >> 32) & slot_mask
            probes[i, KEY_LOW] = low
            probes[i, KEY_HIGH] = high
            probes[i, HOME_SLOT] = home
            prefetch(address(slots, home), 0)
        for i in range(size):
            start, length = _start_and_length(edges, group + i)
            low = probes[i, KEY_LOW]
            high = probes[i, KEY_HIGH]
            place = probes[i, HOME_SLOT]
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
                    for at in range(length):
                        spellings[used_bytes + at] = data[start + at]
                    spellings[used_bytes + length] = NEWLINE
                    used_bytes += length + 1
                    known += 1
                else:
                    place = (place + 1) & slot_mask
                    slot = address(slots, place)
            numbers[np.uint64(group + i)] = slot[NUMBER]
    return used_bytes, known


def as_word_ids(chunks: NumberedChunks, words: ChunkWords) -> tuple[Int32s, Int64s]:
    """The ids of all the chunks' words, and the number of ids before each newline."""
    ids = np.empty(_count_words(chunks.numbers, words.starts), np.int32)
    id_ends = np.empty(len(chunks.line_ends), np.int64)
    _expand(chunks.numbers, chunks.line_ends, words, ids, id_ends)
    return ids, id_ends


@kernel
def _count_words(numbers: Int32s, starts: Int32s) -> int:
    words = 0
    for number in numbers:
        words += starts[np.uint64(number + 1)] - starts[np.uint64(number)]
    return words


@kernel
def _expand(numbers: Int32s, line_ends: Int32s, words: ChunkWords, ids: Int32s, id_ends: Int64s) -> None:
    chunk = 0
    size = 0
    for line in range(len(line_ends) + 1):
        has_newline = line < len(line_ends)
        end = line_ends[line] if has_newline else len(numbers)
        while chunk < end:
            number = np.uint32(numbers[np.uint64(chunk)])
            for at in range(words.starts[number], words.starts[number + 1]):
                ids[np.uint64(size)] = words.ids[np.uint64(at)]
                size += 1
            chunk += 1
        if has_newline:
            id_ends[line] = size
