import sys
from types import SimpleNamespace

import grammar
import numpy as np
import pytest
from helpers import refused, run, warned, zipf_corpus

import firth
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.neural.transformer import piece_model
from firth.static import distillation
from firth.static.training.passages import needed_passages

CORPUS = firth.Corpus.from_texts(grammar.SENTENCES, min_count=1)
WITHOUT_TORCH = """
import sys; sys.modules["torch"] = None
import firth; print(*firth.load(sys.argv[1])["catdog"])
"""


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_a_vector_is_the_mean_over_its_contexts_whitened(tiny, kind):
    vectors = firth.distill(tiny(kind), CORPUS, layer=2, contexts=50, dim=5)
    texts = tiny(kind).encode([sentence.split() for sentence in grammar.SENTENCES], layer=2)
    words = np.concatenate([text.words for text in texts])
    rows = np.concatenate([text.matrix for text in texts])
    means = np.array([rows[words == word].mean(axis=0) for word in vectors.words])
    left, spreads, _ = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    variances = spreads[:5] ** 2 / len(means)
    expected = left[:, :5] * spreads[:5] / np.sqrt(variances + variances.mean())
    np.testing.assert_allclose(vectors.matrix @ vectors.matrix.T, expected @ expected.T, atol=1e-3)


def test_every_word_gets_its_contexts_from_a_part_of_the_corpus():
    text = zipf_corpus(3000).indexed
    passages = [text.ids[part] for part in needed_passages(text, 3, seed=0)]
    uses = np.bincount(np.concatenate(passages), minlength=len(text.words))[: len(text.words)]
    assert uses.min() >= 3 and sum(map(len, passages)) < len(text.ids) / 4


def test_an_unseen_word_is_the_mean_of_its_pieces_and_needs_no_pytorch(tiny, tmp_path):
    vectors = firth.distill(tiny("bert"), CORPUS)
    vectors.save(tmp_path)
    pieces = vectors.parts.pieces
    (ids,) = PieceTokenizer(pieces.definition).split_words(["catdog"])
    assert len(ids) == 4 and "catdog" not in vectors.words
    found = np.array(run(sys.executable, "-c", WITHOUT_TORCH, tmp_path).stdout.split(), float)
    np.testing.assert_allclose(found, pieces.storage.values[ids].mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(vectors.embed("catdog the")[0], (found + vectors["the"]) / 2, atol=1e-5)
    assert vectors.encode("cat ᚠᚢ")[0].known.tolist() == [True, False]
    assert vectors.shrink(dim=4, precision="int8")["catdog"].shape == (4,)


def test_the_pieces_take_none_of_the_minutes_for_the_words(tiny, monkeypatch):
    model = tiny("bert")
    expected = firth.distill(model, CORPUS)
    clock = SimpleNamespace(seconds=0, perf_counter=lambda: clock.seconds)
    read_pieces = model.piece_vectors

    def slow_pieces(layer):
        clock.seconds += 600
        return read_pieces(layer)

    monkeypatch.setattr(distillation, "time", clock)
    monkeypatch.setattr(distillation, "PASSAGES_AT_ONCE", 1)
    monkeypatch.setattr(piece_model, "PIECES_AT_ONCE", 7)
    monkeypatch.setattr(type(model), "piece_vectors", staticmethod(slow_pieces))
    vectors = firth.distill(model, CORPUS, minutes=1)
    assert vectors.info()["history"][0]["stopped"] == "contexts"
    assert vectors.similarity("catdog", "fox") == pytest.approx(expected.similarity("catdog", "fox"), abs=1e-3)


@pytest.mark.parametrize("kind", ["lstm", "elmo"])
def test_firths_own_networks_are_distilled(language_model, kind):
    vectors = firth.distill(language_model(kind), CORPUS)
    assert vectors.most_similar("often", 1)[0].word == "never"
    assert vectors.info()["settings"]["layer"] == 1


def test_chinese_words_are_pooled_and_unknown_ones_left_out(tiny):
    with warned("1 word.*left out"), warned("UNK"):
        vectors = firth.distill(tiny("bert"), firth.Corpus.from_texts([*grammar.CHINESE, "ᚠᚢ"], min_count=1))
    assert {"北京", "喜欢"} < set(vectors.words) and "ᚠᚢ" not in vectors


def test_the_command(cli, tiny_folder, write, tmp_path):
    command = "distill", tiny_folder("gpt2"), write("\n".join(grammar.sample(99))), "-o", tmp_path / "out", "--dim", 4
    assert cli(*command, "--json").items() >= {"method": "distilled", "dim": 4, "words": 11}.items()
    assert len(cli("similar", tmp_path / "out", "catdog", "-k", 3).splitlines()) == 3
    assert "--overwrite" in cli(*command, fails=True)


def test_mistakes_are_refused(tiny, trained):
    for message, model, options in [
        ("static already", trained, {}),
        ("one vector", tiny("bert"), {"layer": "all"}),
        ("layer", tiny("bert"), {"layer": 9}),
        ("dim", tiny("bert"), {"dim": 17}),
    ]:
        with refused(message):
            firth.distill(model, CORPUS, **options)
