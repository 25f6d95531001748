"""Static vectors as a folder for sentence-transformers."""

import numpy as np
import pytest
from helpers import refused
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from static_folders import write_model2vec, write_sentence_model

import firth
from firth.models.vectors.storage import unit

TEXTS = ["It’s 3.5% of 1,000 ＣＡＦÉS, sir!", "snake_case in New York", "北京大学 欢迎USB用户", "river bank of the cat"]


def assert_embeds_alike(vectors, folder, texts, prompt=None):
    vectors.export(folder, "huggingface")
    expected = unit(vectors.embed(texts, prompt=prompt))
    theirs = SentenceTransformer(str(folder), device="cpu").encode(texts, prompt_name=prompt)
    np.testing.assert_allclose(unit(theirs), expected, atol=1e-5)
    np.testing.assert_allclose(unit(firth.load(folder).embed(texts, prompt=prompt)), expected, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [{}, {"lowercase": False}, {"tokenizer": "whitespace"}, {"tokenizer": "characters"}, {"dictionary": ["new york"]}],
    ids=str,
)
def test_texts_are_split_as_firth_splits_them(options, tmp_path):
    vectors = firth.train(firth.Corpus.from_texts(TEXTS, min_count=1, **options), firth.Contrastive(dim=8))
    texts = ["ab c", "北京"] if options.get("tokenizer") == "characters" else [*TEXTS, "cat zebra"]
    assert_embeds_alike(vectors, tmp_path / "out", texts)


def test_phrases_and_weights_go_along(tmp_path):
    lines = [f"w{number % 7} new york w{number % 11} new york" for number in range(77)] + ["old town"] * 500
    vectors = firth.train(firth.Corpus.from_texts(lines, phrases=True, stop_words=["w3"]), firth.LSA(dim=4))
    assert "new_york" in vectors
    assert_embeds_alike(vectors, tmp_path / "out", ["w1 New York w3 w2", "old town w4"])


def test_a_model_of_pieces_keeps_its_prompts_and_leaves_out_what_it_did(tmp_path):
    options = {"prompts": {"query": "the fox "}, "truncate_dim": 3}
    prompted = firth.load(write_sentence_model(tmp_path / "prompted", [modules.Normalize()], **options))
    assert_embeds_alike(prompted, tmp_path / "first", TEXTS, prompt="query")
    assert_embeds_alike(firth.load(write_model2vec(tmp_path / "plain")), tmp_path / "second", ["the cat ☃", "dogs"])


def test_the_command_writes_it_and_replaces_nothing_unasked(cli, trained, tmp_path):
    trained.save(tmp_path / "model")
    command = ("convert", tmp_path / "model", tmp_path / "out", "--format", "huggingface")
    cli(*command)
    assert "--overwrite" in cli(*command, fails=True)
    cli(*command, "--overwrite", "--max-words", 3)
    assert len(firth.load(tmp_path / "out")) == 3


def test_one_hot_vectors_are_refused(topics, tmp_path):
    with refused("One-hot"):
        firth.train(topics, firth.OneHot()).export(tmp_path / "out", "huggingface")
