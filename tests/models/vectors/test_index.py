import pickle
import sys

import numpy as np
import pytest
from helpers import random_vectors, refused, warned

import firth


@pytest.fixture(scope="module")
def plain():
    random = np.random.default_rng(0)
    rows = random.normal(size=(60, 22))[random.integers(60, size=6000)] + 0.6 * random.normal(size=(6000, 22))
    return firth.Vectors([f"w{i}" for i in range(6000)], rows * random.uniform(0.1, 9, (6000, 1)))


@pytest.fixture(scope="module")
def indexed(plain):
    return plain.indexed()


def test_the_index_finds_most_neighbours_with_their_exact_scores(plain, indexed):
    words = plain.words[::20]
    pairs = list(zip(indexed.most_similar_batch(words), plain.most_similar_batch(words), strict=True))
    recall = np.mean([len(dict(found).keys() & dict(true).keys()) / 10 for found, true in pairs])
    assert 0.94 < recall < 1
    assert indexed.info()["index"]["recall"] == pytest.approx(recall, abs=0.03)
    for word, (found, _) in zip(words[:20], pairs, strict=False):
        scores = [near.score for near in found]
        assert scores == pytest.approx([plain.similarity(word, near.word) for near in found], abs=1e-5)
        assert (len(found), word in dict(found), scores) == (10, False, sorted(scores, reverse=True))
    assert indexed.most_similar_batch(words, exact=True) == [true for _, true in pairs]


def test_what_the_index_cannot_serve_is_searched_exactly(plain, indexed):
    for asked in ({"k": 3000}, {"k": 9000}, {"within": plain.words[:50]}):
        assert indexed.most_similar("w1", **asked) == plain.most_similar("w1", **asked)
    assert (indexed.most_similar_batch([]), len(indexed.most_similar(np.zeros(22)))) == ([], 10)


def test_a_changed_copy_has_no_index(indexed):
    assert [copy.info()["index"] for copy in (indexed.shrink(max_words=2000), indexed.align(indexed))] == [None, None]


def test_the_command_saves_it_beside_the_model(plain, cli, tmp_path, monkeypatch):
    plain.shrink(precision="int8").save(tmp_path)
    exact = cli("similar", tmp_path, "w7", "--json")
    assert cli("index", tmp_path, "--recall", 0.9, "--json")["recall"] > 0.85
    assert cli("info", tmp_path, "--json")["index"]["probes"] >= 1
    assert cli("similar", tmp_path, "w7", "--exact", "--json") == exact
    assert len({row["word"] for row in cli("similar", tmp_path, "w7", "--json")} & {row["word"] for row in exact}) > 5
    monkeypatch.setitem(sys.modules, "faiss", None)
    with warned(r"firth\[index\]"):
        assert firth.load(tmp_path).most_similar("w7")[0].word == exact[0]["word"]
    with refused(r"firth\[index\]"):
        plain.indexed()
    next(tmp_path.glob("index-*")).unlink()
    assert cli("similar", tmp_path, "w7", "--json") == exact


def test_where_its_openmp_may_clash_faiss_runs_in_another_process(plain, indexed, monkeypatch):
    words = plain.words[:50]
    expected = indexed.most_similar_batch(words)
    monkeypatch.setattr("firth.models.vectors.faiss_index.may_meet_another_openmp", lambda: True)
    monkeypatch.setitem(sys.modules, "faiss", None)  # this process cannot import it
    apart = plain.indexed()
    assert apart.info() == indexed.info()
    assert apart.most_similar_batch(words) == expected
    assert pickle.loads(pickle.dumps(apart)).most_similar_batch(words) == expected


def test_mistakes_are_refused(plain, topics, cli, tmp_path):
    plain.export(tmp_path / "plain.vec")
    assert "--output" in cli("index", tmp_path / "plain.vec", fails=True)
    for call, message in [
        (lambda: plain.indexed(recall=95), "up to 1"),
        (lambda: random_vectors().indexed(), "1,000 words"),
        (lambda: firth.train(topics, firth.OneHot()).indexed(), "One-hot"),
    ]:
        with refused(message):
            call()
