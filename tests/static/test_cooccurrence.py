import os
import tempfile

import numpy as np
import pytest
from helpers import lines_of, refused, zipf_corpus
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.static import glove
from firth.static.training import loop


def brute_force(corpus, window):
    rows = {word: row for row, word in enumerate(corpus.words)}
    counts = np.zeros((len(rows), len(rows)))
    for line in lines_of(corpus):
        known = [rows[word] for word in line if word is not None]
        for i, word in enumerate(known):
            for j in range(max(i - window, 0), i):
                counts[word, known[j]] += 1 / (i - j)
                counts[known[j], word] += 1 / (i - j)
    return counts


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("memory", "places"), [(1, {"memory"}), (0, {"file"}), (1e-4, {"memory", "file"})])
def test_counts_equal_a_brute_force_count(threads, memory, places, monkeypatch):
    monkeypatch.setattr("firth.static.counts.counter.RUN_WORK", 5000)
    corpus = zipf_corpus()
    counted = firth.Cooccurrence.count(corpus, window=4, memory=memory, threads=threads)
    assert {"file" if piece.records is None else "memory" for piece in counted.pairs.pieces} == places
    assert counted.words == corpus.words
    np.testing.assert_allclose(counted.matrix.toarray(), brute_force(corpus, 4), rtol=1e-6)


@given(st.lists(st.lists(st.integers(0, 12), max_size=15), max_size=8), st.integers(1, 20))
def test_any_small_corpus_is_counted_right(lines, window):
    corpus = firth.Corpus.from_texts([[0, 1, 0, 1], *lines], min_count=2)
    counted = firth.Cooccurrence.count(corpus, window=window)
    np.testing.assert_allclose(counted.matrix.toarray(), brute_force(corpus, window), rtol=1e-6)


@pytest.mark.parametrize("method", [firth.GloVe(dim=8, window=10, epochs=2), firth.PPMI(dim=8)])
def test_counting_once_or_spilling_changes_nothing(method):
    corpus = zipf_corpus()
    spilled = firth.Cooccurrence.count(corpus, memory=0)
    direct = firth.train(corpus, method, threads=1)
    for _ in range(2):
        np.testing.assert_array_equal(firth.train(spilled, method, threads=1).matrix, direct.matrix)


@pytest.mark.skipif(not hasattr(os, "posix_fadvise"), reason="the system takes no such advice")
def test_each_spilled_block_is_asked_of_the_disk_before_its_turn(monkeypatch):
    spilled = firth.Cooccurrence.count(zipf_corpus(), memory=0)
    asked = []
    trained = []
    asked_by_then = []

    def advise(file, offset, length, advice):
        asked.append(os.pread(file, length, offset))

    def fit_pairs(weights, records, method, buffer):
        if len(records):
            trained.append(records.tobytes())
            asked_by_then.append(len(asked))
        return 0.0

    monkeypatch.setattr(os, "posix_fadvise", advise)
    monkeypatch.setattr(glove, "fit_pairs", fit_pairs)
    firth.train(spilled, firth.GloVe(dim=8, epochs=3), threads=1)
    assert trained == asked
    assert asked_by_then[0] == loop.BLOCKS_AHEAD < len(asked)


def test_counts_serve_only_their_own_window_and_methods(topics):
    counted = firth.Cooccurrence.count(topics, window=3)
    assert firth.train(counted, firth.GloVe(dim=4, epochs=1)).info()["settings"]["window"] == 3
    with refused("counted with window 3"):
        firth.train(counted, firth.GloVe(window=5))
    with refused("needs the text"):
        firth.train(counted, firth.SkipGram())


def test_no_room_to_spill_names_the_cure(topics, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with refused("TMPDIR"):
        firth.Cooccurrence.count(topics, memory=0)
