import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from helpers import documents_of, lines_of, refused, topic_lines
from hypothesis import given
from hypothesis import strategies as st

import firth

LINES = [f"{line} New York City {line}" if i % 9 == 0 else line for i, line in enumerate(topic_lines(900))]


@pytest.fixture(scope="module")
def vectors():
    corpus = firth.Corpus.from_texts(LINES, phrases=True, phrase_rounds=2)
    return firth.train(corpus, firth.SkipGram(dim=8, epochs=1))


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", "a_b"]), min_size=1, max_size=9), min_size=1, max_size=6))
def test_phrases_are_the_pairs_above_the_threshold_and_queries_join_as_the_corpus_did(lines):
    lines *= 3
    words = Counter(word for line in lines for word in line)
    pairs = Counter(pair for line in lines for pair in pairwise(line))
    size = words.total()
    expected = {
        (a, b)
        for (a, b), count in pairs.items()
        if count >= 5 and math.log(count * size / (words[a] * words[b])) / math.log(size / count) > 0.1234
    }
    corpus = firth.Corpus.from_texts(lines, min_count=1, phrases=True, phrase_threshold=0.1234)
    tokenizer = corpus.indexed.tokenizer
    assert {pair for phrases in tokenizer.phrases for pair in phrases} == expected
    assert lines_of(corpus) == documents_of(corpus) == [tokenizer.join_phrases(line) for line in lines]
    assert dict(zip(corpus.words, corpus.counts, strict=True)) == Counter(w for ws in lines_of(corpus) for w in ws)


def test_each_round_joins_pairs():
    joined = [
        [word for word in firth.Corpus.from_texts(LINES, phrases=True, phrase_rounds=rounds).words if "_" in word]
        for rounds in (1, 2)
    ]
    assert joined == [["new_york"], ["new_york_city"]]


def test_a_saved_model_applies_its_phrases_to_queries(vectors, tmp_path):
    vectors.save(tmp_path)
    loaded = firth.load(tmp_path)
    row = vectors["new_york_city"]
    assert "New York City" in loaded
    assert loaded.most_similar("New York City") == vectors.most_similar("new_york_city")
    np.testing.assert_array_equal(loaded.embed(["new york city", ["new", "york", "city"]]), [row, row])
    (encoded,) = loaded.encode("In New York City, a cat")
    assert (encoded.words, encoded.offsets[1]) == (["In", "New York City", "a", "cat"], (3, 16))
    np.testing.assert_array_equal(encoded.matrix[1], row)


def test_training_goes_on_with_the_starts_phrases(vectors):
    new = firth.train(["cat New York City dog"] * 7, firth.SkipGram(sample=0, epochs=1), start=vectors)
    row = vectors.words.index("new_york_city")
    assert (new.words, new.counts[row]) == (vectors.words, vectors.counts[row] + 7)


def test_wrong_settings_are_refused():
    for options, cause in [
        ({"phrases": ["new york"]}, "dictionary"),
        ({"phrase_threshold": 0.3}, "--phrases"),
        ({"phrases": True, "phrase_threshold": 10}, "phrase_threshold"),
    ]:
        with refused(cause):
            firth.Corpus.from_texts(LINES, **options)
