"""PPMI with SVD (Levy, Goldberg and Dagan 2015, "Improving Distributional Similarity").

    ppmi(w, c) = max(log(p(c | w) / q(c)) - log shift, 0),   with q(c) proportional to count(c)^smoothing

The truncated SVD `U S Vᵀ` of that sparse matrix gives the word vectors `U S^exponent`.
"""

import time
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Float32s, Int32s
from firth.base.errors import InvalidValueError, option
from firth.data.corpus.indexed import IndexedText
from firth.methods.static import PPMI
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense
from firth.static.counts.cooccurrence import Cooccurrence
from firth.static.counts.svd import word_vectors
from firth.static.training.static_run import StaticRun

TINY_TOTAL = 1e-30  # of a word that is always alone, and so has no pairs


def train(corpus: IndexedText, method: PPMI, run: StaticRun) -> StaticModel:
    started = time.perf_counter()
    words = len(corpus.words)
    if method.dim > words:
        raise InvalidValueError(
            f"PPMI of dim {method.dim} needs as many words, and the corpus has {words:,}. The largest "
            f"{option('dim')} that works is {words}. Lower {option('min_count')} for more words."
        )
    counted = run.counts(corpus, method)
    method = replace(method, window=counted.window)
    ppmi = ppmi_matrix(counted, method, run.threads)
    del counted  # the SVD needs the room
    if not ppmi.nnz:
        raise InvalidValueError(f"No pair of words has a PMI above log {method.shift:g}. Lower {option('shift')}.")
    matrix, record = word_vectors(ppmi, ppmi.T.tocsr(), run, dim=method.dim, exponent=method.exponent)
    record = {"seconds": round(time.perf_counter() - started, 4), "pairs": ppmi.nnz, **record}
    return run.result(corpus, method, Dense(matrix), record)


def ppmi_matrix(counted: Cooccurrence, method: PPMI, threads: int) -> csr_array:
    totals = np.maximum(counted.pairs.totals, TINY_TOTAL)
    smoothed = totals**method.smoothing
    word_terms = np.log(totals * method.shift).astype(np.float32)
    context_terms = np.log(smoothed / smoothed.sum()).astype(np.float32)

    def pmi(words: Int32s, contexts: Int32s, counts: Float32s) -> Float32s:
        return np.log(counts) - word_terms[words] - context_terms[contexts]

    return counted.pairs.positive_matrix(pmi, threads)
