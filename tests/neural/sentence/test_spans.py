"""`Contrastive` on a transformer."""

import numpy as np
import pytest
from helpers import refused

import firth
from firth.neural.sentence.passage_spans import PiecePassages
from firth.neural.transformer.pretraining.piece_text import PieceText

EXACT = {"threads": 1, "precision": "float32"}
SYNONYMS = ["am", "bn", "co", "dp", "eq", "fr", "gs", "ht", "iu", "jv", "kw", "lx"]


def documents(count=400):
    """Each names three things, and then names them again in other words."""
    random = np.random.default_rng(0)
    things = [random.choice(SYNONYMS, 3, replace=False) for _ in range(count)]
    return [" ".join(thing[side] for side in (0, 1) for thing in random.permutation(own)) for own in things]


def test_spans_are_whole_words_of_their_own_passage(tiny):
    parts = tiny("bert").parts
    lines = [(0, "foxes run " * 20), (1, "a"), (2, "the cat never runs")]
    passages = PiecePassages.of(PieceText.of(lines, parts.tokenizer, line_end=[], words=parts.words), 30)
    lengths = passages.ends - passages.starts
    assert lengths[-1] == 4
    assert lengths.max() <= 30
    assert lengths[:-1].sum() == len(parts.tokenizer.split([lines[0][1]])[0].ids)

    random = np.random.default_rng(0)
    cuts = [passages.cut(0, random) for _ in range(200)]
    left_in = [cut for cut in cuts if len(cut.rest) == lengths[0]]
    assert 5 < len(left_in) < 40
    for span, rest in cuts:
        assert not parts.tokenizer.continues_word[span[0]]
        assert len(rest) in (lengths[0], lengths[0] - len(span))


def test_spans_learn_to_find_their_documents(tiny, tmp_path):
    start = tiny("bert")
    method = firth.Contrastive(epochs=20, learning_rate=0.01, temperature=0.1)
    model = firth.train(documents(), method, start=start, **EXACT)
    run = model.info()["history"][-1]
    assert not run["kept_start"]
    assert run["held_out"]["ndcg@10"] > run["held_out_before"]["ndcg@10"] + 0.1

    def synonyms_found(encoder):
        vectors = encoder.embed(list("".join(SYNONYMS)))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.sum((vectors[::2] @ vectors[1::2].T).argmax(1) == np.arange(len(SYNONYMS)))

    assert synonyms_found(model) > 8 > synonyms_found(start)
    model.save(tmp_path / "model")
    assert firth.load(tmp_path / "model", precision="float32").info() == model.info()


@pytest.mark.filterwarnings("ignore:Training lowered")
def test_the_command(cli, tiny_folder, write, tmp_path):
    corpus = write("\n\n".join(documents(60)))
    printed = cli("train", "contrastive", corpus, "--start", tiny_folder("gpt2"), "-o", tmp_path / "model")
    assert "before" in printed
    assert "ndcg@10" in printed


def test_what_does_not_apply_is_refused(tiny, language_model):
    with refused("dim.* is for static vectors"):
        firth.train(documents(), firth.Contrastive(dim=8), start=tiny("bert"))
    with refused("cannot train nnlm"):
        firth.train(documents(), firth.Contrastive(), start=language_model("nnlm"))
    with refused("must find its document among others"):
        firth.train(["the cat never runs"], firth.Contrastive(), start=tiny("bert"))
