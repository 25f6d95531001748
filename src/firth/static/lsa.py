"""Latent semantic analysis (Deerwester et al. 1990, "Indexing by Latent Semantic Analysis").

Each document is a column of weighted word counts, of length 1. The truncated SVD `U S Vᵀ` of that matrix gives
the word vectors `U S^exponent`. A new document folds in as the sum of its words' vectors, weighted in the same way.

    log-entropy   log(1 + count) · (1 - entropy of the word over documents / log(documents + 1))
    tf-idf        count · (1 + log((documents + 1) / (documents with the word + 1)))
"""

import time

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Float32s, Int32s, Int64s
from firth.base.errors import InvalidValueError, option
from firth.base.options import Weighting
from firth.data.corpus.indexed import IndexedText
from firth.kernels.compiler import kernel
from firth.methods.static import LSA
from firth.models.vectors.pooling import Pooler
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense
from firth.runtime.scratch import large_zeros
from firth.static.counts.svd import word_vectors
from firth.static.training.static_run import StaticRun


def train(corpus: IndexedText, method: LSA, run: StaticRun) -> StaticModel:
    started = time.perf_counter()
    _require_size(len(corpus.words), len(corpus.document_starts) - 1, method.dim)
    bags = document_counts(corpus)
    pooler = Pooler(method.weighting, _word_weights(bags, corpus.counts, method.weighting))
    pooler.weigh(bags)
    matrix, record = word_vectors(bags.T.tocsr(), bags, method.dim, method.exponent, run)
    record = {"seconds": round(time.perf_counter() - started, 4), "documents": bags.shape[0], **record}
    return run.result(corpus, method, Dense(matrix), record, pooler=pooler)


def document_counts(corpus: IndexedText) -> csr_array:
    """A row for each document, and a column for each word."""
    documents, size = corpus.document_starts, len(corpus.ids) + 1
    starts, words, counts = (
        np.zeros(len(documents), np.int64),
        large_zeros(size, np.int32),
        large_zeros(size, np.float32),
    )
    _count(corpus.ids, documents, np.zeros(len(corpus.words) + 1, np.int64), starts, words, counts)
    starts = starts.astype(np.int32) if size < 2**31 else starts  # or SciPy would widen the words too
    return csr_array((counts[: starts[-1]], words[: starts[-1]], starts), (len(documents) - 1, len(corpus.words)))


@kernel
def _count(ids: Int32s, documents: Int64s, tally: Int64s, starts: Int64s, words: Int32s, counts: Float32s) -> None:
    size, left_out = 0, len(tally) - 1
    for document in range(len(documents) - 1):
        tally[left_out] = 1
        for position in range(documents[document], documents[document + 1]):
            words[size] = word = min(ids[position], left_out)
            size += tally[word] == 0
            tally[word] += 1
        for i in range(starts[document], size):
            counts[i], tally[words[i]] = tally[words[i]], 0
        starts[document + 1] = size


def _word_weights(bags: csr_array, totals: Int64s, weighting: Weighting) -> Float32s:
    documents, sums = bags.shape[0], np.zeros(len(totals))
    if weighting == "tf-idf":
        np.add.at(sums, bags.indices, 1.0)
        return (1 + np.log((documents + 1) / (sums + 1))).astype(np.float32)
    np.add.at(sums, bags.indices, np.multiply(bags.data, np.log(bags.data), dtype=np.float64))
    return (1 - (np.log(totals) - sums / totals) / np.log(documents + 1)).astype(np.float32)


def _require_size(words: int, documents: int, dim: int) -> None:
    if dim > min(words, documents):
        more_documents = (
            f"Blank lines end a document by default: set {option('documents')} to lines to make each line one"
        )
        cure = more_documents if documents <= words else f"Lower {option('min_count')} for more words"
        raise InvalidValueError(
            f"LSA of dim {dim} needs {dim} documents and as many words, and the corpus has {documents:,} "
            f"document(s) and {words:,} word(s). The largest {option('dim')} that works is "
            f"{min(words, documents)}. {cure}."
        )
