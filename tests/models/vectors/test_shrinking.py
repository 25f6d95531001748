import numpy as np
import pytest
from helpers import random_vectors, refused, warned
from sklearn.decomposition import PCA

import firth


def test_the_most_frequent_or_the_given_words_are_kept(trained):
    top = trained.shrink(max_words=5)
    assert (top.words, top.counts.tolist()) == (trained.words[:5], trained.counts[:5].tolist())
    with warned("1 word.*'zebra'"):
        chosen = trained.shrink(words=["北京", "Cat", "zebra", "cat"])
    assert sorted(chosen.words) == ["cat", "北京"]
    np.testing.assert_array_equal(chosen.matrix, trained[chosen.words])


def test_fewer_dimensions_are_scikit_learns_principal_components():
    vectors = random_vectors()
    found = vectors.shrink(dim=4).matrix
    expected = PCA(4).fit_transform(vectors.matrix.astype(float))
    np.testing.assert_allclose(found * np.sign(found[0] * expected[0]), expected, atol=1e-4)


@pytest.mark.parametrize(("precision", "size", "error"), [("float16", 2, 2**-11), ("int8", 1, 1 / 253)])
def test_fewer_bits_are_stored_and_answer_as_their_values_would(precision, size, error, tmp_path):
    matrix = random_vectors(dim=400).matrix * np.logspace(-2, 2, 200)[:, None]
    matrix[7] = 0
    vectors = firth.Vectors(random_vectors().words, matrix)
    vectors.shrink(precision=precision).save(tmp_path)
    small = firth.load(tmp_path)
    assert next(tmp_path.glob("vectors-*")).stat().st_size == pytest.approx(size * matrix.size, rel=0.02)
    assert (small.info()["precision"], small.matrix.dtype) == (precision, np.float32)
    assert (abs(small.matrix - matrix) <= error * abs(matrix).max(axis=1, keepdims=True)).all()
    plain = firth.Vectors(small.words, small.matrix)
    assert dict(small.most_similar("w3")) == pytest.approx(dict(plain.most_similar("w3")), abs=1e-5)
    texts = ["w1 w9 w1", "w150 w7"]
    np.testing.assert_allclose(small.embed(texts, pooling="sif"), plain.embed(texts, pooling="sif"), atol=1e-4)


def test_unseen_words_stay_in_the_same_space(topics):
    vectors = firth.train(topics, firth.FastText(dim=16, epochs=5, sample=0), threads=1)
    small = vectors.shrink(words=["green", "red", "blue", "cat", "dog", "one", "two"], dim=3, precision="int8")
    assert {word for word, _ in small.most_similar("greenish", 3)} == {"green", "red", "blue"}
    assert small.info()["ngrams"]["used"] < vectors.info()["ngrams"]["used"] / 2


def test_lsa_keeps_the_weights_of_the_words_that_are_left(topics):
    vectors = firth.train(topics, firth.LSA(dim=4))
    small = vectors.shrink(words=["two", "cat", "red"])
    np.testing.assert_allclose(small.embed("cat two two"), vectors.embed("cat two two"), atol=1e-6)


def test_mistakes_are_named(trained):
    for options, cause in [
        ({"dim": 17}, "dim.*16"),
        ({"max_words": 0}, "max_words"),
        ({"precision": "int4"}, "float16"),
        ({"words": ["zebra"]}, "None of the 1"),
    ]:
        with refused(cause):
            trained.shrink(**options)
    with refused("too large for float16"):
        firth.Vectors(["a"], [[1e6]]).shrink(precision="float16")
