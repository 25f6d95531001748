import numpy as np
import pytest
from helpers import knows_topics, mixed_lines, refused, zipf_corpus

import firth
from firth.kernels.rows import aligned_zeros
from firth.static.sgd.glove_steps import GloVeWeights, fit_pairs

WORDS = 7


def stanford_steps(vectors, biases, pairs, method):
    """AdaGrad with sums of squares that start at 1, as Stanford's code has it. Returns the loss and the sums."""
    sums = np.ones_like(vectors)
    bias_sums = np.ones_like(biases)
    loss = 0
    for word, context, count in pairs:
        rows = [word, WORDS + context]
        error = vectors[rows[0]] @ vectors[rows[1]] + biases[rows].sum() - np.log(count)
        gradient = min(1, (count / method.x_max) ** method.alpha) * error
        loss += gradient * error / 2
        steps = method.learning_rate * gradient * vectors[rows[::-1]]
        vectors[rows] -= steps / np.sqrt(sums[rows])
        sums[rows] += steps**2
        biases[rows] -= gradient / np.sqrt(bias_sums[rows])
        bias_sums[rows] += gradient**2
    return loss, sums


@pytest.mark.parametrize("dim", [1, 17, 100])
def test_updates_and_loss_match_numpy(dim):
    random = np.random.default_rng(0)
    method = firth.GloVe(x_max=20, alpha=0.6, learning_rate=0.05)
    size = 300
    records = random.integers(WORDS, size=(size, 3), dtype=np.int32)
    records.view(np.float32)[:, 2] = counts = np.exp(random.uniform(-2, 5, size))
    weights = GloVeWeights.random(WORDS, dim, seed=0)
    found = weights.matrix[::2, :dim]
    found[:] = random.normal(size=found.shape) * 0.5 * dim**-0.25
    vectors = found.astype(float)
    biases = weights.biases[:, 0].astype(float)

    loss, _ = stanford_steps(vectors, biases, zip(*records.T[:2], counts, strict=True), method)
    assert fit_pairs(weights, records, method, aligned_zeros(2, size)) == pytest.approx(loss, rel=1e-3)
    np.testing.assert_allclose(found, vectors, atol=2e-3)
    np.testing.assert_allclose(weights.biases[:, 0], biases, atol=2e-3)


def test_the_sums_of_small_steps_are_stanfords_on_average():
    random = np.random.default_rng(0)
    method = firth.GloVe(learning_rate=0.01)
    size = 8000
    records = random.integers(WORDS, size=(size, 3), dtype=np.int32)
    records.view(np.float32)[:, 2] = counts = np.exp(random.uniform(1, 4, size))
    weights = GloVeWeights.random(WORDS, 16, seed=0)
    weights.matrix[::2] = random.normal(size=(2 * WORDS, 16)) * 0.4
    vectors = weights.matrix[::2].astype(float)

    _, sums = stanford_steps(
        vectors, weights.biases[:, 0].astype(float), zip(*records.T[:2], counts, strict=True), method
    )
    fit_pairs(weights, records, method, aligned_zeros(2, size))
    found_sums = weights.matrix[1::2].astype(float) ** -2
    assert (found_sums - 1).sum() == pytest.approx((sums - 1).sum(), rel=0.05)
    np.testing.assert_allclose(weights.matrix[::2], vectors, atol=2e-3)


@pytest.mark.parametrize("threads", [1, 16])
def test_it_learns_topics_and_its_loss_falls(threads):
    vectors = firth.train(mixed_lines(), firth.GloVe(dim=16, epochs=50), threads=threads)
    losses = vectors.info()["history"][0]["losses"]
    assert knows_topics(vectors)
    assert losses[-1] < losses[0] / 10


def test_one_thread_and_one_seed_give_identical_vectors():
    first, again, other = (firth.train(zipf_corpus(), firth.GloVe(epochs=2), threads=1, seed=s) for s in (1, 1, 2))
    np.testing.assert_array_equal(first.matrix, again.matrix)
    assert not np.array_equal(first.matrix, other.matrix)


def test_a_start_that_fits_the_counts_badly_is_not_taken_for_divergence():
    corpus = zipf_corpus()
    alike = np.random.default_rng(0).normal(1, 0.1, size=(len(corpus.words), 16))
    vectors = firth.train(corpus, firth.GloVe(epochs=10), start=firth.Vectors(corpus.words, alike), threads=1)
    losses = vectors.info()["history"][-1]["losses"]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_divergence_names_the_rate(topics, rate):
    with refused("learning_rate"):
        firth.train(topics, firth.GloVe(learning_rate=rate))
