"""A frozen task needs nothing of a model but the `Encoder` protocol."""

import numpy as np
import pytest
from toy_tasks import ADVERBS, ANIMALS, FILLERS, TASKS, finetune, records

import firth
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.models.encoder import Encoding, split_text


class WordAndNeighbour:
    """Layer 0 is a word's random vector, and layer 1 adds that of the word before it."""

    is_contextual = True
    dim = 12
    layer_widths = (dim, dim)
    words = (*ANIMALS, *ADVERBS, *FILLERS)
    tokenizer = Tokenizer()
    matcher = WordMatcher(tokenizer, words, spells=False)

    def __init__(self):
        rows = np.random.default_rng(0).normal(size=(len(self.words), self.dim))
        self.table = dict(zip(self.words, rows, strict=True))

    def encode(self, texts, *, layer=None):
        return [self._encode_one(text, layer) for text in texts]

    def _encode_one(self, text, layer):
        tokens, words, offsets = split_text(text, self.matcher)
        rows = np.array([self.table.get(token, np.zeros(self.dim)) for token in tokens], np.float32)
        layers = np.stack([rows, rows + np.roll(rows, 1, axis=0)])
        known = np.array([token in self.table for token in tokens])
        return Encoding(words, offsets, layers if layer == "all" else layers[layer or 0], known)

    @property
    def prompts(self):
        return {}

    def info(self):
        return {"method": "word-and-neighbour", "dim": self.dim}

    def embed(self, texts, *, pooling=None, layer=None):
        raise NotImplementedError

    def iter_embed(self, texts, pooling, layer):
        raise NotImplementedError

    def stored(self):
        raise NotImplementedError

    def save(self, path, *, overwrite=False):
        raise NotImplementedError


@pytest.mark.parametrize("task", TASKS)
def test_a_frozen_task_learns_on_an_encoder_of_its_own_class(task):
    encoder = WordAndNeighbour()
    model = finetune(encoder, task)
    test = records(task, 60, seed=1)
    assert firth.evaluate(model, test).score > 0.9
    assert len(model.predict(test)) == len(test)
    assert model.encoders == [encoder]
    (described,) = model.info()["encoders"]
    assert (described["method"], len(described["mix"])) == ("word-and-neighbour", 2)
