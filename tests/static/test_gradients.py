import numpy as np
import pytest
from gradients import COUNTS, WORDS, Experiment
from scipy import stats

import firth
from firth.static.sgd.steps import MEANS_IN_STEP
from firth.static.sgd.windows import FIRST

CASES = [
    *((loss, dim, 5) for loss in ("negative", "nce", "hierarchical", "softmax") for dim in (1, 17, 100)),
    ("negative", 20, 1),
    ("nce", 20, 11),
]


@pytest.mark.parametrize("kind", [firth.SkipGram, firth.CBOW])
@pytest.mark.parametrize(("loss", "dim", "negatives"), CASES)
def test_update_and_loss_match_numpy(kind, loss, dim, negatives):
    centres = MEANS_IN_STEP if kind is firth.CBOW and loss != "softmax" and negatives == 5 else None
    experiment = Experiment(kind(loss=loss, dim=dim, negatives=negatives), centres=centres)
    total, change = experiment.expected()
    assert experiment.summed_loss == pytest.approx(total, rel=1e-3)
    assert experiment.predictions == len(list(experiment.examples()))
    for found, expected in zip(experiment.change, change, strict=True):
        np.testing.assert_allclose(found, expected, atol=0.005 * abs(expected).max())


def test_noise_follows_the_counts_to_the_power_of_three_quarters():
    experiment = Experiment(firth.SkipGram(dim=1), np.zeros(40_000, np.int32))
    firsts = experiment.plan.steps[: experiment.steps, FIRST]
    for column in np.array([experiment.noise_words(position) for position in firsts]).T:
        drawn = np.bincount(column, minlength=WORDS)
        assert stats.chisquare(drawn, COUNTS**0.75 / (COUNTS**0.75).sum() * drawn.sum()).pvalue > 1e-3
