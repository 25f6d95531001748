from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from grammar import BEST_PERPLEXITY, FAMILIES, METHODS, SENTENCES, sample
from helpers import random_vectors, refused, warned

import firth
from firth.neural.engines.hardware import Hardware
from firth.neural.layers.padding import PADDING
from firth.neural.training.early_stopping import EarlyStopping, Validation
from firth.neural.training.gradients import GradientAccumulator
from firth.neural.training.job import Job
from firth.neural.training.rate_schedule import RateSchedule
from firth.neural.training.trainer import Trainer
from firth.neural.word_level.batches import WordBatch, continuous_batches, line_batches
from firth.neural.word_level.streams import MARK, Stream
from firth.runtime.run import Run

NNLM = METHODS["nnlm"]


def last_run(model):
    return model.info()["history"][-1]


def numbered_stream(lines=400):
    """Each word has an id of its own."""
    lengths = np.random.default_rng(0).geometric(0.05, lines)
    ids = np.insert(np.arange(2, 2 + lengths.sum()), np.append(0, lengths.cumsum()), MARK)
    return Stream(ids.astype(np.int32), [])


@pytest.mark.parametrize("cut", [continuous_batches, line_batches])
@pytest.mark.parametrize("seed", [None, 1])
def test_batches_predict_every_token_once_within_the_budget(cut, seed):
    stream = numbered_stream()
    random = None if seed is None else np.random.default_rng(seed)
    found = [batch.ids[1:] for batch in cut(stream, 16, 256, random)]
    targets = torch.cat([ids.flatten() for ids in found])
    assert sorted(targets[targets != PADDING].tolist()) == sorted(stream.ids[1:].tolist())
    assert max(ids.numel() for ids in found) <= 256
    assert len(targets) < 1.05 * stream.tokens


def test_held_out_text_is_not_trained_on():
    stream = numbered_stream()
    kept, held_out = (set(part.ids.tolist()) for part in stream.split())
    assert kept & held_out == {MARK}
    assert kept | held_out == set(stream.ids.tolist())
    assert 0.01 < len(held_out) / len(kept) < 0.1


def test_the_rate_warms_up_and_falls_to_zero():
    schedule = RateSchedule(tokens=1000, seconds=float("inf"))
    rates = [schedule.advance(1) for _ in range(1000)]
    assert rates[0] < 0.05
    assert np.argmax(rates) == 49
    assert rates[500] == 0.5
    assert rates[-1] < 0.002


def test_the_schedule_is_fitted_to_the_minutes(monkeypatch):
    clock = count()
    monkeypatch.setattr(RateSchedule, "seconds", property(lambda self: next(clock) / 20))
    model = firth.train(sample(), replace(NNLM, epochs=None, patience=99), minutes=1, threads=1)
    assert last_run(model)["stopped"] == "minutes"
    assert round(last_run(model)["seconds"] / 60, 1) == 1
    assert model.perplexity(SENTENCES).perplexity < 1.1 * BEST_PERPLEXITY


def test_a_run_stops_early_and_keeps_its_best():
    dev = ["runs often cat the", "the cat often runs"]
    model = firth.train(sample(), replace(NNLM, epochs=200), dev=dev, threads=1, precision="float32")
    run = last_run(model)
    assert run["stopped"] == "early"
    assert run["epochs"][-1] < 20
    assert np.log(model.perplexity(dev).perplexity) == pytest.approx(min(run["dev_losses"]), abs=1e-4)
    assert min(run["dev_losses"]) < run["dev_losses"][-1]


def test_a_tie_keeps_the_later_weights_but_does_not_renew_the_patience():
    network = torch.nn.Linear(1, 1)
    stopping = EarlyStopping(network, patience=2)
    out_of_patience = []
    for epoch, dev_loss in enumerate([3.0, 2.0, 2.0, 2.5]):
        torch.nn.init.constant_(network.bias, epoch)
        stopping.record(Validation(epoch=epoch, loss=1.0, dev_loss=dev_loss, score=None))
        out_of_patience.append(stopping.is_out_of_patience)
    stopping.load_best_weights()
    assert network.bias.item() == 2
    assert out_of_patience == [False, False, False, True]


def test_ctrl_c_keeps_the_best_model_so_far(monkeypatch, cli, write, tmp_path):
    steps = count(1)
    accumulate = GradientAccumulator.accumulate

    def interrupted(*arguments):
        if next(steps) % 200 == 0:
            raise KeyboardInterrupt
        return accumulate(*arguments)

    monkeypatch.setattr(GradientAccumulator, "accumulate", interrupted)
    with warned("^Training was interrupted"):
        model = firth.train(sample(), replace(NNLM, epochs=50, patience=99), threads=1)
    assert model.perplexity(SENTENCES).perplexity < 1.2 * BEST_PERPLEXITY
    options = ["--dim", "8", "--hidden", "8", "--epochs", "999", "--patience", "999"]
    assert "interrupted" in cli("train", "nnlm", write("\n".join(sample())), "-o", tmp_path / "m", *options, fails=True)
    assert last_run(firth.load(tmp_path / "m"))["stopped"] == "interrupted"


def test_steps_with_accumulation_and_clipping_equal_a_plain_loop():
    torch.manual_seed(0)
    ours = torch.nn.Embedding(9, 3)
    theirs = torch.nn.Embedding(9, 3)
    ids = torch.randint(9, (40, 3, 2))
    theirs.load_state_dict(ours.state_dict())
    job = Job(
        network=ours,
        loss=lambda batch, _: (ours(batch.ids).square().sum(), None),
        batches=lambda _: (WordBatch(part, []) for part in ids),
        tokens=160,
    )
    method = firth.NNLM(epochs=1, accumulate=4, clip=0.5, learning_rate=0.1)
    Trainer(job, method, Hardware.choose("cpu", "float32"), Run(threads=1)).fit()
    optimizer = torch.optim.AdamW(theirs.parameters(), betas=(0.9, 0.99), weight_decay=method.weight_decay)
    for step, part in enumerate(ids.split(4)):
        optimizer.zero_grad()
        (theirs(part).square().sum() / 16).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 10)
        optimizer.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_a_seed_repeats_a_run_and_the_callers_state_is_left_alone():
    random_state = torch.get_rng_state()
    threads = torch.get_num_threads()
    method = replace(METHODS["lstm"], epochs=1, dropout=0.2)
    first, again, other = (firth.train(sample(200), method, threads=1, seed=s).vectors.matrix for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(random_state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


@pytest.mark.parametrize("name", FAMILIES)
def test_training_goes_on_with_new_words(language_model, name):
    old = language_model(name)
    text = [line.replace("cat ", "yak ") for line in sample(300)]
    before = old.embed(SENTENCES)
    new = firth.train(text, type(METHODS[name])(epochs=4, batch_tokens=64, dropout=0), start=old, threads=1)
    assert new.words == [*old.words, "yak"]
    assert new.dim == old.dim
    assert len(new.info()["history"]) == 2
    assert last_run(new)["losses"][0] < old.info()["history"][0]["losses"][0]
    assert new.perplexity(text).perplexity < old.perplexity(text).perplexity
    np.testing.assert_array_equal(old.embed(SENTENCES), before)
    with refused("dim 16, not 9"):
        firth.train(text, type(METHODS[name])(dim=9), start=old)


@pytest.mark.parametrize("name", ["nnlm", "lstm", "elmo-table"])
def test_the_table_starts_from_static_vectors(name):
    start = random_vectors(["cat", "dog", "yak"], dim=12)
    method = replace(METHODS[name], dim=None, epochs=1)
    table = firth.train(sample(200), replace(method, learning_rate=1e-6), start=start).vectors
    assert table.similarity("cat", start["cat"]) > 0.999
    table = firth.train(sample(200), method, start=start, freeze=["cat"]).vectors
    assert np.array_equal(table["cat"], start["cat"])
    assert not np.array_equal(table["dog"], start["dog"])


def test_static_methods_go_on_from_a_table(language_model):
    old = language_model("nnlm")
    new = firth.train(sample(), firth.SkipGram(epochs=1), start=old, freeze=True)
    np.testing.assert_array_equal(new.matrix, old.vectors.matrix)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_tiny_corpus_and_one_long_line_train(name):
    for text in (["a"], [" ".join(sample(200))]):
        model = firth.train(firth.Corpus.from_texts(text, min_count=1), replace(METHODS[name], epochs=1))
        assert np.isfinite(model.embed(text)).all()


@pytest.mark.parametrize("name", FAMILIES)
def test_divergence_names_the_rate(name):
    with refused("^Training diverged.*learning_rate"):
        firth.train(sample(), replace(METHODS[name], learning_rate=100))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: firth.RNNLM(cell="mamba"), "lstm, gru, elman"),
        (lambda: firth.RNNLM(dropout=1), "up to 0.95"),
        (lambda: firth.NNLM(dim=0), "from 1"),
        (lambda: firth.NNLM(direct="no"), "True or False"),
        (lambda: firth.ELMo(filters=()), "counts"),
        (lambda: firth.train("missing", NNLM, minutes=0), "above 0"),
        (lambda: firth.train("missing", NNLM, device="cuda:99"), "PyTorch finds"),
        (lambda: firth.train("missing", NNLM, precision="float8"), "bfloat16"),
        (lambda: firth.train("missing", firth.CBOW(), minutes=1), "neural methods"),
        (lambda: firth.train("missing", firth.ELMo(), start=random_vectors()), "no-characters"),
        (lambda: firth.train(sample(), firth.RNNLM(dim=1_000_000)), "GB of memory"),
    ],
)
def test_mistakes_are_refused(call, message):
    with refused(message):
        call()
