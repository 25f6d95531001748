import tracemalloc

import numpy as np
import pytest
from helpers import refused

import firth

WORDS = 60_000


@pytest.fixture(scope="module")
def large():
    return firth.train(firth.Corpus.from_texts([[f"w{i}" for i in range(WORDS)]], min_count=1), firth.OneHot())


def test_words_are_axes_and_texts_are_bags():
    vectors = firth.train(firth.Corpus.from_texts("b a a c a b", min_count=1), firth.OneHot())
    np.testing.assert_array_equal(vectors.matrix, np.eye(3))
    assert (vectors.similarity("a", "b"), vectors.similarity("a", "A")) == (0, 1)
    assert vectors.embed(["c a c d", "b"]).tolist() == [[1, 0, 2], [0, 1, 0]]
    assert vectors.bag_of_words(["c a c d", ""]).toarray().tolist() == [[1, 0, 2], [0, 0, 0]]
    assert vectors.most_similar([0.0, 3.0, 4.0], 2) == [("c", pytest.approx(0.8)), ("b", pytest.approx(0.6))]


def test_every_query_is_answered_without_a_square_array(large, write, tmp_path):
    large.save(tmp_path / "model")
    tracemalloc.start()
    vectors = firth.load(tmp_path / "model")
    assert vectors["w7"].nonzero()[0].tolist() == [7]
    assert vectors.most_similar("w0", 2) == vectors.analogy("w9", "w8", "w0", 2) == [("w1", 0), ("w2", 0)]
    assert vectors.most_similar("w5", within=["w9"]) == [("w9", 0)]
    assert vectors.encode("w3 w4")[0].matrix.argmax(axis=1).tolist() == [3, 4]
    assert vectors.embed("w3", pooling="sif").argmax() == 3
    assert firth.evaluate(vectors, write("w5 w6 w7 w8\nw5 w6 w7 w0\n")).score == 0.5
    score = firth.evaluate(vectors, write("w1 w2 1\nw1 w3 2\nw1 w4 3\n"))
    assert (score.score, score.covered) == (None, 3)
    assert vectors.shrink(max_words=5).matrix.shape == (5, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * WORDS**2 / 50


def test_a_huge_dense_array_is_refused_with_its_size(large, tmp_path):
    with refused("14.4 GB"):
        _ = large.matrix
    with refused("14.4 GB"):
        large[large.words]
    with refused("4.8 GB.*bag_of_words"):
        large.embed(["w1"] * 20_000)
    for format in ("word2vec-text", "fasttext"):
        with refused("14.4 GB"):
            large.export(tmp_path / "out", format)
    assert not any(tmp_path.iterdir())
