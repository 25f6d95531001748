import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import cg

from firth.comparison import probe, ridge


def bags(labels, count=1000, words=400):
    """Each text has frequent words, and one that hints at its label."""
    random = np.random.default_rng(0)
    truth = random.integers(labels, size=count)
    tokens = np.column_stack([random.zipf(1.3, (count, 8)) % words, words - 1 - truth % 100])
    rows = np.arange(count).repeat(tokens.shape[1])
    counts = sparse.csr_array((np.ones(tokens.size, np.float32), (rows, tokens.ravel())), (count, words))
    return counts, truth, np.arange(count) % probe.FOLDS


def exact_scores(features, labels, folds):
    scores = np.zeros((len(labels), labels.max() + 1))
    for fold in range(probe.FOLDS):
        rows = features[folds != fold]
        targets = np.eye(labels.max() + 1)[labels[folds != fold]]
        centre = rows.mean(axis=0)
        gram = (rows - centre).T @ (rows - centre) + ridge.PENALTY * np.eye(len(centre))
        weights = np.linalg.solve(gram, (rows - centre).T @ targets)
        scores[folds == fold] = (features[folds == fold] - centre) @ weights + targets.mean(axis=0)
    return scores


@pytest.mark.parametrize("is_sparse", [True, False])
def test_each_prediction_is_the_best_label_of_exact_ridge_regression(is_sparse):
    counts, labels, folds = bags(3 * probe.LABELS_AT_ONCE + 1)
    dense = counts.toarray()
    predicted = probe.predictions(counts if is_sparse else dense, labels, folds)

    dense = dense.astype(float)
    if is_sparse:
        scaled = dense / np.linalg.norm(dense, axis=1, keepdims=True)
    else:
        scaled = (dense - dense.mean(axis=0)) / dense.std(axis=0).clip(1e-6) / np.sqrt(dense.shape[1])
    scores = exact_scores(scaled, labels, folds)
    np.testing.assert_allclose(scores[np.arange(len(labels)), predicted], scores.max(axis=1), atol=1e-4)


def costs(labels, monkeypatch):
    """The labels of all steps of conjugate gradients together, and the peak of memory."""
    problem = bags(labels)
    used_words = len(np.unique(problem[0].indices))
    columns = []

    def counted(system, moments, **options):
        return cg(system, moments, callback=lambda weights: columns.append(weights.size // used_words), **options)

    with monkeypatch.context() as patch:
        patch.setattr(ridge, "cg", counted)
        tracemalloc.start()
        try:
            probe.predictions(*problem)
            return sum(columns), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


def test_ten_times_the_labels_take_ten_times_the_work_at_most_and_no_more_memory(monkeypatch):
    few_columns, few_bytes = costs(50, monkeypatch)
    many_columns, many_bytes = costs(500, monkeypatch)
    assert many_columns <= 10 * few_columns
    assert many_bytes < 1.5 * few_bytes
