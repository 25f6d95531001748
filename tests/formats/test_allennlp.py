import json
import shutil

import h5py
import numpy as np
import pytest
import torch
from grammar import SENTENCES, sample
from helpers import refused

import firth
from firth.neural.word_level.batches import WordBatch
from firth.neural.word_level.streams import MARK


@pytest.fixture(scope="module")
def folder(data):
    return data / "formats/elmo"


@pytest.fixture(scope="module")
def elmo(folder):
    return firth.load(folder)


def test_the_token_layer_matches_the_reference(elmo, folder):
    words = (folder / "vocab_test.txt").read_text("utf-8").strip().split("\n")
    ordinary = [i for i, word in enumerate(words) if word not in ("<S>", "</S>")]
    with h5py.File(folder / "elmo_token_embeddings.hdf5") as file:
        found = elmo.encode([words], layer=0)[0].matrix
        np.testing.assert_allclose(found[ordinary], np.tile(file["embedding"][()], 2)[ordinary], atol=1e-4)


@pytest.mark.parametrize("group", range(3))
def test_the_top_layer_matches_the_reference(elmo, folder, group):
    """The reference carried its state from each sentence to the next."""
    sentences = [text.split() for text in json.loads((folder / "sentences.json").read_text("utf-8"))[group]]
    with h5py.File(folder / f"lm_embeddings_{group}.hdf5") as file:
        expected = [file[str(i)][()] for i in range(len(sentences))]
        states = [None, None]
    for encoding in elmo.encode([sentences[0], sentences[1], sentences[0]], layer=2)[::2]:
        np.testing.assert_allclose(encoding.matrix, np.hstack(expected[0]), atol=1e-4)
    for tokens, reference in zip(sentences, expected, strict=True):
        ids, spellings = elmo.parts.lexicon.number(tokens)
        with torch.no_grad():
            top = elmo.parts.network(WordBatch(torch.tensor([MARK, *ids, MARK])[:, None], spellings), 2, states)[2]
        np.testing.assert_allclose(torch.stack([top[0, 1:-1, 0], top[1, 1:-1, 0].flip(0)]), reference, atol=1e-4)


def test_raw_text_keeps_its_case_and_its_punctuation_as_context(elmo):
    raw, tokens = elmo.encode(["Yes, Apple won.", ["Yes", ",", "Apple", "won", "."]])
    np.testing.assert_allclose(raw.matrix, tokens.matrix[[0, 2, 3]], atol=1e-5)


def test_it_is_saved_and_trained_on(elmo, tmp_path):
    elmo.save(tmp_path)
    np.testing.assert_array_equal(firth.load(tmp_path).embed(SENTENCES), elmo.embed(SENTENCES))
    for call, message in ((lambda: elmo.vectors, "distill"), (lambda: elmo.perplexity("a b"), "no output layer")):
        with refused(message):
            call()
    trained = firth.train(sample(), firth.ELMo(epochs=3, learning_rate=0.01), start=elmo, threads=1)
    assert trained.perplexity(SENTENCES).perplexity < 4


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("lm_weights.hdf5", lambda content: content[:-999], "cut off"),
        ("options.json", lambda content: b"<html>", "not ELMo's options"),
        ("options.json", lambda content: content.replace(b'"dim": 64', b'"dim": 32'), "do not fit"),
        ("options.json", None, "options.json"),
        ("lm_weights.hdf5", None, "weights.hdf5"),
    ],
)
def test_a_damaged_download_is_refused(folder, tmp_path, name, change, message):
    for part in ("options.json", "lm_weights.hdf5"):
        shutil.copyfile(folder / part, tmp_path / part)
    (tmp_path / name).unlink()
    if change:
        (tmp_path / name).write_bytes(change((folder / name).read_bytes()))
    with refused(message):
        firth.load(tmp_path)
