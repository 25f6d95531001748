"""Benchmarks, comparisons and the server ask of a model only what `Encoder` names."""

import numpy as np
import pytest
from fastapi.testclient import TestClient
from helpers import TOPICS, topic_lines

import firth
from firth.cli.serving import USUAL_SERVER
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.formats.stored import Stored
from firth.models.encoder import split_text
from firth.server.access import Access
from firth.server.app import create_app
from firth.server.served_model import ServedModels

TOPIC_OF = {word: number for number, topic in enumerate(TOPICS) for word in topic}


class TopicEncoder:
    """A word's row marks its topic. If contextual, a second layer marks the topic of the text's first word."""

    is_contextual = False
    dim = len(TOPICS)
    tokenizer = Tokenizer()
    matcher = WordMatcher(tokenizer, TOPIC_OF, spells=False)

    def __init__(self, is_contextual):
        self.is_contextual = is_contextual

    @property
    def layer_widths(self):
        return [self.dim, self.dim] if self.is_contextual else [self.dim]

    @property
    def prompts(self):
        return {}

    @property
    def words(self):
        return list(TOPIC_OF)

    def encode(self, texts, *, layer=None):
        return [self._encoding(text, layer) for text in texts]

    def embed(self, texts, *, pooling=None, layer=None, prompt=None):
        return np.array([encoding.matrix.sum(axis=0) for encoding in self.encode(texts, layer=layer)])

    def iter_embed(self, texts, pooling, layer):
        yield self.embed(texts, layer=layer)

    def info(self):
        return {"method": "topics"}

    def stored(self):
        return Stored(settings={"kind": "topics"}, words=self.words, arrays={})

    def save(self, path, *, overwrite=False):
        raise NotImplementedError

    def _encoding(self, text, layer):
        split = split_text(text, self.matcher)
        topics = np.array([TOPIC_OF.get(token, -1) for token in split.tokens])
        own = (topics[:, None] == np.arange(self.dim)).astype(np.float32)
        layers = np.stack([own, own[:1].repeat(len(own), axis=0)])[: len(self.layer_widths)]
        matrix = layers if layer == "all" else layers[layer or 0]
        return firth.Encoding(split.words, split.offsets, matrix, known=topics >= 0)


@pytest.fixture(params=[False, True], ids=["static", "contextual"])
def model(request, tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    return TopicEncoder(is_contextual=request.param)


@pytest.fixture
def pairs(write):
    return write("cat dog 9\nred blue 9\ncat red 1\nowl one 1\ncat zebra 5\n", "pairs.txt")


def test_it_is_evaluated_on_words(model, pairs, write):
    similarity = firth.evaluate(model, pairs)
    assert (similarity.score, similarity.covered, similarity.total) == (pytest.approx(1), 4, 5)
    analogies = firth.evaluate(model, write("cat dog red blue\ncat dog red one\n"))
    assert (analogies.score, analogies.covered) == (0.5, 2)


def test_it_is_evaluated_in_context(model, write, tmp_path):
    for split in ("train", "dev"):
        write("cat\tN\t1-1\tred cat\tblue cat\ncat\tN\t1-1\tred cat\tone cat\n", f"wic/{split}.data.txt")
        write("T\nF\n", f"wic/{split}.gold.txt")
    assert firth.evaluate(model, tmp_path / "wic").score == (1 if model.is_contextual else 0.5)


def test_it_is_compared(model, trained, pairs):
    labelled = [(line, f"topic {number % len(TOPICS)}") for number, line in enumerate(topic_lines(80))]
    own, other = firth.compare([model, trained], benchmark=labelled).rows
    assert (own.name, own.error, own.scores[0].score, other.scores[0].score) == ("topics", None, 1, 1)
    (alone,) = firth.compare(model, benchmark=pairs).rows
    assert alone.scores[0].covered == 4
    assert alone.words_per_second > 0


def test_it_is_served(model):
    models = ServedModels({"own": model}, USUAL_SERVER.limits())
    with TestClient(create_app(models, Access(["testserver"]), page=False)) as client:
        (facts,) = client.get("/api/models").json()
        assert facts["can"] == (["trace"] if model.is_contextual else [])
        assert client.post("/api/embed", json={"texts": ["cat dog red"]}).json() == [[2, 1, 0, 0]]
        traced = client.post("/api/trace", json={"word": "cat", "texts": ["red cat", "one cat"]}).json()
        assert [layer[0][1] for layer in traced["cosines"]] == [1, 0][: facts["layers"]]
