"""Thresholds, scores and results of tasks with labels, without any model."""

import pickle
from copy import deepcopy
from dataclasses import asdict

import numpy as np
import pytest
from helpers import warned
from sklearn import metrics

import firth
from firth.models.tasks import thresholds
from firth.models.tasks.definition import Example
from firth.models.tasks.guessing import warn_if_no_better
from firth.models.tasks.labels import OneLabel, SeveralLabels

NAMES = list("abcd")


def drawn(count, seed):
    """Probabilities, and labels that are drawn from them."""
    random = np.random.default_rng(seed)
    probabilities = random.beta(0.4, 1.5, (count, len(NAMES)))
    return probabilities, random.random(probabilities.shape) < probabilities


def examples_of(true):
    return [Example(("text",), tuple(np.array(NAMES)[row].tolist())) for row in true]


def micro_f1(true, probabilities, threshold, always_one=False):
    chosen = thresholds.chosen_labels(probabilities, np.array(threshold), always_one)
    return 2 * (true & chosen).sum() / (true.sum() + chosen.sum())


@pytest.mark.parametrize("always_one", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_shared_threshold_is_the_best_of_all(monkeypatch, always_one, dtype):
    monkeypatch.setattr(thresholds, "HALF_TRUST", 1e12)
    probabilities, true = drawn(60, 0)
    probabilities = probabilities.round(1).clip(0.01, 0.99).astype(dtype)  # with ties
    found = thresholds.best_thresholds(probabilities, true, always_one)
    best = max(micro_f1(true, probabilities, cut, always_one) for cut in np.linspace(0, 1, 201))
    assert micro_f1(true, probabilities, found, always_one) == best


def test_a_label_whose_probabilities_are_too_low_gets_a_threshold_of_its_own():
    scale = np.array([1, 1, 1, 0.2])
    held_out, held_out_true = drawn(3000, 0)
    fresh, true = drawn(3000, 1)
    found = thresholds.best_thresholds(held_out * scale, held_out_true, always_one=False)
    assert found[3] < found[:3].min() / 2
    best_shared = max(micro_f1(true, fresh * scale, cut) for cut in np.linspace(0, 1, 101))
    assert micro_f1(true, fresh * scale, found) > best_shared + 0.03


def test_thresholds_without_any_true_label_are_a_half():
    assert thresholds.best_thresholds(np.full((3, 2), 0.2), np.zeros((3, 2), bool), False).tolist() == [0.5, 0.5]


def test_labels_come_likeliest_first_and_one_is_given_if_all_texts_had_one():
    probabilities = np.array([[0.6, 0.1, 0.9, 0.3], [0.1, 0.2, 0.1, 0.1]])
    for always_one, expected in [(False, []), (True, ["b"])]:
        definition = SeveralLabels(labels=NAMES, thresholds=[0.5, 0.5, 0.5, 0.25], always_one=always_one, rules=2)
        assert [result.labels for result in definition.predictions(probabilities)] == [["c", "a", "d"], expected]


def test_scores_of_several_labels_are_scikit_learns():
    probabilities, true = drawn(200, 0)
    definition = SeveralLabels(labels=NAMES, rules=2)
    score = definition.score("x", examples_of(true), definition.predictions(probabilities))
    found = {part.metric: part.score for part in (score, *score.details)}
    predicted = probabilities >= 0.5
    expected = {
        "micro-f1": metrics.f1_score(true, predicted, average="micro"),
        "macro-f1": metrics.f1_score(true, predicted, average="macro"),
        "precision": metrics.precision_score(true, predicted, average="micro"),
        "recall": metrics.recall_score(true, predicted, average="micro"),
        "exact-match": metrics.accuracy_score(true, predicted),
        "f1/c": metrics.f1_score(true[:, 2], predicted[:, 2]),
    }
    assert score.metric == "micro-f1"
    assert {metric: found[metric] for metric in expected} == pytest.approx(expected)
    constant = [np.broadcast_to(np.unpackbits(np.uint8(number))[4:], true.shape) for number in range(1, 16)]
    best_guess = max(metrics.f1_score(true, guess, average="micro") for guess in constant)
    assert definition.guessing_score(examples_of(true)) == pytest.approx(best_guess)


def test_a_result_that_waits_for_its_probabilities_is_like_any_other():
    def fresh():
        return OneLabel(labels=["a", "b"], rules=2).predictions(np.tile([0.25, 0.75], (1000, 1)))[0]

    plain = firth.Prediction("b", 0.75, {"a": 0.25, "b": 0.75})
    assert fresh() == deepcopy(fresh()) == pickle.loads(pickle.dumps(fresh())) == plain
    assert (asdict(fresh()), repr(fresh())) == (asdict(plain), repr(plain))
    assert len(pickle.dumps(fresh())) < 300  # without the other rows


@pytest.mark.filterwarnings("error")
def test_a_model_that_guesses_is_warned_of():
    definition = OneLabel(labels=NAMES, rules=2)

    def judge(true, predicted):
        examples = [Example(("text",), label) for label in true]
        score = definition.score("dev", examples, [firth.Prediction(label, 1, {}) for label in predicted])
        warn_if_no_better(definition, examples, score.as_json(), "Try this.")

    with warned("no better than always guessing.* 0.750, against 0.750. Try this."):
        judge("aaab", "aaaa")
    with warned("hardly better.* gives 'a' to 95% of them"):
        judge("abcd" * 5, "ab" + "a" * 18)
    judge("aaabb", "aaaab")
    judge("aa", "aa")
