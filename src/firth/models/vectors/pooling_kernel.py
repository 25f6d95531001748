"""The weighted sums of `Pooler.pool` in one kernel. It rounds as SciPy does, so a text's vector is the same by both."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from firth.base.arrays import Float32s, Int64s
from firth.kernels.addresses import address
from firth.kernels.compiler import is_ready, kernel
from firth.kernels.primitive import Value, primitive
from firth.kernels.simd import shuffle
from firth.models.vectors.pooling import ROW_BITS, Pooler, SortedRows
from firth.models.vectors.storage import Dense, Storage

WORTH_COMPILE = 2_000_000  # words; by then the reader's kernels have saved more time than this one takes to compile
STEP = 8  # floats
_ROW_MASK = (1 << ROW_BITS) - 1

_words_offered = 0


def prepared_table(storage: Storage, pooler: Pooler, words: int) -> Float32s | None:
    """The table for `pool`, if the kernel can pool it and is worth it. Any compile is done here, where Ctrl-C works."""
    global _words_offered
    if not isinstance(storage, Dense) or storage.precision != "float32" or pooler.rule != "mean":
        return None
    if not (storage.values.flags.c_contiguous and storage.values.flags.aligned):
        return None
    _words_offered += words
    if _words_offered < WORTH_COMPILE and not is_ready(_mean_rows):
        return None
    no_texts = SortedRows(keys=np.zeros(0, np.int64), starts=np.zeros(1, np.int64))
    pool(no_texts, storage.values, storage.values[:0], Pooler())
    return storage.values


def pool(texts: SortedRows, table: Float32s, unseen: Float32s, pooler: Pooler) -> Float32s:
    weights = np.zeros(0, np.float32) if pooler.weights is None else pooler.weights
    pooled = np.zeros((len(texts.starts) - 1, table.shape[1]), np.float32)
    _mean_rows(texts.keys, texts.starts, _read_only(table), _read_only(unseen), _read_only(weights), pooled)
    return pooler.without_common(pooled)


def _read_only(array: Float32s) -> Float32s:
    """A writable array would need a compile of its own."""
    view = np.ascontiguousarray(array, np.float32).view()
    view.flags.writeable = False
    return view


@primitive(types.void)
def _add_product(builder: Any, sums: Value, row: Value, offset: Value, factor: Value) -> None:
    """For `STEP` floats. The product is rounded before it is added, which `simd.add_to` would leave out."""
    kind = ir.VectorType(ir.FloatType(), STEP)
    target, source = (builder.bitcast(builder.gep(start, [offset]), kind.as_pointer()) for start in (sums, row))
    single = builder.insert_element(kind(ir.Undefined), factor, ir.IntType(32)(0))
    product = builder.fmul(builder.load(source, align=4), shuffle(builder, single, single, [0] * STEP))
    builder.store(builder.fadd(builder.load(target, align=4), product), target, align=4)


@kernel
def _mean_rows(
    keys: Int64s, starts: Int64s, table: Float32s, unseen: Float32s, weights: Float32s, pooled: Float32s
) -> None:
    dim = table.shape[1]
    for text in range(len(pooled)):
        sums = address(pooled, text)
        at = starts[text]
        end = starts[text + 1]
        total = np.float32(end - at)
        while at < end:
            first = at
            while at < end and keys[np.uint64(at)] == keys[np.uint64(first)]:
                at += 1
            number = keys[np.uint64(first)] & _ROW_MASK
            share = np.float32(at - first) / total
            if number < len(weights):
                share *= weights[np.uint64(number)]
            row = address(table, number) if number < len(table) else address(unseen, number - len(table))
            d = 0
            while d + STEP <= dim:
                _add_product(sums, row, d, share)
                d += STEP
            while d < dim:
                sums[d] += share * row[d]
                d += 1
