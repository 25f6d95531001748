import numpy as np
import pytest
from helpers import knows_topics, mixed_lines, refused, zipf_corpus

import firth
from firth.kernels.rows import SharedTable
from firth.runtime.cluster import Cluster
from firth.static.distributed.merging import Merger
from firth.static.distributed.rounds import Rounds


class Echo(Cluster):
    """Takes the way through all-reduce, with others that have changed nothing."""

    def _exchange(self, array, call):
        return array


@pytest.mark.parametrize("cluster", [Cluster(), Echo(0, 2)])
@pytest.mark.parametrize("width", [1, 16, 48])
@pytest.mark.parametrize("allowance", [0.0, 2.0])
def test_a_merge_matches_numpy_and_takes_only_the_rows_that_are_due(width, cluster, allowance):
    random, rows = np.random.default_rng(0), 40
    copies = random.normal(size=(3, rows, width)).astype(np.float32)
    merger = Merger(
        [SharedTable(copies.reshape(-1, width), rows, 3, rows)], 4, cluster, 2, lambda work: [work(0), work(1)]
    )
    base, changes = copies[0].copy(), random.normal(size=copies.shape) * (random.random((3, rows, 1)) < 0.6)
    changes[:, 0], changes[:, 1] = changes[0, 0] + 1, 0
    copies += changes
    before, summed = copies.copy(), changes.sum(axis=0)
    share = np.minimum(1, ((changes**2).sum(axis=(0, 2)) + allowance) / ((summed**2).sum(axis=1) + 1e-30))
    expected = np.tile(base + summed * share[:, None], (3, 1, 1))
    assert np.allclose(expected[:, 0], before[:, 0], atol=1e-5) == (not allowance)  # equal changes are averaged
    for round, due in ((1, 4), (6, 8), (4, 16), (merger.rounds, rows)):
        merger.merge(round, allowance)
        np.testing.assert_allclose(copies[:, :due], expected[:, :due], atol=1e-5)
        np.testing.assert_array_equal(copies[:, due:], before[:, due:])


def test_only_changed_rows_are_sent():
    matrix = np.zeros((1000, 16), np.float32)
    merger = Merger([SharedTable(matrix, 1000, 1, 1000)], 1000, Echo(0, 2), 1, lambda work: work(0))
    matrix[[3, 500], 15] = 1
    merger.merge(1, 0.0)
    assert merger.bytes == 1000 + 2 * 4 * 17


@pytest.mark.parametrize(("own", "other"), [(104, 112), (112, 104)])
def test_machines_that_pad_rows_differently_are_refused(own, other, monkeypatch):
    monkeypatch.setattr(Echo, "largest", lambda _, array: np.maximum(array, [other, -other]))
    with refused("AVX-512.*multiple of 16"):
        Merger([SharedTable(np.zeros((4, own), np.float32), 4, 1, 4)], 4, Echo(0, 2), 1, lambda work: work(0))


METHODS = [firth.SkipGram, firth.CBOW, firth.FastText, firth.GloVe]


@pytest.mark.parametrize("threads", [2, 7])
@pytest.mark.parametrize("kind", METHODS)
def test_deterministic_runs_repeat_and_learn(kind, threads):
    corpus, run = zipf_corpus(), {"threads": threads, "deterministic": True}
    first, again, other = (firth.train(corpus, kind(dim=16, epochs=2), seed=seed, **run).matrix for seed in (1, 1, 2))
    assert (np.array_equal(first, again), np.array_equal(first, other)) == (True, False)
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
    sizes, train = [], Rounds._train

    def counted(rounds, blocks, results, thread):
        sizes.extend([len(blocks)] * (thread == 0))
        train(rounds, blocks, results, thread)

    monkeypatch.setattr(Rounds, "_train", counted)
    firth.train(mixed_lines(), firth.SkipGram(dim=8, epochs=2), threads=2, deterministic=True)
    assert sizes[:-1] == sorted(sizes[:-1])
    assert max(sizes) == 3 * sizes[0]
