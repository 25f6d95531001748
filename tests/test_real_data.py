import pytest
from helpers import to_gensim

import firth


def neighbours(vectors, word):
    return {near.word for near in vectors.most_similar(word, 20)}


@pytest.fixture(scope="module")
def english(data):
    return firth.train(data / "corpora/enwiki17m.txt.xz", firth.SkipGram(epochs=5, learning_rate=0.025, whitening=0))


def test_english_quality_is_gensims(english):
    assert len(english) == 68_038
    assert neighbours(english, "king") & {"queen", "throne", "prince", "kings"}
    assert firth.evaluate(english, "google", restrict=30_000).score > 0.345
    assert firth.evaluate(english, "ws353").score > 0.62


def test_scores_of_real_vectors_equal_gensims(english, data):
    peer = to_gensim(english)
    accuracy, _ = peer.evaluate_word_analogies(data / "words/questions-words.txt", restrict_vocab=10_000)
    assert firth.evaluate(english, "google", restrict=10_000).score == pytest.approx(accuracy, abs=3e-4)
    pearson, spearman, _ = peer.evaluate_word_pairs(data / "words/simlex999.txt")
    simlex = firth.evaluate(english, "simlex")
    assert simlex.details[0].score == pytest.approx(pearson[0], abs=1e-6)
    # Rounding can swap two cosines that are all but equal. Among 999 pairs a swap moves Spearman's rho by up to 1.2e-5.
    assert simlex.score == pytest.approx(spearman[0], abs=1e-4)


def test_unsegmented_chinese(data):
    vectors = firth.train(data / "corpora/zh-news.txt.xz", firth.SkipGram())
    assert neighbours(vectors, "北京") & {"上海", "天津", "北京市"}
    assert firth.evaluate(vectors, "ws297").score > 0.37


@pytest.mark.slow
@pytest.mark.parametrize("threads", [16, 64])
@pytest.mark.parametrize(("loss", "least"), [("negative", 0.345), ("hierarchical", 0.33)])
def test_quality_holds_on_many_threads(data, threads, loss, least):
    method = firth.SkipGram(epochs=5, learning_rate=0.025, loss=loss)
    vectors = firth.train(data / "corpora/enwiki17m.txt.xz", method, threads=threads)
    assert firth.evaluate(vectors, "google", restrict=30_000).score > least
