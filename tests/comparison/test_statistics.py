import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.linear_model import Ridge

from firth.comparison import bootstrap, probe, ridge
from firth.comparison.bootstrap import Outcome


def test_each_resample_has_scipys_spearman():
    random = np.random.default_rng(0)
    ratings = random.integers(5, size=60)
    covered = np.arange(60) > 9
    cosines = (ratings + random.normal(size=60)).round(1)
    (counts,) = bootstrap.draw_resamples(60, seed=1)
    filled = np.where(covered, cosines, np.median(cosines[covered]))
    expected = [stats.spearmanr(filled.repeat(row), ratings.repeat(row)).statistic for row in counts[:20]]
    assert bootstrap.scores(Outcome(cosines, covered, ratings=ratings), [counts])[:20] == pytest.approx(expected)
    assert (counts[0] == 1).all() and (counts.sum(axis=1) == 60).all()


def resampled(right, blocks):
    return bootstrap.scores(Outcome(right, np.ones(len(right), bool)), blocks)[1:]


def test_an_interval_of_accuracy_is_the_binomial_one():
    found = bootstrap.interval(resampled(np.arange(3000) < 2100, bootstrap.draw_resamples(3000, seed=1)))
    assert found == pytest.approx(stats.binomtest(2100, 3000).proportion_ci(), abs=0.003)


def test_pairing_finds_a_small_but_steady_difference():
    items = np.arange(400)
    blocks = bootstrap.draw_resamples(400, seed=1)
    best, steady, unrelated = (resampled(right, blocks) for right in (items < 212, items < 200, items % 2 == 0))
    p_steady, p_unrelated, p_same = bootstrap.p_values(best, [steady, unrelated, best])
    assert p_steady < 0.01 and p_unrelated > 0.3 and p_same == 1


def test_equal_models_seldom_differ_by_chance():
    random = np.random.default_rng(0)
    blocks = bootstrap.draw_resamples(200, seed=1)
    pairs = [sorted(random.random((2, 200)) < 0.6, key=sum) for _ in range(400)]
    found = [bootstrap.p_values(resampled(best, blocks), [resampled(other, blocks)])[0] for other, best in pairs]
    assert 0.01 < np.mean(np.array(found) < 0.05) < 0.08


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_probe_is_ridge_regression(form):
    random = np.random.default_rng(0)
    features = random.poisson(0.3, (80, 30)).astype(np.float32)
    targets = random.normal(size=(80, 3))
    expected = Ridge(alpha=ridge.PENALTY).fit(features, targets)
    weights, biases = ridge.Ridge(form(features)).fit(targets.astype(np.float32))
    np.testing.assert_allclose(weights, expected.coef_.T, atol=1e-3)
    np.testing.assert_allclose(biases, expected.intercept_, atol=1e-3)


def test_the_probe_is_never_scored_on_what_it_saw():
    random = np.random.default_rng(0)
    features = random.normal(size=(300, 600)).astype(np.float32)
    labels = random.integers(2, size=300)
    assert (probe.predictions(features, labels, np.arange(300) % 5) == labels).mean() < 0.6
