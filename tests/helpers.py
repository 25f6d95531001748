import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import firth

TOPICS = (
    ["cat", "dog", "fox", "owl", "hen", "cow"],
    ["red", "blue", "green", "pink", "grey", "gold"],
    ["北京", "上海", "天津", "重庆", "南京", "广州"],
    ["one", "two", "three", "four", "five", "six"],
)
FIXTURES = Path(__file__).parent / "fixtures"
FIRTH = [sys.executable, "-m", "firth"]
DEADLINE = 600  # seconds, for any process that a test waits for


def topic_lines(count=2000):
    random = np.random.default_rng(0)
    return [" ".join(random.choice(TOPICS[line % len(TOPICS)], 10)) for line in range(count)]


def mixed_lines():
    """With some that mix the topics: GloVe learns nothing from pairs that never meet."""
    lines = topic_lines()
    return lines + [" ".join(np.random.default_rng(i).choice(" ".join(lines[:40]).split(), 10)) for i in range(300)]


def zipf_corpus(lines=600):
    """Some hundred words with falling counts, and a tail under `min_count`."""
    random = np.random.default_rng(0)
    texts = [[f"w{word % 900}" for word in random.zipf(1.1, random.integers(5, 40))] for _ in range(lines)]
    return firth.Corpus.from_texts(texts, min_count=3)


def ngram_hashes(word, min_n, max_n):
    marked = f"<{word}>"
    for n in range(min_n, max_n + 1):
        for start in range(n == 1, len(marked) - n + (n > 1)):
            state = 2166136261
            for byte in marked[start : start + n].encode():
                state = (state ^ (byte - 256 * (byte > 127))) * 16777619 % 2**32
            yield state


def knows_topics(vectors):
    """Whether every word's nearest neighbours are just the other words of its topic."""
    return all(
        {word, *(near.word for near in vectors.most_similar(word, len(topic) - 1))} == set(topic)
        for topic in TOPICS
        for word in topic
    )


def _between(corpus, starts):
    words = np.array([*corpus.words, None], object)[corpus.indexed.ids.clip(max=len(corpus.words))].tolist()
    return [words[start:end] for start, end in pairwise(starts)]


def lines_of(corpus):
    return _between(corpus, corpus.indexed.line_starts)


def documents_of(corpus):
    return _between(corpus, corpus.indexed.document_starts)


def read(paths, **options):
    return firth.Corpus.read(paths, **{"min_count": 1} | options)


def missing(cause):
    """CI has all that the tests need, so there a skip would hide a test that never runs."""
    if os.environ.get("CI"):
        pytest.fail(cause)
    pytest.skip(cause)


def refused(match):
    return pytest.raises(firth.FirthError, match=match)


def warned(match):
    return pytest.warns(firth.FirthWarning, match=match)


def random_vectors(words=200, dim=12, seed=0):
    names = [f"w{i}" for i in range(words)] if isinstance(words, int) else words
    return firth.Vectors(names, np.random.default_rng(seed).normal(size=(len(names), dim)))


def to_gensim(vectors):
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vectors.dim)
    keyed.add_vectors(vectors.words, vectors.matrix)
    return keyed


def run(*command, input=None, **environment):
    command = list(map(str, command))
    environment = os.environ | environment
    return subprocess.run(command, input=input, capture_output=True, text=True, env=environment, timeout=DEADLINE)
