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
from firth.kernels.bits import one_if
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
    _require_size(words=len(corpus.words), documents=len(corpus.document_starts) - 1, dim=method.dim)
    bags = document_counts(corpus)
    pooler = Pooler(method.weighting, _word_weights(bags, corpus.counts, method.weighting))
    pooler.weigh(bags)
    matrix, record = word_vectors(bags.T.tocsr(), bags, run, dim=method.dim, exponent=method.exponent)
    record = {"seconds": round(time.perf_counter() - started, 4), "documents": bags.shape[0], **record}
    return run.result(corpus, method, Dense(matrix), record, pooler=pooler)


def document_counts(corpus: IndexedText) -> csr_array:
    """A row for each document, and a column for each word."""
    documents = len(corpus.document_starts) - 1
    most_entries = len(corpus.ids) + 1
    starts = np.zeros(documents + 1, np.int64)
    words = large_zeros(most_entries, np.int32)
    counts = large_zeros(most_entries, np.float32)
    tally = np.zeros(len(corpus.words) + 1, np.int64)
    _count(corpus.ids, corpus.document_starts, tally, starts=starts, words=words, counts=counts)

    if most_entries < 2**31:
        starts = starts.astype(np.int32)  # or SciPy would widen the words too
    entries = starts[-1]
    return csr_array((counts[:entries], words[:entries], starts), shape=(documents, len(corpus.words)))


@kernel
def _count(
    ids: Int32s, document_starts: Int64s, tally: Int64s, starts: Int64s, words: Int32s, counts: Float32s
) -> None:
    """Fill the three arrays of a CSR matrix. The last place of `tally` serves all words outside the vocabulary."""
    left_out = len(tally) - 1
    size = 0
    for document in range(len(document_starts) - 1):
        tally[left_out] = 1  # so it is never new, and gets no entry
        for position in range(document_starts[document], document_starts[document + 1]):
            word = min(ids[position], left_out)
            words[size] = word
            size += one_if(tally[word] == 0)
            tally[word] += 1
        for i in range(starts[document], size):
            counts[i] = tally[words[i]]
            tally[words[i]] = 0
        starts[document + 1] = size


def _word_weights(bags: csr_array, totals: Int64s, weighting: Weighting) -> Float32s:
    documents = bags.shape[0]
    if weighting == "tf-idf":
        documents_with_word = np.zeros(len(totals))
        np.add.at(documents_with_word, bags.indices, 1.0)
        return (1 + np.log((documents + 1) / (documents_with_word + 1))).astype(np.float32)
    counts_times_logs = np.zeros(len(totals))
    np.add.at(counts_times_logs, bags.indices, np.multiply(bags.data, np.log(bags.data), dtype=np.float64))
    entropy = np.log(totals) - counts_times_logs / totals
    return (1 - entropy / np.log(documents + 1)).astype(np.float32)


def _require_size(*, words: int, documents: int, dim: int) -> None:
    largest = min(words, documents)
    if dim <= largest:
        return
    if documents <= words:
        cure = f"Blank lines end a document by default: set {option('documents')} to lines to make each line one"
    else:
        cure = f"Lower {option('min_count')} for more words"
    raise InvalidValueError(
        f"LSA of dim {dim} needs {dim} documents and as many words, and the corpus has {documents:,} "
        f"document(s) and {words:,} word(s). The largest {option('dim')} that works is {largest}. {cure}."
    )
