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
from firth.kernels.compiler import kernel
from firth.kernels.random import below, draw
from firth.kernels.runner import run_blocks
from firth.kernels.simd import address, prefetch
from firth.runtime.progress import progress_bar
from firth.runtime.scratch import large_zeros
from firth.static.counts.counted_pairs import CONTEXT, COUNT, RECORD_BYTES, WORD, Pairs
from firth.static.sgd.windows import require_pairs

TILE_WORDS = 256
PIECE_PAIRS = 1 << 20  # a piece ends with the word that reaches this
RUN_WORK = 4e7  # additions in a run of words, so that the frequent ones are shared out too
LINE_END = -1
AHEAD = 8  # positions


class PositionIndex(NamedTuple):
    text: Int32s  # without the words outside the vocabulary, and with `LINE_END` around each line
    starts: Int64s  # word `w` stands at `positions[starts[w]:starts[w + 1]]`
    positions: NDArray[Any]


class Buffers(NamedTuple):
    row: Float64s
    contexts: Int32s  # where the row is not zero
    records: Int32s
    counts: Float32s  # the same memory as `records`
    tiled: Int32s


def count_pairs(corpus: IndexedText, window: int, budget: float, threads: int, progress: bool) -> Pairs:
    require_pairs(corpus)
    words, index = len(corpus.words), _index(corpus)
    weights, pairs = 1 / np.arange(1, window + 1), Pairs(words, budget)
    by_work = index.starts.searchsorted(np.arange(0, index.starts[-1], RUN_WORK / (2 * window)))
    cuts = np.unique([*by_work, *range(0, words, TILE_WORDS), words]).tolist()
    capacity = min(PIECE_PAIRS, TILE_WORDS * words) + words

    def count(buffers: Buffers, run: tuple[int, int]) -> None:
        word, end = run
        while word < end:
            first, (word, size) = word, _count_words(index, weights, word, end, buffers, pairs.totals)
            if size:
                pairs.add(first, word, _tiled(buffers, size, first))

    # Buffers count against the budget too, so a small one allows few threads.
    threads = min(threads, max(int(budget / (8 * RECORD_BYTES * capacity)), 2))
    workers = [partial(count, _buffers(words, capacity)) for _ in range(threads)]
    _count_words(index, weights, 0, 0, workers[0].args[0], pairs.totals)  # compiles on this thread
    done: list[int] = []
    with progress_bar("Counting", len(cuts) - 1, progress) as report:
        run_blocks(workers, pairwise(cuts), lambda run, _: done.append(run[0]), lambda: report(len(done), ""))
    pairs.finish()
    return pairs


def _buffers(words: int, capacity: int) -> Buffers:
    records, tiled = np.empty((2, capacity, COUNT + 1), np.int32)
    return Buffers(np.zeros(words), np.empty(words + 1, np.int32), records, records.view(np.float32), tiled)


def _index(corpus: IndexedText) -> PositionIndex:
    # Counted afresh: with a damaged prepared corpus's own counts, the kernel would write out of bounds.
    starts = np.append(0, np.cumsum(count_ids(corpus.ids, len(corpus.spellings))[: len(corpus.words)]))
    size = int(starts[-1]) + len(corpus.line_starts)
    positions = large_zeros(int(starts[-1]) + AHEAD, np.int32 if size < 2**31 else np.int64)
    index = PositionIndex(large_zeros(size, np.int32), starts, positions)
    _fill_index(corpus.ids, corpus.line_starts, starts[:-1].copy(), index)
    return index


@kernel
def _fill_index(ids: Int32s, line_starts: Int64s, free: Int64s, index: PositionIndex) -> None:
    index.text[0], size = LINE_END, 1
    for line in range(len(line_starts) - 1):
        for position in range(line_starts[line], line_starts[line + 1]):
            word = ids[position]
            if word < len(free):
                index.text[size], index.positions[free[word]] = word, size
                free[word] += 1
                size += 1
        index.text[size] = LINE_END
        size += 1


@kernel
def _count_words(
    index: PositionIndex, weights: Float64s, word: int, end: int, buffers: Buffers, totals: Float64s
) -> tuple[int, int]:
    """Count words until `end` or a full piece. Returns the next word, and the number of records."""
    row, contexts, size = buffers.row, buffers.contexts, 0
    while word < end and size < PIECE_PAIRS:
        found = 0
        for i in range(index.starts[word], index.starts[word + 1]):
            centre, upcoming = address(index.text, index.positions[i]), address(index.text, index.positions[i + AHEAD])
            for side in (-1, 1):
                prefetch(upcoming, side * 8)
                for distance in range(len(weights)):
                    context = centre[side * (distance + 1)]
                    if context == LINE_END:
                        break
                    contexts[np.uint64(found)], before = context, row[np.uint32(context)]
                    row[np.uint32(context)] = before + weights[np.uint64(distance)]
                    found += before == 0
        for i in range(found):
            context = contexts[i]
            buffers.records[size, WORD], buffers.records[size, CONTEXT] = word, context
            buffers.counts[size, COUNT] = row[context]
            totals[word] += row[context]
            row[context] = 0
            size += 1
        word += 1
    return word, size


def _tiled(buffers: Buffers, size: int, key: int) -> Int32s:
    starts, ends = np.zeros((2, len(buffers.row) // TILE_WORDS + 1), np.int64)
    _deal(buffers.records[:size], key, starts, ends, buffers.tiled)
    return buffers.tiled[:size]


@kernel
def _deal(records: Int32s, key: int, starts: Int64s, ends: Int64s, tiled: Int32s) -> None:
    """A counting sort by the context's tile, in which each record takes a random place among those before it."""
    for i in range(len(records)):
        ends[np.uint32(records[i, CONTEXT]) // TILE_WORDS] += 1
    size = 0
    for i in range(len(starts)):
        starts[i], size = size, size + ends[i]
        ends[i] = starts[i]
    for i in range(len(records)):
        tile = np.uint32(records[i, CONTEXT]) // TILE_WORDS
        last, place = ends[tile], starts[tile] + below(draw(key, i), ends[tile] - starts[tile] + 1)
        for column in range(COUNT + 1):
            tiled[last, column] = tiled[place, column]
            tiled[place, column] = records[i, column]
        ends[tile] += 1
