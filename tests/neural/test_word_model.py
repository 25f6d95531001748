import sys

import numpy as np
import pytest
from grammar import FAMILIES, METHODS, SENTENCES
from helpers import refused, run, warned

import firth

each_family = pytest.mark.parametrize("name", FAMILIES)


@each_family
def test_the_same_word_gets_a_vector_for_each_context(language_model, name):
    (text,) = language_model(name).encode("Jobs is the CEO of apple, he finally ate an apple the cat the dogs the")
    assert not np.allclose(text.matrix[-1], text.matrix[-3], atol=1e-3)
    if name == "elmo":
        assert not np.allclose(text.matrix[5], text.matrix[10], atol=1e-3)


@each_family
def test_a_text_depends_on_neither_its_batch_nor_earlier_calls(language_model, name):
    model = language_model(name)
    texts = [SENTENCES[0], "", " ".join(SENTENCES), ["cats"], SENTENCES[0], "x" * 90]
    together = model.encode(texts)
    assert [len(text.matrix) for text in together] == [4, 0, 48, 1, 4, 1]
    for text, encoding in zip(texts, together, strict=True):
        np.testing.assert_allclose(encoding.matrix, model.encode([text])[0].matrix, atol=1e-5)
    np.testing.assert_array_equal(model.encode(texts)[0].matrix, together[0].matrix)
    assert together[1].matrix.shape == (0, model.dim)
    assert together[0].matrix.dtype == np.float32
    assert model.encode([]) == []
    assert model.embed([]).shape == (0, model.dim)


@each_family
def test_every_word_gets_a_row_in_order(language_model, name):
    model = language_model(name)
    raw = "The 🙂 Café ＣＡＴ runs"
    tokens = ["the", "\u200b", "", "\u00ad", "[SEP]", "cat"]
    first, second, long = model.encode([raw, tokens, "the cat " * 3000])
    assert [raw[start:end] for start, end in first.offsets] == first.words == ["The", "Café", "ＣＡＴ", "runs"]
    assert first.known.tolist() == [True, name == "elmo", True, True]
    assert second.words == tokens
    assert len(second.matrix) == 6
    assert len(long.matrix) == 6000
    assert np.isfinite(long.matrix).all()


def test_layers_their_mean_and_all(language_model):
    model = language_model("elmo")
    layers = model.encode(SENTENCES[0], layer="all")[0].matrix
    assert layers.shape == (3, 4, 32)
    for layer, expected in [*enumerate(layers), (-1, layers[2]), ("mean", layers.mean(0)), (None, layers.mean(0))]:
        np.testing.assert_allclose(model.encode(SENTENCES[0], layer=layer)[0].matrix, expected, atol=1e-6)
    np.testing.assert_allclose(layers[0], np.tile(model.vectors[SENTENCES[0].split()], 2), atol=1e-5)
    for wrong in (3, -4, "top", 1.0, True):
        with refused("0 to 2, mean or all"):
            model.encode("the", layer=wrong)
    with refused("widths"):
        language_model("gru").encode("the", layer="mean")


def test_embed_is_the_mean_of_the_known_words(language_model):
    model = language_model("lstm")
    with warned("1 text"):
        rows = model.embed(["the zebra runs", "zebra", ""], layer=1)
    np.testing.assert_allclose(rows[0], model.encode("the zebra runs", layer=1)[0].matrix[::2].mean(0), atol=1e-6)
    assert not rows[1:].any()
    np.testing.assert_allclose(
        model.embed(SENTENCES, pooling="sif", layer=0), model.vectors.embed(SENTENCES, pooling="sif"), atol=1e-6
    )


@each_family
def test_the_table_is_ordinary_vectors(language_model, name, write):
    model = language_model(name)
    pairs = write("Cat dog 9\ncat often 1\ncats run 3\ncat zebra 2\n")
    assert isinstance(model, firth.LanguageModel)
    assert model.vectors.words == model.words
    if name != "elmo":
        assert model.vectors.most_similar("cat", 1)[0].word in ("dog", "fox")
    own, table = (firth.evaluate(side, pairs, subwords=False).details[0] for side in (model, model.vectors))
    assert own.score == pytest.approx(table.score, abs=1e-4)
    assert own.covered == 3
    assert firth.evaluate(model, pairs, layer=1).covered == (4 if name == "elmo" else 3)
    assert firth.evaluate(model, write("cat cats dog dogs\ncat cats ox oxen\n")).covered == 1
    assert firth.evaluate(model, write("ox yak 1\nox elk 2\n"), subwords=False).score is None


@pytest.mark.parametrize("name", METHODS)
def test_a_model_comes_back_whole(language_model, name, tmp_path):
    model = language_model(name)
    model.save(tmp_path)
    loaded = firth.load(tmp_path)
    assert loaded.info() == model.info()
    assert loaded.perplexity(SENTENCES) == model.perplexity(SENTENCES)
    np.testing.assert_array_equal(loaded.embed(SENTENCES), model.embed(SENTENCES))
    rough = firth.load(tmp_path, precision="bfloat16", device="cpu").embed(SENTENCES)
    assert 0 < abs(rough - model.embed(SENTENCES)).max() < 0.15


def test_perplexity_reads_files_as_texts(language_model, write):
    model = language_model("lstm")
    expected = model.perplexity(SENTENCES)
    assert model.perplexity(write("\ufeff" + "\r\n\r\n".join(SENTENCES).upper())) == expected
    assert (
        model.perplexity(write("id;Text\n" + "".join(f"1;{s}\n" for s in SENTENCES), "t.csv"), column="text")
        == expected
    )
    assert model.perplexity([sentence.split() for sentence in SENTENCES]) == expected
    with refused("missing.txt"):
        model.perplexity("missing.txt")
    with refused("empty"):
        model.perplexity(write(""))


WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
from firth import *
from firth.cli import main
main(sys.argv[1:])
"""


def test_the_base_install_works_and_names_the_extra(language_model, write, tmp_path):
    language_model("nnlm").save(tmp_path / "model")
    text = write("\n".join(SENTENCES * 5))
    output = tmp_path / "out"
    for command in (["train", "rnnlm", text, "-o", output], ["info", tmp_path / "model"]):
        result = run(sys.executable, "-c", WITHOUT_TORCH, *command)
        assert result.returncode == 1
        assert result.stderr.count("\n") == 1
        assert "firth[neural]" in result.stderr
    assert run(sys.executable, "-c", WITHOUT_TORCH, "train", "one-hot", text, "-o", output).returncode == 0
