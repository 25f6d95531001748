"""The scores of labels, entities and answers, against their peers."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import f1_score as entity_f1
from seqeval.metrics.sequence_labeling import get_entities
from sklearn import metrics

import firth
from firth.base.options import RULES
from firth.data.labelled import entities
from firth.data.scores import ConfusionMatrix, answer_match
from firth.neural.tasks.problems.problem import Example
from firth.neural.tasks.problems.tags import Tags

BIO = ["O", "B-X", "I-X", "B-Y", "I-Y"]


@given(st.lists(st.sampled_from([*BIO, "E-X", "S-X", "E-Y", "S-Y"]), max_size=12))
def test_entities_are_seqevals(tags):
    assert [(label, first, end - 1) for first, end, label in entities.chunks_of(tags)] == get_entities(tags)


def test_entity_f1_is_seqevals():
    true, predicted = np.random.default_rng(0).choice(BIO, (2, 50, 6)).tolist()
    results = [firth.Tagging([], [], tags, [], []) for tags in predicted]
    problem = Tags(labels=BIO, unit="words", scheme="BIO", rules=RULES)
    score = problem.score("", [Example((), tags) for tags in true], results)
    assert score.score == pytest.approx(entity_f1(true, predicted))
    each = [detail.score for detail in score.details if detail.metric.startswith("f1/")]
    assert each == pytest.approx(entity_f1(true, predicted, average=None))


def test_label_scores_are_scikit_learns():
    true, predicted = np.random.default_rng(0).choice(list("abc"), (2, 80), p=[0.6, 0.3, 0.1]).tolist()
    confusion = ConfusionMatrix(zip(true, predicted, strict=True))
    assert confusion.accuracy == pytest.approx(metrics.accuracy_score(true, predicted))
    assert confusion.macro_f1 == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    assert confusion.rates(["b"])["precision"] == pytest.approx(
        metrics.precision_score(true, predicted, average=None)[1]
    )
    assert [[*row.values()] for row in confusion.table.values()] == metrics.confusion_matrix(true, predicted).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_the_path_is_the_best_valid_one(seed):
    def is_valid(tags):
        return all(tag[0] != "I" or tag[1:] == before[1:] for before, tag in pairwise(["O", *tags]))

    logs = np.random.default_rng(seed).normal(size=(4, len(BIO)))
    paths = [path for path in product(range(len(BIO)), repeat=4) if is_valid([BIO[i] for i in path])]
    assert tuple(entities.best_valid_path(logs, BIO)) == max(paths, key=lambda path: logs[range(4), path].sum())


@pytest.mark.parametrize(
    ("predicted", "answers", "expected"),
    [
        ("The  Denver Broncos.", ["denver broncos"], (1, 1)),
        ("within a cloud", ["cloud", "a cloud of ice"], (2 / 3, 0)),
        ("", ["cloud"], (0, 0)),
        ("北京市。", ["在北京"], (2 / 3, 0)),
        ("《红楼梦》", ["红楼梦"], (1, 1)),
    ],
)
def test_answers_are_scored_as_in_squad(predicted, answers, expected):
    assert answer_match(predicted, answers) == pytest.approx(expected)
