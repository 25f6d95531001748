import numpy as np
import pytest
from helpers import refused
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.evaluation.in_context import best_threshold

ROWS = [
    "often\tN\t2-2\tthe cat often runs\tthe dog often runs",
    "often\tN\t2-2\tthe cat often runs\tthe dogs often run",
    "zebra\tN\t0-1\tzebra runs\tthe zebra",
]


@pytest.fixture
def wic(write):
    def wic(dev_rows=ROWS, dev_labels="T\nF\nT\n"):
        write("\n".join(ROWS), "train.data.txt")
        write("T\nF\nT\n", "train.gold.txt")
        write("\r\n".join(dev_rows), "dev/dev.data.txt")
        return write(dev_labels, "dev/dev.gold.txt").parents[1]

    return wic


@given(st.lists(st.tuples(st.integers(-4, 4), st.booleans()), min_size=1, max_size=20))
def test_no_threshold_is_better_than_the_chosen_one(items):
    cosines = np.array([value / 4 for value, _ in items])
    same = np.array([label for _, label in items])
    best = max(((cosines > threshold) == same).sum() for threshold in [-2, *cosines])
    assert ((cosines > best_threshold(cosines, same)) == same).sum() == best


def test_the_threshold_is_fitted_on_train_and_scored_on_dev(language_model, wic):
    model = language_model("lstm")
    score = firth.evaluate(model, wic())
    assert (score.metric, score.score, score.covered, score.total) == ("accuracy", 1, 2, 3)
    assert firth.evaluate(model, wic(dev_labels="\ufefff\r\n\r\nt \r\nT")).score == 0
    assert firth.evaluate(model.vectors, wic()).score == firth.evaluate(model, wic(), layer=0).score == 0.5


@pytest.mark.parametrize("kind", ["lstm", "nnlm"])
def test_the_training_split_alone_picks_the_layer(language_model, wic, kind):
    model = language_model(kind)
    folder = wic(dev_labels="F\nT\nT")  # dev would pick layer 0
    score = firth.evaluate(model, folder)
    facts = {detail.metric: detail.score for detail in score.details}
    named = [firth.evaluate(model, folder, layer=layer) for layer in range(len(model.layer_widths))]
    assert facts["accuracy/train"] == max(one.details[0].score for one in named)
    assert score.score == named[facts["layer"]].score < named[0].score


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (ROWS, "T\nF", "2 labels for 3"),
        (ROWS, "T\n?\nT", "line 2"),
        (["a\tN\t5-0\ta\ta"], "T", "no word 5"),
        (["a"], "T", "tabs"),
    ],
)
def test_a_faulty_file_is_refused(trained, wic, rows, labels, message):
    with refused(message):
        firth.evaluate(trained, wic(rows, labels))


def test_the_real_set_is_read_whole(data):
    score = firth.evaluate(firth.load(data / "formats/elmo"), "wic")
    assert (score.covered, score.total, score.details[0].total) == (638, 638, 5428)


def test_one_hot_vectors_of_a_large_vocabulary_are_scored(wic):
    corpus = firth.Corpus.from_texts([["often", *(f"w{number}" for number in range(60_000))]], min_count=1)
    model = firth.train(corpus, firth.OneHot())
    sentence = "often" + " w1" * 9000
    score = firth.evaluate(model, wic([f"often\tN\t0-0\t{sentence}\t{sentence}"] * 2, "T\nF"))
    assert (score.score, score.covered) == (0.5, 2)
