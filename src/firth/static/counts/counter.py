"""The co-occurrence counter. It needs no hash table and no sort.

An index gives each word's positions. A thread takes a run of words, and adds up one dense row of contexts at a
time. The pairs are stored in tiles of words by contexts, shuffled within each, so that GloVe finds the rows of
neighbouring pairs in the cache.
"""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Float32s, Float64s, Int32s, Int64s
from firth.data.corpus.indexed import IndexedText, count_ids
from firth.kernels.addresses import address, prefetch_to_read
from firth.kernels.bits import one_if
from firth.kernels.compiler import inline, kernel
from firth.kernels.random import below, draw
from firth.kernels.runner import run_blocks
from firth.runtime.progress import progress_bar
from firth.runtime.scratch import large_zeros
from firth.static.counts.any_pair import require_pairs
from firth.static.counts.counted_pairs import CONTEXT, COUNT, RECORD_BYTES, RECORD_COLUMNS, WORD, CountedPairs

TILE_WORDS = 256
PIECE_PAIRS = 1 << 20  # a piece ends with the word that reaches this
RUN_WORK = 4e7  # additions in a run of words, so that the frequent ones are shared out too
BUDGET_PER_THREAD = 8  # pieces. A thread's buffers hold two, so all buffers take a quarter of the budget
LINE_END = -1
POSITIONS_AHEAD = 8  # that the text around a position is prefetched
HALF_CACHE_LINE = 8  # words


class PositionIndex(NamedTuple):
    text: Int32s  # without the words outside the vocabulary, and with `LINE_END` around each line
    starts: Int64s  # word `w` stands at `positions[starts[w]:starts[w + 1]]`
    positions: NDArray[Any]


class CounterBuffers(NamedTuple):
    """One thread's room for a piece."""

    row: Float64s  # one word's count with every context
    contexts: Int32s  # where the row is not zero
    records: Int32s
    counts: Float32s  # the same memory as `records`
    tiled: Int32s

    @staticmethod
    def of_size(words: int, pairs: int) -> "CounterBuffers":
        records, tiled = np.empty((2, pairs, RECORD_COLUMNS), np.int32)
        return CounterBuffers(
            row=np.zeros(words),
            contexts=np.empty(words + 1, np.int32),
            records=records,
            counts=records.view(np.float32),
            tiled=tiled,
        )


def count_pairs(corpus: IndexedText, *, window: int, budget: float, threads: int, progress: bool) -> CountedPairs:
    """`budget` is the bytes of pairs that may stay in memory."""
    require_pairs(corpus)
    words = len(corpus.words)
    index = _index(corpus)
    weights = 1 / np.arange(1, window + 1)
    pairs = CountedPairs(words, budget)

    def count_run(buffers: CounterBuffers, run: tuple[int, int]) -> None:
        word, end = run
        while word < end:
            next_word, size = _count_piece(index, weights, word, end, buffers, pairs.totals)
            if size:
                pairs.add(word, next_word, _tiled(buffers, size, key=word))
            word = next_word

    largest_piece = min(PIECE_PAIRS, TILE_WORDS * words) + words
    affordable_threads = int(budget / (BUDGET_PER_THREAD * RECORD_BYTES * largest_piece))
    threads = min(threads, max(affordable_threads, 2))
    buffers = [CounterBuffers.of_size(words, largest_piece) for _ in range(threads)]
    _count_piece(index, weights, 0, 0, buffers[0], pairs.totals)  # compiles on this thread

    runs = _runs_of_words(index, window)
    done: list[tuple[int, int]] = []
    with progress_bar("Counting", len(runs), progress) as report:
        workers = [partial(count_run, own) for own in buffers]
        run_blocks(workers, runs, collect=lambda run, _: done.append(run), report=lambda: report(len(done), ""))
    pairs.finish()
    return pairs


def _runs_of_words(index: PositionIndex, window: int) -> list[tuple[int, int]]:
    """The first word and the end of each. A run stays within one tile."""
    words = len(index.starts) - 1
    positions_per_run = RUN_WORK / (2 * window)
    by_work = index.starts.searchsorted(np.arange(0, index.starts[-1], positions_per_run))
    by_tile = range(0, words, TILE_WORDS)
    return list(pairwise(np.unique([*by_work, *by_tile, words]).tolist()))


def _index(corpus: IndexedText) -> PositionIndex:
    # The words are counted afresh: with a damaged prepared corpus's own counts, the kernel would write out of bounds.
    counts = count_ids(corpus.ids, len(corpus.spellings))[: len(corpus.words)]
    starts = np.append(0, np.cumsum(counts))
    tokens = int(starts[-1])
    text_size = tokens + len(corpus.line_starts)
    positions = large_zeros(tokens + POSITIONS_AHEAD, np.int32 if text_size < 2**31 else np.int64)
    index = PositionIndex(text=large_zeros(text_size, np.int32), starts=starts, positions=positions)
    _fill_index(corpus.ids, corpus.line_starts, starts[:-1].copy(), index)
    return index


@kernel
def _fill_index(ids: Int32s, line_starts: Int64s, next_free: Int64s, index: PositionIndex) -> None:
    """`next_free` has the place in `index.positions` that each word's next position goes to."""
    index.text[0] = LINE_END
    size = 1
    for line in range(len(line_starts) - 1):
        for position in range(line_starts[line], line_starts[line + 1]):
            word = ids[position]
            if word < len(next_free):
                index.text[size] = word
                index.positions[next_free[word]] = size
                next_free[word] += 1
                size += 1
        index.text[size] = LINE_END
        size += 1


@kernel
def _count_piece(
    index: PositionIndex, weights: Float64s, word: int, end: int, buffers: CounterBuffers, totals: Float64s
) -> tuple[int, int]:
    """Count words until `end` or a full piece. Returns the next word, and the number of records."""
    size = 0
    while word < end and size < PIECE_PAIRS:
        found = _count_row(index, weights, word, buffers)
        for i in range(found):
            context = buffers.contexts[i]
            buffers.records[size, WORD] = word
            buffers.records[size, CONTEXT] = context
            buffers.counts[size, COUNT] = buffers.row[context]
            totals[word] += buffers.row[context]
            buffers.row[context] = 0
            size += 1
        word += 1
    return word, size


@inline
def _count_row(index: PositionIndex, weights: Float64s, word: int, buffers: CounterBuffers) -> int:
    """Fill `buffers.row` and `buffers.contexts` for one word. Returns the number of its contexts.

    The indices are unsigned, because Numba would test a signed one for being negative.
    """
    found = 0
    for i in range(index.starts[word], index.starts[word + 1]):
        centre = address(index.text, index.positions[i])
        upcoming = address(index.text, index.positions[i + POSITIONS_AHEAD])
        for side in (-1, 1):
            prefetch_to_read(upcoming, side * HALF_CACHE_LINE)
            for distance in range(len(weights)):
                context = centre[side * (distance + 1)]
                if context == LINE_END:
                    break
                before = buffers.row[np.uint32(context)]
                buffers.contexts[np.uint64(found)] = context
                buffers.row[np.uint32(context)] = before + weights[np.uint64(distance)]
                found += one_if(before == 0)
    return found


def _tiled(buffers: CounterBuffers, size: int, *, key: int) -> Int32s:
    """The records, sorted by the tile of their context, and shuffled within each tile."""
    tiles = len(buffers.row) // TILE_WORDS + 1
    starts, ends = np.zeros((2, tiles), np.int64)
    _deal(buffers.records[:size], key, starts, ends, buffers.tiled)
    return buffers.tiled[:size]


@kernel
def _deal(records: Int32s, key: int, starts: Int64s, ends: Int64s, tiled: Int32s) -> None:
    """A counting sort by the context's tile, in which each record takes a random place among those before it."""
    for i in range(len(records)):
        ends[_tile_of_context(records, i)] += 1
    size = 0
    for tile in range(len(starts)):
        starts[tile] = size
        size += ends[tile]
        ends[tile] = starts[tile]

    for i in range(len(records)):
        own = _tile_of_context(records, i)
        last = ends[own]
        place = starts[own] + below(draw(key, i), last - starts[own] + 1)
        for column in range(RECORD_COLUMNS):
            tiled[last, column] = tiled[place, column]
            tiled[place, column] = records[i, column]
        ends[own] += 1


@inline
def _tile_of_context(records: Int32s, i: int) -> np.uint32:
    return np.uint32(records[i, CONTEXT]) // TILE_WORDS
