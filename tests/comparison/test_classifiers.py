"""Classifiers, and texts with several labels, in a comparison."""

import pytest
from helpers import random_vectors, refused
from toy_tasks import ANIMALS, FILLERS, label_sets, records

import firth


def scores_of(table):
    return [[score.score for score in row.scores] for row in table.rows]


def test_a_classifier_is_scored_by_its_own_predictions(write, tmp_path):
    vectors = random_vectors([*ANIMALS, *FILLERS])
    test = records("classify", 40, seed=1)
    confused = [row | {"label": row["label"].replace("Fox", "Dog")} for row in records("classify", 60)]
    alone = firth.finetune(None, firth.Classify(), train=confused)
    firth.finetune(vectors, firth.Classify(), train=confused).save(tmp_path / "model")
    share = len([row for row in test if row["label"] != "Fox"]) / len(test)

    table = firth.compare([alone, tmp_path / "model", vectors], benchmark=test)
    assert scores_of(table)[:2] == [[pytest.approx(share)]] * 2
    assert scores_of(table)[2][0] > share
    assert table.rows[0].method == "n-grams"
    assert table.rows[1].bytes == sum(path.stat().st_size for path in (tmp_path / "model").iterdir())

    renamed = [row | {"label": row["label"].upper()} for row in test]
    of_ngrams, of_model, of_vectors = scores_of(firth.compare([alone, tmp_path / "model", vectors], benchmark=renamed))
    assert (of_ngrams, of_model) == ([None], of_vectors)


def test_several_labels_are_compared_by_micro_f1():
    sorter = firth.finetune(None, firth.Classify(multi_label=True), train=label_sets(60))
    test = label_sets(100, seed=1)
    models = [sorter, random_vectors([*ANIMALS, *FILLERS]), random_vectors(FILLERS)]
    table = firth.compare(models, benchmark=test, multi_label=True)
    assert table.rows[0].scores[0].metric == "micro-f1"
    (own,), (knowing,), (blind,) = scores_of(table)
    assert own == pytest.approx(firth.evaluate(sorter, test).score)
    assert knowing > 0.9 > 0.75 > blind
    with refused("multi_label.* is for classify"):
        firth.compare(models, benchmark=test, multi_label=True, task="tag")
