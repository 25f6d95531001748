import math
import re
from functools import cache

import numpy as np
import pytest
from grammar import BEST_PERPLEXITY, CHINESE, SENTENCES, sample
from helpers import refused
from tiny_transformers import HARD_TEXT, Oracle, assert_parity

import firth
from firth.neural.training import forecast
from firth.neural.training.rate_schedule import RateSchedule

SMALL = {"dim": 32, "layers": 1, "heads": 2, "window": 24, "learning_rate": 0.01, "batch_tokens": 256, "dropout": 0.0}
KINDS = [firth.GPT, firth.BERT]
EXACT = {"threads": 1, "precision": "float32"}


def documents(count=300):
    """English and Chinese ones, so that a foreign second text can be told half of the time."""
    return ["\n".join(sample(4, number, CHINESE if number % 2 else SENTENCES)) for number in range(count)]


@cache
def trained(kind):
    return firth.train(documents(), kind(**SMALL, epochs=8, patience=9), **EXACT)


def test_gpt_learns_a_grammar():
    model = firth.train(sample(), firth.GPT(**SMALL, epochs=12), **EXACT)
    assert model.perplexity(sample(100, seed=1)).word_perplexity < 1.1 * BEST_PERPLEXITY
    assert model.generate("the cats never", max_tokens=2, temperature=0) == " run\n"
    assert model.generate("the cat never", max_tokens=2, temperature=0) == " runs\n"


def test_bert_learns_masked_words_and_pairs():
    model = firth.train(documents(), firth.BERT(**SMALL | {"layers": 2}, epochs=25, patience=30), **EXACT)
    assert {guess.word for guess in model.fill_mask("the cats often [MASK]", 2)[0]} == {"run", "runs"}
    assert model.fill_mask("我们喜欢[MASK]京", 1)[0][0].word == "北"
    first = " ".join(SENTENCES[:2])
    second = " ".join(SENTENCES[2:4])
    assert model.next_sentence(first, second) > 0.5 > model.next_sentence(first, "".join(CHINESE[:2]))
    scores = model.info()["history"][0]["held_out"]
    assert list(scores) == [
        f"{head}_{kind}" for head in ("masked_word", "next_sentence") for kind in ("loss", "accuracy")
    ]
    assert scores["masked_word_accuracy"] > 0.4  # the commonest piece is a tenth of the text


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options", [{}, {"lowercase": False}, {"tokenizer": "whitespace"}, {"tokenizer": "characters"}]
)
def test_transformers_loads_the_export(kind, options, tmp_path):
    model = firth.train(firth.Corpus.from_texts(documents(20), **options), kind(**SMALL, epochs=1), **EXACT)
    model.export(tmp_path)
    assert_parity(model, Oracle(tmp_path), [SENTENCES[0].title(), CHINESE[0], HARD_TEXT[:12]])


@pytest.mark.parametrize("kind", KINDS)
def test_the_result_is_an_ordinary_model(kind, tmp_path):
    model = trained(kind)
    model.save(tmp_path / "model")
    loaded = firth.load(tmp_path / "model", precision="float32")
    assert loaded.info() == model.info()
    np.testing.assert_array_equal(loaded.embed(SENTENCES), model.embed(SENTENCES))
    assert loaded.encode(CHINESE[0])[0].words == ["我们", "喜欢", "北京"]
    assert set(CHINESE[0]) <= set(loaded.words)
    tokenizer = model.parts.tokenizer
    assert [tokenizer.join([id]) for id in tokenizer.split([CHINESE[0]])[0].ids] == list(CHINESE[0])


@pytest.mark.parametrize("kind", KINDS)
def test_one_seed_gives_one_model_from_any_source(kind, write):
    texts = documents(12)
    method = kind(**SMALL | {"dropout": 0.1}, epochs=1)
    sources = texts, iter(texts), write("\r\n\r\n\r\n".join(texts))
    first, *others = (firth.train(source, method, **EXACT).embed(SENTENCES) for source in sources)
    for rows in others:
        np.testing.assert_array_equal(rows, first)


@pytest.mark.parametrize("family", ["bert", "gpt2", "openai-gpt"])
def test_adapting_lowers_the_loss_and_leaves_the_start(tiny, family):
    start = tiny(family)
    kind = firth.BERT if family == "bert" else firth.GPT
    rows = start.embed(SENTENCES)
    (run,) = firth.train(documents(), kind(learning_rate=0.01, epochs=3), start=start, **EXACT).info()["history"]
    name = next(iter(run["held_out"]))
    assert run["held_out"][name] < 0.8 * run["held_out_before"][name]
    np.testing.assert_array_equal(start.embed(SENTENCES), rows)


def test_held_out_scores_compare_across_mask_rates(tiny):
    methods = [firth.BERT(epochs=1, mask_rate=rate) for rate in (0.15, 0.5)]
    usual, more = (firth.train(documents(), one, start=tiny("bert"), **EXACT).info()["history"][0] for one in methods)
    assert usual["held_out_before"] == more["held_out_before"]
    assert usual["held_out"] != more["held_out"]


@pytest.mark.parametrize("family", ["bert", "gpt2", "openai-gpt"])
def test_added_terms_begin_as_the_mean_of_their_pieces(tiny, family, tmp_path):
    model = tiny(family)
    kind = firth.BERT if family == "bert" else firth.GPT
    for terms in (["oftenever", "neverun", "北京"], ["catfox", "foxoften", "喜欢"]):
        start = model
        texts = [f"the {' '.join(terms)} runs"] * 20
        model = firth.train(texts, kind(add_terms=9, learning_rate=1e-9), start=start, **EXACT)
        for term in terms:
            text = f" {term}" if term.isascii() else term
            old = start.parts.tokenizer.split([text])[0].ids
            new = model.parts.tokenizer.split([text])[0].ids
            assert len(old) > len(new) == 1
            expected = start.parts.network.table.weight[old].mean(0)
            np.testing.assert_allclose(model.parts.network.table.weight[new[0]], expected, atol=1e-6)
    model.export(tmp_path)
    assert_parity(model, Oracle(tmp_path), ["the oftenever catfox runs", "我们喜欢北京"])


def test_a_start_without_heads_gets_new_ones(published):
    start = published("sentence-transformers/all-MiniLM-L6-v2")
    model = firth.train(sample(40), firth.BERT(), start=start)
    assert 0 < model.next_sentence(*SENTENCES[:2]) < 1
    assert len(model.fill_mask("the [MASK] runs", 3)[0]) == 3


def test_sizes_and_vocabularies():
    settings = firth.train(documents(12), firth.GPT(size="mini", pieces=270, epochs=1)).info()["settings"]
    assert [settings[name] for name in ("layers", "dim", "heads", "pieces")] == [4, 256, 4, 270]


def test_a_long_run_says_how_long_it_will_take(monkeypatch, capsys):
    for name in ("TRIAL_SECONDS", "LONG_RUN_SECONDS"):
        monkeypatch.setattr(forecast, name, 0)
    for progress in (False, True):
        firth.train(sample(), firth.GPT(**SMALL, epochs=1), progress=progress)
        assert ("Training will take about" in capsys.readouterr().err) == progress


def test_the_slow_first_step_is_left_out_of_the_forecast(monkeypatch, capsys):
    """By this clock, 20 tokens take a second, and the first step takes ten minutes more."""
    monkeypatch.setattr(RateSchedule, "clock", property(lambda self: 600 + self.tokens / 20 if self.tokens else 0))
    model = firth.train(sample(), firth.GPT(**SMALL, epochs=2), progress=True)
    minutes = model.info()["history"][0]["seconds"] / 60
    found = re.search(r"about (\d+) minute\(s\): 2 epoch\(s\) at 20 tokens/s", capsys.readouterr().err)
    assert int(found[1]) == pytest.approx(minutes, rel=0.05)


def test_mistakes_are_refused(tiny, write):
    for message, method, options in [
        ("needs 10 documents.*--no-next-sentence", firth.BERT(), {}),
        ("characters alone take 256", firth.GPT(pieces=100), {}),
        ("must divide dim 128", firth.GPT(heads=3), {}),
        ("Name one", firth.GPT(add_terms=5), {}),
        ("the start is bert", firth.GPT(), {"start": tiny("bert")}),
        ("has dim 16, not 8", firth.GPT(dim=8), {"start": tiny("gpt2")}),
        ("reads 24 pieces", firth.GPT(window=64), {"start": tiny("gpt2")}),
        ("table of words. Leave it out for gpt", firth.GPT(), {"start": tiny("gpt2"), "freeze": True}),
    ]:
        with refused(message):
            firth.train(write("\n".join(SENTENCES)), method, **options)


def test_the_commands(cli, write, tmp_path):
    corpus = write("\n".join(sample(600)))
    size = ["--dim", 16, "--layers", 1, "--epochs", 1]
    assert "next_piece_loss" in cli("train", "gpt", corpus, "-o", tmp_path / "gpt", *size)
    assert math.isfinite(cli("perplexity", tmp_path / "gpt", corpus, "--json")["word_perplexity"])
    assert "next_sentence" in cli("train", "bert", corpus, "-o", tmp_path / "bert", "--documents", "lines", *size)
    printed = cli("train", "bert", corpus, "-o", tmp_path / "more", "--start", tmp_path / "bert", "--no-next-sentence")
    assert "before" in printed
    assert "next_sentence" not in printed
    assert "--phrases" in cli("train", "gpt", corpus, "-o", tmp_path / "other", "--phrases", fails=True)
