"""Supervised files, against the `fasttext` package."""

import copy
import pickle

import fasttext
import numpy as np
import pytest
from helpers import refused, warned
from tickets import probabilities, texts_of, tickets, tickets_with_several_labels

import firth
from firth.models.vectors.storage import unit

# With under 11 threads, the end of fastText's new matrix is stray memory.
SMALL = {"dim": 7, "bucket": 3000, "epoch": 15, "lr": 0.5, "thread": 11, "verbose": 0}
ODD = ["Refunds café 北京 please", "the\tparcel\0my\u00a0help  again", "my __label__x refund", "parcel </s> refund"]
TEXTS = [*texts_of(tickets(30, seed=1)), *ODD]


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    """Some labels are as common as others, or as two others together, which tests the ties of the tree."""
    path = tmp_path_factory.mktemp("supervised") / "lines.txt"
    examples = [*tickets(300), *[("my cat", "pets")] * 50, *[("the law", "legal")] * 50]
    path.write_text("".join(f"__label__{label} {text}\n" for text, label in examples), "utf-8")
    return path


def saved(facebook, folder):
    facebook.save_model(str(folder / "model.bin"))
    return folder / "model.bin"


def supervised(lines, **settings):
    return fasttext.train_supervised(str(lines), **SMALL | settings)


def assert_predicts_alike(model, facebook, atol=1e-4):
    results = model.predict(TEXTS)
    for text, result in zip(TEXTS, results, strict=True):
        theirs = {
            label.removeprefix("__label__"): value for value, label in facebook.f.predict(f"{text}\n", -1, 0, "strict")
        }
        assert result.probabilities == pytest.approx(dict.fromkeys(result.probabilities, 0) | theirs, abs=atol)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"wordNgrams": 3},
        {"wordNgrams": 2, "minn": 1, "maxn": 4},
        {"loss": "hs", "wordNgrams": 2},
        {"loss": "ova", "minn": 2, "maxn": 3},
        {"loss": "ns", "neg": 2},
    ],
    ids=str,
)
def test_it_predicts_as_the_package_does(lines, tmp_path, settings):
    facebook = supervised(lines, **settings)
    step_of_the_sigmoid_table = 0.008
    atol = step_of_the_sigmoid_table if settings.get("loss") in ("ova", "ns") else 1e-4
    assert_predicts_alike(firth.load(saved(facebook, tmp_path)), facebook, atol)


@pytest.mark.parametrize("settings", [{}, {"cutoff": 400, "qnorm": True, "dsub": 3}], ids=str)
def test_a_quantized_file_too(lines, tmp_path, settings):
    facebook = supervised(lines, wordNgrams=2, minn=2, maxn=3, bucket=1000)
    facebook.quantize(**settings)
    path = saved(facebook, tmp_path)
    model = firth.load(path)
    assert_predicts_alike(model, facebook)
    words = [*model.encoders[0].words, "refunds"]
    np.testing.assert_allclose(
        unit(model.encoders[0][words]), unit(np.array([facebook[word] for word in words])), atol=1e-5
    )

    whole = path.read_bytes()
    for kept in (len(whole) // 20, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:kept])
        with refused("cut off or damaged"):
            firth.load(path)


def test_one_against_all_gives_several_labels(write, tmp_path):
    examples = tickets_with_several_labels(600)
    text = "".join(" ".join([*(f"__label__{label}" for label in labels), text]) + "\n" for text, labels in examples)
    path = write(text, "lines.txt")
    model = firth.load(saved(supervised(path, loss="ova", epoch=40), tmp_path))
    assert firth.evaluate(model, path).score > 0.95


def test_a_prefix_of_its_own_stays_in_the_labels(lines, write, tmp_path):
    path = write(lines.read_text("utf-8").replace("__label__", "#"), "lines.txt")
    model = firth.load(saved(supervised(path, label="#"), tmp_path))
    assert model.predict("my refund")[0].label == "#billing"
    assert model.predict("my #login refund") == model.predict("my refund")


@pytest.fixture(scope="module")
def published(lines):
    return saved(supervised(lines, wordNgrams=2, epoch=40), lines.parent)


def test_it_is_an_ordinary_task_model(published, lines, tmp_path):
    model = firth.load(published)
    assert firth.evaluate(model, lines).score > 0.95
    assert model.predict("please help with my refund", explain=True)[0].evidence[0].ngram == "refund"
    with warned("no word that the model knows"):
        model.predict("zzz qqq")
    model.save(tmp_path / "saved")
    for other in (firth.load(tmp_path / "saved"), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert other.predict(TEXTS) == model.predict(TEXTS)
    with refused("as it stands"):
        firth.load(published, lowercase=True)


def test_the_weights_of_a_texts_ngrams_add_up_to_its_logit(published):
    model = firth.load(published)
    logits = np.log(probabilities(model, TEXTS))
    weights = [sum(added.values()) for (added,) in model._ngram_weights(TEXTS, [["billing"]] * len(TEXTS))]
    np.testing.assert_allclose(weights, logits[:, 0] - logits.mean(axis=1), atol=1e-3)


def test_convert_shrinks_it_or_writes_its_words(published, lines, cli, tmp_path):
    cli("convert", published, tmp_path / "small", "--max-features=500", "--precision=int8")
    small = firth.load(tmp_path / "small")
    assert (small.info()["features"], small.info()["precision"]) == (500, "int8")
    assert firth.evaluate(small, lines).score > 0.9
    cli("convert", published, tmp_path / "words.vec")
    assert firth.load(tmp_path / "words.vec").words == firth.load(published).encoders[0].words
