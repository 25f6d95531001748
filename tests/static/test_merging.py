import numpy as np
import pytest
from helpers import knows_topics, mixed_lines, refused, zipf_corpus

import firth
from firth.kernels.shared_rows import SharedTable
from firth.runtime.cluster import Cluster
from firth.static import word2vec
from firth.static.distributed.merging import Merger
from firth.static.sgd.steps import train_steps


class Echo(Cluster):
    """Takes the way through all-reduce, with others that have changed nothing."""

    def sum(self, array):
        return array

    def largest(self, array):
        return array


def merger_of(copies, *, hot, cluster):
    """`copies` is a stack of matrices. Two threads take turns."""
    count, rows, width = copies.shape
    table = SharedTable(copies.reshape(-1, width), rows=rows, copies=count, stride=rows)
    return Merger([table], hot=hot, cluster=cluster, threads=2, on_threads=lambda work: [work(0), work(1)])


@pytest.mark.parametrize("cluster", [Cluster(), Echo(0, 2)])
@pytest.mark.parametrize("width", [1, 16, 48])
@pytest.mark.parametrize("allowance", [0.0, 2.0])
def test_a_merge_matches_numpy_and_takes_only_the_rows_that_are_due(width, cluster, allowance):
    random = np.random.default_rng(0)
    rows = 40
    copies = random.normal(size=(3, rows, width)).astype(np.float32)
    merger = merger_of(copies, hot=4, cluster=cluster)
    base = copies[0].copy()
    changes = random.normal(size=copies.shape) * (random.random((3, rows, 1)) < 0.6)
    changes[:, 0] = changes[0, 0] + 1  # all workers agree on the first row
    changes[:, 1] = 0
    copies += changes
    before = copies.copy()

    summed = changes.sum(axis=0)
    share = np.minimum(1, ((changes**2).sum(axis=(0, 2)) + allowance) / ((summed**2).sum(axis=1) + 1e-30))
    expected = np.tile(base + summed * share[:, None], (3, 1, 1))
    assert np.allclose(expected[:, 0], before[:, 0], atol=1e-5) == (not allowance)  # equal changes are averaged
    for round_number, due in ((1, 4), (6, 8), (4, 16), (merger.cycle, rows)):
        merger.merge(round_number, allowance)
        np.testing.assert_allclose(copies[:, :due], expected[:, :due], atol=1e-5)
        np.testing.assert_array_equal(copies[:, due:], before[:, due:])


def test_only_changed_rows_are_sent():
    copies = np.zeros((1, 1000, 16), np.float32)
    merger = merger_of(copies, hot=1000, cluster=Echo(0, 2))
    copies[0, [3, 500], 15] = 1
    merger.merge(1, allowance=0.0)
    assert merger.bytes == 1000 + 2 * 4 * 17  # a flag for each row, and 17 floats for each of the two


@pytest.mark.parametrize(("own", "other"), [(104, 112), (112, 104)])
def test_machines_that_pad_rows_differently_are_refused(own, other, monkeypatch):
    monkeypatch.setattr(Echo, "largest", lambda _, array: np.maximum(array, [other, -other]))
    with refused("AVX-512.*multiple of 16"):
        merger_of(np.zeros((1, 4, own), np.float32), hot=4, cluster=Echo(0, 2))


METHODS = [firth.SkipGram, firth.CBOW, firth.FastText, firth.GloVe]


@pytest.mark.parametrize("threads", [2, 7])
@pytest.mark.parametrize("kind", METHODS)
def test_deterministic_runs_repeat_and_learn(kind, threads):
    corpus = zipf_corpus()
    run = {"threads": threads, "deterministic": True}
    first, again, other = (firth.train(corpus, kind(dim=16, epochs=2), seed=seed, **run).matrix for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert knows_topics(firth.train(mixed_lines(), kind(dim=16, epochs=50 if kind is firth.GloVe else 5), **run))


def test_a_deterministic_run_keeps_frozen_words_and_reports_divergence(topics, trained):
    run = {"threads": 3, "deterministic": True}
    for kind in METHODS:
        new = firth.train(topics, kind(epochs=1), start=trained, freeze=["cat"], **run)
        assert [np.array_equal(new[word], trained[word]) for word in ("cat", "dog")] == [True, False]
    with refused("diverged"):
        firth.train(topics, firth.SkipGram(dim=16, learning_rate=50, sample=0), **run)
    with refused("for static methods"):
        firth.train(topics, firth.NNLM(), **run)


def test_rounds_grow_as_the_learning_rate_falls(monkeypatch):
    blocks = []
    blocks_before_merge = []
    merge = Merger.merge

    def counted_steps(*arguments, **keywords):
        blocks.append(keywords["key"])
        return train_steps(*arguments, **keywords)

    def counted_merge(merger, round_number, allowance):
        blocks_before_merge.append(len(blocks))
        merge(merger, round_number, allowance)

    monkeypatch.setattr(word2vec, "train_steps", counted_steps)
    monkeypatch.setattr(Merger, "merge", counted_merge)
    firth.train(mixed_lines(), firth.SkipGram(dim=8, epochs=2), threads=2, deterministic=True)
    sizes = [size for size in np.diff(blocks_before_merge).tolist() if size]  # the first merges only compile
    assert sizes[:-1] == sorted(sizes[:-1])
    assert max(sizes) == 3 * sizes[0]
