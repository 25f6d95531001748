from dataclasses import replace

import numpy as np
import pytest
from helpers import TOPICS, knows_topics, refused, topic_lines

import firth

LOSSES = ["negative", "hierarchical", "nce", "softmax"]
KINDS = [firth.SkipGram, firth.CBOW]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("threads", [1, 2, 32])
def test_every_loss_learns_topics_and_predicts_words(topics, kind, loss, threads):
    vectors = firth.train(topics, kind(dim=10, loss=loss, epochs=6, sample=0), threads=threads)
    losses = vectors.info()["history"][0]["losses"]
    assert knows_topics(vectors)
    assert len(losses) == 6
    assert losses[-1] < losses[0]
    predicted = vectors.predict_word(["cat", "owl", "not-a-word"], k=1000)
    assert sum(chance for _, chance in predicted) == pytest.approx(1)
    assert sum(chance for word, chance in predicted if word in TOPICS[0]) > 0.9


@pytest.mark.parametrize("loss", LOSSES)
def test_predicted_probabilities_are_the_true_ones(loss):
    centres = np.random.default_rng(0).choice(list("abcd"), 20_000, p=[0.6, 0.25, 0.1, 0.05])
    corpus = firth.Corpus.from_texts([["x", centre] for centre in centres])
    vectors = firth.train(corpus, firth.CBOW(dim=8, loss=loss, sample=0, epochs=5, learning_rate=0.02), threads=1)
    chances = dict(vectors.predict_word("x"))
    assert [chances[word] for word in "abcd"] == pytest.approx([0.6, 0.25, 0.1, 0.05], abs=0.03)


def test_one_thread_and_one_seed_give_identical_vectors(topics):
    first, again, other = (firth.train(topics, firth.CBOW(epochs=2), threads=1, seed=seed) for seed in (7, 7, 8))
    np.testing.assert_array_equal(first.matrix, again.matrix)
    assert not np.array_equal(first.matrix, other.matrix)


def test_the_loss_is_a_mean_for_each_prediction(topics):
    untrained = firth.train(topics, firth.SkipGram(epochs=1, sample=0, negatives=3, learning_rate=1e-12))
    assert untrained.info()["history"][0]["losses"] == [pytest.approx(4 * np.log(2), rel=1e-4)]


@pytest.mark.parametrize("threads", [1, 4])
def test_every_token_of_one_endless_line_trains(write, threads):
    corpus = firth.Corpus.read(write("a b c d e " * 300_000))
    method = firth.SkipGram(dim=4, window=1, sample=0, epochs=1)
    assert firth.train(corpus, method, threads=threads).info()["history"][0]["predictions"] == 2 * (1_500_000 - 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("rate", [5, 1e6, 1e300])
def test_a_diverged_run_is_an_error_that_names_the_cure(topics, kind, loss, rate):
    with refused("diverged.*learning_rate"):
        firth.train(topics, kind(loss=loss, learning_rate=rate, sample=0, epochs=2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dim": 0}, "dim.*1 or more"),
        ({"dim": 2.5}, "dim.*whole number"),
        ({"dim": True}, "dim.*whole number"),
        ({"window": -1}, "window.*from 1 to"),
        ({"epochs": 0}, "epochs.*from 1 to"),
        ({"negatives": 0}, "negatives.*from 1 to"),
        ({"learning_rate": -0.1}, "learning_rate.*above 0"),
        ({"learning_rate": float("nan")}, "learning_rate.*above 0"),
        ({"sample": -1}, "sample.*0 or more"),
        ({"loss": "hinge"}, "negative, hierarchical, nce, softmax"),
    ],
)
def test_bad_settings_are_refused_with_the_allowed_range(settings, message):
    with refused(message) as error:
        firth.SkipGram(**settings)
    assert isinstance(error.value, ValueError)


@pytest.mark.parametrize("keywords", [{"threads": 0}, {"threads": -1}, {"seed": -1}])
def test_a_bad_run_is_refused_before_the_corpus_is_read(keywords):
    with refused(f"{next(iter(keywords))}.*whole number"):
        firth.train("missing.txt", firth.SkipGram(), **keywords)


@pytest.mark.parametrize("method", ["skipgram", firth.SkipGram, None])
def test_a_method_must_be_an_instance(topics, method):
    with refused(r"firth.SkipGram\(\)"):
        firth.train(topics, method)


def test_matrices_that_cannot_fit_are_refused_with_their_size(topics):
    with refused(r"would need [\d,.]+ GB.*dim"):
        firth.train(topics, firth.SkipGram(dim=10**12))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("texts", "message"), [(["a", "b"] * 9, "two words"), (["a a"] * 9, "1 word")])
def test_text_with_nothing_to_learn_is_refused(loss, texts, message):
    with refused(message):
        firth.train(firth.Corpus.from_texts(texts), firth.SkipGram(loss=loss, sample=0))


def test_paths_and_texts_stand_in_for_a_corpus(write, topics):
    path = write("\n".join(topic_lines()))
    method = firth.CBOW(dim=np.int64(4), epochs=1)
    expected = firth.train(topics, method, threads=1).matrix
    for source in (path, str(path), [path], [str(path)], iter(topic_lines()), map(str.split, topic_lines())):
        np.testing.assert_array_equal(firth.train(source, method, threads=1).matrix, expected)
    with refused("missing.txt"):
        firth.train(["missing.txt"], method)


def test_defaults_suit_a_small_vocabulary(topics):
    assert knows_topics(firth.train(topics, firth.SkipGram()))
    assert knows_topics(firth.train(topics, firth.CBOW()))


def test_subsampling_that_leaves_nothing_is_refused(topics):
    with refused("Raise sample"):
        firth.train(topics, firth.SkipGram(sample=1e-20, epochs=1))


@pytest.mark.parametrize(
    "method",
    [firth.CBOW(negatives=103), firth.CBOW(window=50), firth.FastText(architecture="cbow", window=50)],
    ids=["much noise", "wide", "wide fasttext"],
)
def test_cbow_does_not_overshoot_on_a_few_words(method):
    random = np.random.default_rng(0)
    kinds = [["cat", "dog", "fox", "hen"], ["red", "blue", "green", "pink"]]
    lines = [random.choice(kinds[line % 2], 1000).tolist() for line in range(10)]
    vectors = firth.train(lines, replace(method, dim=32, epochs=3), threads=1)
    assert {near.word for near in vectors.most_similar("cat", 3)} == {"dog", "fox", "hen"}


def test_skipgram_bears_a_high_rate_on_a_few_words():
    random = np.random.default_rng(0)
    kinds = [[f"{kind}{number}" for number in range(10)] for kind in ("cat", "red")]
    lines = [random.choice(kinds[line % 2], 100).tolist() for line in range(100)]
    vectors = firth.train(lines, firth.SkipGram(dim=32, epochs=3, learning_rate=0.1), threads=1)
    assert all(near.word.startswith("cat") for near in vectors.most_similar("cat0", 5))
