"""The linear head's mathematics, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import optimize, sparse, special
from tickets import CUES, texts_of, tickets

from firth.data.text.tokenizer import Tokenizer
from firth.kernels.simd import LANES
from firth.static.svm import calibration, key_counts
from firth.static.svm.design import CountedTexts
from firth.static.svm.dual_steps import take_steps
from firth.static.svm.folds import folds_of, held_out_of
from firth.static.svm.solver import OneAgainstRest, Solver, Strengths

EXAMPLES = tickets(60, noise=0.2)
TRUTH = np.array([[label == own for label in CUES] for _, own in EXAMPLES])
PROBLEMS = [OneAgainstRest(0, Strengths(1.0, 0.3, 2.0)), OneAgainstRest(2, Strengths(0.2, 1.0, 0.5))]
EMPHASIS = 2.0
ALL_TEXTS = np.arange(len(EXAMPLES))


@pytest.fixture(scope="module")
def solver():
    counted = CountedTexts(texts_of(EXAMPLES), [], Tokenizer(), threads=1, report=lambda share: None)
    vectors = np.random.default_rng(0).normal(size=(len(EXAMPLES), 5)).astype(np.float32) / 2
    design = counted.design(counted.feature_table(10_000), vectors)
    return Solver(design, sparse.csc_array(TRUTH), seed=0, threads=1, emphasis=EMPHASIS)


def dense_rows(design, strengths):
    """The whole design matrix, and the strength of each of its columns."""

    def dense(rows, width):
        return sparse.csr_array((rows.values, rows.columns, rows.starts), (len(rows.starts) - 1, width)).toarray()

    subwords = dense(design.subwords, design.features)
    words = dense(design.words, design.features)
    characters = dense(design.characters, design.features) + dense(design.tokens, len(subwords)) @ subwords
    rows = np.hstack([words + characters, design.vectors, np.ones((len(words), 1))])
    of_ngrams = np.where(words.any(axis=0), strengths.words, strengths.characters)
    return rows, np.concatenate([of_ngrams, [strengths.vectors] * design.vectors.shape[1], [max(strengths) / 2]])


def test_the_steps_follow_the_gradient_as_numpy_has_it(solver):
    lanes = solver.start(PROBLEMS)
    order = np.random.default_rng(1).integers(len(EXAMPLES), size=200)
    gains = np.zeros(LANES, np.float32)
    take_steps(solver.design, lanes, order, gains)

    for lane, (label, strengths) in enumerate(PROBLEMS):
        rows, scales = dense_rows(solver.design, strengths)
        signs = np.where(TRUTH[:, label], 1, -1)
        hessian = (rows * scales) @ rows.T * np.outer(signs, signs) + np.diag(np.where(signs > 0, 1 / EMPHASIS, 1))
        start = np.append(np.zeros(len(scales) - 1), signs.mean())
        shortfalls = 1 - signs * (rows @ start)
        duals = np.zeros(len(rows))
        for text in order:
            gradient = hessian[text] @ duals - shortfalls[text]
            duals[text] = max(duals[text] - gradient / hessian[text, text], 0)
        np.testing.assert_allclose(lanes.duals[:, lane], duals, atol=1e-5)
        np.testing.assert_allclose(lanes.weights[:, lane], start + scales * (rows.T @ (signs * duals)), atol=1e-5)
        assert gains[lane] == pytest.approx(duals @ shortfalls - duals @ hessian @ duals / 2, rel=1e-4)


def test_it_ends_where_the_gradient_of_the_loss_is_zero(solver):
    lanes = solver.start(PROBLEMS)
    solver.fit(lanes, ALL_TEXTS[:40], tolerance=1e-3)
    solver.fit(lanes, ALL_TEXTS, tolerance=1e-12)

    for lane, (label, strengths) in enumerate(PROBLEMS):
        rows, scales = dense_rows(solver.design, strengths)
        signs = np.where(TRUTH[:, label], 1, -1)
        weights = lanes.weights[:, lane]
        start = np.append(np.zeros(len(scales) - 1), signs.mean())
        errors = np.where(signs > 0, EMPHASIS, -1) * np.maximum(1 - signs * (rows @ weights), 0)
        assert abs((weights - start) / scales - rows.T @ errors).max() < 5e-3
        np.testing.assert_allclose(solver.scores(lanes, ALL_TEXTS)[:, lane], rows @ weights, atol=1e-5)


def test_the_temperature_is_the_likeliest():
    random = np.random.default_rng(0)
    scores = random.normal(size=(3000, 6)).astype(np.float32) / 3
    labels = (7 * scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    truth = np.eye(6, dtype=bool)[labels]
    best = optimize.minimize_scalar(lambda slope: -special.log_softmax(slope * scores, axis=1)[truth].mean())
    found = calibration.of_softmax(scores, truth)
    assert found.slopes[0] == pytest.approx(best.x, rel=0.01)
    errors = special.softmax(best.x * scores, axis=1) - truth
    assert found.loss == pytest.approx(np.mean(np.sum(errors**2, axis=1)), rel=0.01)


def test_a_few_right_texts_leave_some_doubt():
    truth = np.eye(2, dtype=bool)[[0, 1, 0, 1]]
    scores = np.where(truth, 1, -1).astype(np.float32)
    assert 0.8 < special.expit(2 * calibration.of_softmax(scores, truth).slopes[0]) < 0.95


def test_each_labels_sigmoid_is_found():
    random = np.random.default_rng(0)
    scores = random.normal(-0.5, 0.5, size=(30_000, 3)).astype(np.float32)
    slopes = [2.0, 7.0, 4.0]
    offsets = [-3.0, 1.0, 0.0]
    found = calibration.of_sigmoids(scores, random.random(scores.shape) < special.expit(scores * slopes + offsets))
    np.testing.assert_allclose(found.slopes, slopes, atol=0.25)
    np.testing.assert_allclose(found.offsets, offsets, atol=0.15)


def test_folds_share_each_label_evenly_and_keep_groups_together():
    labels = np.array([0] * 50 + [1] * 10 + [2, 2])
    groups = [number // 2 for number in range(len(labels))]
    folds = folds_of(groups, labels, seed=3)
    assert sorted(held_out_of(folds)) == list(range(60))  # label 2 has one group
    for fold in folds:
        assert np.bincount(labels[fold.held_out]).tolist() == [10, 2]
        assert sorted([*fold.train, *fold.held_out]) == list(range(len(labels)))
        assert not {groups[text] for text in fold.train} & {groups[text] for text in fold.held_out}


def test_counts_add_up_over_blocks(monkeypatch):
    monkeypatch.setattr(key_counts, "LEAST_MERGED", 10)
    blocks = np.random.default_rng(0).integers(1, 50, size=(20, 2, 30))
    counts = key_counts.KeyCounts()
    for keys, own in blocks:
        counts.add(keys.astype(np.uint32), own)
    keys, totals = counts.totals()
    assert keys.tolist() == np.unique(blocks[:, 0]).tolist()
    assert totals.tolist() == np.bincount(blocks[:, 0].ravel(), blocks[:, 1].ravel())[keys].tolist()
