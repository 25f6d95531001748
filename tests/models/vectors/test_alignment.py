import numpy as np
import pytest
from helpers import TOPICS, random_vectors, refused, topic_lines, warned
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group

import firth


def unit(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


@pytest.mark.parametrize("anchors", [None, [f"w{i}" for i in range(50, 90)]])
def test_the_rotation_is_scipys_on_the_shared_words(anchors):
    first = random_vectors()
    second = random_vectors([f"w{i}" for i in range(250, 49, -1)], seed=1)
    shared = anchors or first.words[50:]
    rotation, _ = orthogonal_procrustes(unit(first[shared]), unit(second[shared]))
    np.testing.assert_allclose(first.align(second, words=anchors).matrix, first.matrix @ rotation, atol=1e-4)


def test_ngrams_and_output_weights_turn_too(topics):
    vectors = firth.train(topics, firth.FastText(dim=8, sample=0, epochs=2))
    rotation = ortho_group.rvs(8, 1, 0)
    turned = vectors.align(firth.Vectors(vectors.words, vectors.matrix @ rotation))
    np.testing.assert_allclose(turned["greenish"], vectors["greenish"] @ rotation, atol=1e-2)
    assert dict(turned.predict_word("cat", 24)) == pytest.approx(dict(vectors.predict_word("cat", 24)), rel=1e-3)


@pytest.mark.parametrize("dim", [16, 8])
def test_drift_finds_the_word_that_changed_topic(trained, dim):
    lines = [line.replace("fox", "cat").replace("gold", "fox") for line in topic_lines()]
    top, *others = trained.drift(firth.train(lines, firth.SkipGram(dim=dim, epochs=5, sample=0), threads=1), 5)
    assert (top.word, len(others)) == ("fox", 4)
    assert top.distance > 3 * others[0].distance
    assert {word for word, _ in top.first} < set(TOPICS[0])
    assert {word for word, _ in top.second} < set(TOPICS[1])


def test_mistakes_are_named():
    with refused("dim 12 cannot be rotated onto dim 5"):
        random_vectors().align(random_vectors(dim=5))
    with refused("no word in common"):
        random_vectors().drift(random_vectors(["x", "y"]))
    with refused("Expected vectors"):
        random_vectors().align("model")
    with warned("Only 3 shared"):
        random_vectors().align(random_vectors(3))
