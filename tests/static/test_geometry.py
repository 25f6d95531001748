from dataclasses import replace
from functools import cache

import fasttext
import numpy as np
import pytest
from helpers import knows_topics, mixed_lines, refused, zipf_corpus

import firth

SMALL = {"dim": 16, "epochs": 2}
METHODS = {
    "skipgram": firth.SkipGram(**SMALL),
    "hierarchical": firth.CBOW(**SMALL, loss="hierarchical"),
    "fasttext": firth.FastText(**SMALL, buckets=5000),
    "glove": firth.GloVe(**SMALL),
}
UNSEEN = ["w1234", "w10x"]
NEW_LINES = [[f"w{word}" for word in line] + ["w12new"] for line in np.random.default_rng(0).integers(1, 40, (200, 9))]


@cache
def trained(name, **settings):
    return firth.train(zipf_corpus(), replace(METHODS[name], **settings), threads=1)


def map_between(first, second):
    return np.linalg.lstsq(first.matrix.astype(float), second.matrix, rcond=None)[0]


def chances(vectors, context):
    predicted = dict(vectors.predict_word(context, len(vectors)))
    return [predicted[word] for word in sorted(predicted)]


@pytest.mark.parametrize(("name", "power", "center"), [("skipgram", 0.5, False), ("glove", 0.25, True)])
def test_the_defaults_match_an_svd_of_the_plain_vectors(name, power, center):
    plain = trained(name, whitening=0, **({"center": False} if center else {}))
    weights = plain.counts**0.625
    rows = plain.matrix - np.average(plain.matrix, axis=0, weights=weights) * center
    _, values, axes = np.linalg.svd(rows * np.sqrt(weights)[:, None], full_matrices=False)
    scales = np.minimum(np.sqrt(np.mean(values**2)) / values, 1) ** power
    np.testing.assert_allclose(trained(name).matrix, (rows @ axes.T * scales) @ axes, atol=1e-5)
    assert trained(name).info()["settings"]["whitening"] == power
    assert scales.min() < 0.95


@pytest.mark.parametrize("name", ["skipgram", "hierarchical", "fasttext"])
def test_predictions_are_those_of_the_plain_model(name):
    context = ["w3", "w7", *UNSEEN]
    np.testing.assert_allclose(chances(trained(name), context), chances(trained(name, whitening=0), context), rtol=1e-4)


def test_unseen_words_take_the_same_map_here_and_in_the_fasttext_package(tmp_path):
    plain = trained("fasttext", whitening=0)
    vectors = trained("fasttext")
    np.testing.assert_allclose(vectors[UNSEEN], plain[UNSEEN] @ map_between(plain, vectors), atol=1e-4)
    vectors.export(tmp_path / "model.bin", "fasttext")
    facebook = fasttext.load_model(str(tmp_path / "model.bin"))
    words = vectors.words + UNSEEN
    exported = np.array([facebook[word] for word in words])
    np.testing.assert_allclose(exported, vectors[words], atol=1e-5)
    scores = plain[words] @ plain.parts.output.weights.T
    np.testing.assert_allclose(exported @ facebook.get_output_matrix().T, scores, atol=1e-4)


@pytest.mark.parametrize(("first", "then"), [*zip(METHODS, METHODS, strict=True), ("glove", "fasttext")])
def test_going_on_from_a_whitened_start_is_going_on_from_the_plain_one(first, then, tmp_path):
    trained(first).save(tmp_path)
    plain = trained(first, whitening=0)
    whitening = map_between(plain, trained(first))
    expected, found = (
        firth.train(NEW_LINES, METHODS[then], start=start, freeze=["w3"], threads=1) for start in (plain, tmp_path)
    )
    np.testing.assert_allclose(found.matrix, expected.matrix @ whitening, atol=1e-3)
    np.testing.assert_array_equal(found[["w3", "w50"]], trained(first)[["w3", "w50"]])  # frozen, and absent
    np.testing.assert_array_equal(found.parts.whitening.axes, trained(first).parts.whitening.axes)
    if then != "glove":
        np.testing.assert_allclose(chances(found, "w5 w50"), chances(expected, "w5 w50"), rtol=1e-2)
    if first == "fasttext":
        np.testing.assert_allclose(found[UNSEEN], expected[UNSEEN] @ whitening, atol=1e-3)


def test_a_rotated_start_goes_on_alike_and_a_narrowed_one_as_it_is():
    start = trained("skipgram")
    rotated = start.align(trained("glove"))
    first, second = (firth.train(NEW_LINES, METHODS["skipgram"], start=old, threads=1) for old in (start, rotated))
    old_rows = slice(len(start))
    np.testing.assert_allclose(second.matrix[old_rows], first.matrix[old_rows] @ map_between(start, rotated), atol=0.01)
    assert start.shrink(dim=8).parts.whitening is None


def test_a_start_keeps_its_space():
    imported = firth.Vectors(trained("glove").words, trained("glove").matrix)
    settings = firth.train(NEW_LINES, METHODS["glove"], start=imported).info()["settings"]
    assert (settings["center"], settings["whitening"]) == (False, 0)
    with refused("whitening 0.5, not 0.0.*--whitening"):
        firth.train(NEW_LINES, firth.SkipGram(whitening=0), start=trained("skipgram"))
    with refused("center False, not True"):
        firth.train(NEW_LINES, firth.GloVe(center=True), start=imported)


@pytest.mark.parametrize("text", ["a b", "a b c a"])
@pytest.mark.parametrize("name", METHODS)
def test_a_few_words_stay_plain_by_default_and_finite_if_whitened(name, text):
    lines = [text] * 9
    assert firth.train(lines, METHODS[name]).info()["settings"]["whitening"] == 0
    matrix = firth.train(lines, replace(METHODS[name], whitening=1)).matrix
    assert np.isfinite(matrix).all()
    assert matrix.any(axis=1).all()


@pytest.mark.parametrize(("name", "power"), [("skipgram", 0.5), ("glove", 0)])
def test_in_chinese_only_glove_stays_plain_by_default(name, power):
    lines = [[chr(ord("一") + word) for word in line] for line in np.random.default_rng(0).integers(200, size=(400, 9))]
    settings = firth.train(lines, METHODS[name], threads=1).info()["settings"]
    assert settings["whitening"] == power
    assert not settings.get("center")


def test_whitening_does_not_raise_noise_over_a_few_topics():
    assert knows_topics(firth.train(mixed_lines(), firth.SkipGram(dim=16, epochs=5, sample=0, whitening=1), threads=1))
