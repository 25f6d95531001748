import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from grammar import METHODS, SENTENCES, sample
from helpers import FIRTH, FIXTURES, knows_topics, random_vectors, refused, topic_lines, zipf_corpus
from interruptions import in_pieces, signalled
from safetensors.numpy import load_file
from toy_tasks import records

import firth
from firth.formats import store
from firth.kernels.rows import padded
from firth.runtime.checkpoints import BY_TIME, Checkpoints
from firth.static.sgd.steps import train_steps

STATIC = {"dim": 12, "epochs": 3}
SMALL = {"dim": 16, "layers": 1, "window": 40, "batch_tokens": 128, "epochs": 3}
DOCUMENTS = ["\n".join(sample(10, seed)) for seed in range(40)]
DEADLINE = 120  # seconds


def stopped(train, folder, every=5):
    with signalled(after=every), pytest.raises(SystemExit):
        train(checkpoint=folder)


def stored(model):
    return model.parts.stored() if hasattr(model, "predict") else model.stored()


def assert_resumes_exactly(train, folder, every):
    whole = train()
    pieced, stops = in_pieces(train, folder, every)
    assert stops >= 2
    assert not folder.exists()
    first = stored(whole)
    second = stored(pieced)
    np.testing.assert_equal((first.arrays, first.sections), (second.arrays, second.sections))
    for name in ("losses", "dev_losses", "dev_scores", "stopped"):
        assert whole.info()["history"][-1].get(name) == pieced.info()["history"][-1].get(name)


@pytest.mark.parametrize("has_start", [False, True])
@pytest.mark.parametrize(
    "method",
    [
        firth.SkipGram(**STATIC),
        firth.CBOW(**STATIC, loss="hierarchical"),
        firth.FastText(**STATIC),
        firth.GloVe(**STATIC),
    ],
    ids=lambda method: method.name,
)
def test_a_resumed_static_run_equals_an_unbroken_one(method, has_start, tmp_path):
    corpus = zipf_corpus()
    start = {"start": random_vectors(), "freeze": ["w3"]} if has_start else {}
    assert_resumes_exactly(lambda **kept: firth.train(corpus, method, threads=1, **start, **kept), tmp_path / "c", 23)


@pytest.mark.parametrize("method", [firth.SkipGram(**STATIC), firth.GloVe(**STATIC)], ids=lambda method: method.name)
def test_so_does_a_deterministic_one_on_three_threads(method, tmp_path):
    corpus = zipf_corpus()
    run = {"threads": 3, "deterministic": True}
    assert_resumes_exactly(lambda **kept: firth.train(corpus, method, **run, **kept), tmp_path / "c", 1)


@pytest.mark.parametrize(
    ("method", "precision"),
    [
        (replace(METHODS["nnlm"], epochs=3, dropout=0.2, accumulate=2), "float32"),
        (replace(METHODS["lstm"], epochs=3, dropout=0.2), "float32"),
        (replace(METHODS["lstm"], epochs=3, dropout=0.2), "bfloat16"),
        (replace(METHODS["elman"], epochs=3, dropout=0.2), "bfloat16"),
        (replace(METHODS["elmo"], epochs=2, dropout=0.2), "float32"),
        (firth.GPT(**SMALL), "float32"),
        (firth.BERT(**SMALL), "float32"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_resumed_network_equals_an_unbroken_one(method, precision, tmp_path, monkeypatch):
    monkeypatch.setattr("firth.neural.transformer.pretraining.masked_words.BATCHES_AT_ONCE", 4)
    monkeypatch.setattr("firth.neural.transformer.pretraining.masked_words.MOST_SHORT_PIECES", 2000)
    run = {"threads": 1, "precision": precision, "dev": DOCUMENTS[:3]}
    assert_resumes_exactly(lambda **kept: firth.train(DOCUMENTS, method, **run, **kept), tmp_path / "c", 9)


def test_a_run_that_stops_early_resumes_as_it_winds_down(tmp_path):
    method = replace(METHODS["nnlm"], epochs=200)
    train = partial(firth.train, sample(), method, dev=["runs often cat the"], threads=1, precision="float32")
    assert train().info()["history"][-1]["stopped"] == "early"
    assert_resumes_exactly(train, tmp_path / "c", 20)


@pytest.mark.parametrize("frozen", [False, True])
def test_resumed_fine_tuning_equals_an_unbroken_one(frozen, tmp_path):
    model = firth.train(DOCUMENTS, firth.BERT(**SMALL | {"epochs": 1}))
    task = firth.Classify(epochs=3, batch_size=4)
    run = {"train": records("classify", 100), "frozen": frozen, "threads": 1, "precision": "float32"}
    assert_resumes_exactly(lambda **kept: firth.finetune(model, task, **run, **kept), tmp_path / "c", 17)
    folder = tmp_path / "c"
    stopped(partial(firth.finetune, model, task, **run), folder)
    with refused("--train.* has changed"):
        firth.finetune(model, task, **run | {"train": run["train"][1:]}, checkpoint=folder, resume=True)
    with refused("the model has changed"):
        firth.finetune(firth.train(DOCUMENTS, firth.BERT(**SMALL)), task, **run, checkpoint=folder, resume=True)


@pytest.mark.parametrize(
    "kept",
    sorted(Path(__file__).parents[1].glob("fixtures/runs/v*/*.json")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_prepared_corpora_and_checkpoints_of_every_format_version_still_serve(kept, cli, tmp_path, monkeypatch):
    expected = json.loads(kept.read_text("utf-8"))
    output = tmp_path / "out"
    shutil.copytree(kept.with_suffix(""), tmp_path / "out.checkpoint")
    said = []
    monkeypatch.setattr("firth.runtime.checkpoints.announce", said.append)
    cli("train", kept.stem, kept.with_name("corpus"), "-o", output, *expected["options"], "--resume", "--json")
    assert said[0].startswith("Going on")
    # Releases may draw other noise words for the steps that are left.
    tolerance = 0.1 if kept.stem == "skipgram" else 2e-3
    embedding = firth.load(output, precision="float32").embed("the cat")[0]
    np.testing.assert_allclose(embedding, expected["embedding"], atol=tolerance)


@pytest.mark.parametrize("version", sorted(FIXTURES.glob("runs/v*")), ids=lambda path: path.name)
def test_skipgram_goes_on_from_the_very_weights_of_its_checkpoint(version, tmp_path, monkeypatch):
    shutil.copytree(version / "skipgram", tmp_path / "c")
    stored = load_file(next(version.glob("skipgram/*.safetensors")))
    first_seen = []

    def watched_steps(inputs, model, loss, plan, steps, **settings):
        if steps and not first_seen:
            first_seen.extend(table[:, :4].copy() for table in (inputs.matrix, loss.outputs.matrix))
        return train_steps(inputs, model, loss, plan, steps, **settings)

    monkeypatch.setattr("firth.static.word2vec.train_steps", watched_steps)
    method = firth.SkipGram(dim=4, epochs=2, sample=0)
    firth.train(version / "corpus", method, threads=1, checkpoint=tmp_path / "c", resume=True)
    for found, name in zip(first_seen, ("2", "3"), strict=True):  # the arrays' bytes, by number
        assert found.any()
        np.testing.assert_array_equal(found, stored[name].view(np.float32).reshape(len(found), -1)[:, :4])


def test_a_released_run_keeps_the_defaults_of_its_release_through_further_stops(tmp_path, monkeypatch):
    monkeypatch.setattr("firth.static.training.geometry.LEAST_WORDS_PER_AXIS", 1)
    runs = FIXTURES / "runs/v1"
    shutil.copytree(runs / "fasttext", tmp_path / "c")
    method = firth.FastText(dim=2, epochs=2, sample=0, max_n=3)
    with refused("a setting was .*0.05.* is now .*0.01"):
        firth.train(runs / "corpus", replace(method, learning_rate=0.01), checkpoint=tmp_path / "c", resume=True)
    model, stops = in_pieces(partial(firth.train, runs / "corpus", method, threads=1), tmp_path / "c", 23)
    assert stops >= 1
    assert model.info()["settings"].items() >= {"whitening": 0, "learning_rate": 0.05}.items()


@pytest.mark.parametrize("widths", [(16, 32), (32, 16)])
@pytest.mark.parametrize("method", [firth.SkipGram(**STATIC), firth.GloVe(**STATIC)], ids=lambda method: method.name)
def test_a_run_goes_on_where_the_processor_pads_rows_otherwise(method, widths, tmp_path, monkeypatch):
    train = partial(firth.train, zipf_corpus(), method, threads=1)
    whole = train()
    padding = "firth.kernels.rows.padded"
    monkeypatch.setattr(padding, lambda dim: widths[0] if dim == method.dim else padded(dim))
    stopped(train, tmp_path / "c", 23)
    monkeypatch.setattr(padding, lambda dim: widths[1] if dim == method.dim else padded(dim))
    np.testing.assert_allclose(train(checkpoint=tmp_path / "c", resume=True).matrix, whole.matrix, atol=1e-5)


def test_checkpoints_by_time_leave_the_result_alone(topics, tmp_path, monkeypatch):
    causes = []
    save = Checkpoints.save
    method = firth.SkipGram(dim=8, epochs=1)
    monkeypatch.setattr(Checkpoints, "save", lambda self, *given: causes.append(given[-1]) or save(self, *given))
    kept = firth.train(topics, method, threads=1, checkpoint=tmp_path / "c", checkpoint_minutes=1e-9)
    assert len(causes) == 31
    assert set(causes) == {BY_TIME}
    np.testing.assert_array_equal(kept.matrix, firth.train(topics, method, threads=1).matrix)


def test_a_run_goes_on_with_other_threads(topics, tmp_path):
    method = firth.SkipGram(dim=16, epochs=5, sample=0)
    stopped(lambda **kept: firth.train(topics, method, threads=1, **kept), tmp_path / "c", 20)
    assert knows_topics(firth.train(topics, method, threads=3, checkpoint=tmp_path / "c", resume=True))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": firth.SkipGram(dim=9)}, r"--dim\) was 8, and is now 9"),
        ({"method": firth.CBOW(dim=8)}, "the method was 'skipgram'"),
        ({"seed": 2}, "--seed"),
        ({"deterministic": True}, "--deterministic"),
        ({"start": random_vectors(["cat"], 8)}, r"--start\) has changed"),
        ({"corpus": firth.Corpus.from_texts(topic_lines()[::-1])}, "the corpus has changed"),
        ({"corpus": firth.Corpus.from_texts(topic_lines(), min_count=6)}, "--min-count"),
        ({"corpus": firth.Corpus.from_texts(topic_lines(), tokenizer="whitespace")}, "--tokenizer"),
        ({"resume": False}, "unfinished run.*--resume"),
        ({"checkpoint": None}, "--checkpoint"),
        ({"checkpoint_minutes": 0}, "above 0"),
    ],
)
def test_a_changed_run_is_refused_by_name_and_its_checkpoint_kept(topics, tmp_path, change, message):
    run = {"corpus": topics, "method": firth.SkipGram(dim=8), "threads": 1}
    folder = tmp_path / "c"
    stopped(partial(firth.train, **run), folder)
    before = sorted(folder.iterdir())
    with refused(message):
        firth.train(**run | {"checkpoint": folder, "resume": True} | change)
    assert sorted(folder.iterdir()) == before


def test_a_checkpoint_never_replaces_anything_else(topics, trained, write, tmp_path):
    trained.save(tmp_path / "model")
    for folder in (tmp_path / "model", write("mine", "notes/a.txt").parent):
        with refused("not a checkpoint"):
            firth.train(topics, firth.CBOW(), checkpoint=folder, resume=True)


def test_a_full_disk_keeps_the_last_checkpoint(topics, tmp_path, monkeypatch):
    def train(**kept):
        return firth.train(topics, firth.CBOW(dim=8, epochs=1), threads=1, **kept)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    stopped(train, tmp_path / "c")
    with monkeypatch.context() as patch, refused("No space left"):
        patch.setattr(os, "fsync", full_disk)
        train(checkpoint=tmp_path / "c", resume=True, checkpoint_minutes=1e-9)
    np.testing.assert_array_equal(train(checkpoint=tmp_path / "c", resume=True).matrix, train().matrix)


def wait_for_checkpoint(process, folder, beyond):
    deadline = time.monotonic() + DEADLINE
    while process.poll() is None and store.settings_of(folder).get("done", 0) <= beyond:
        assert time.monotonic() < deadline, "The run has written no checkpoint."
        time.sleep(0.005)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_the_command_survives_every_signal(write, cli, tmp_path):
    text = write("\n".join(topic_lines()))
    output = tmp_path / "out"
    folder = tmp_path / "out.checkpoint"
    command = ["train", "skipgram", text, "--epochs", 300, "--sample", 0, "--dim", 8, "--threads", 1]
    done = 0
    for number, status in ((signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)):
        full = [*FIRTH, *command, "-o", output, "--resume", "--checkpoint-minutes", 0.0005]
        with subprocess.Popen(list(map(str, full)), stderr=subprocess.PIPE) as process:
            try:
                wait_for_checkpoint(process, folder, beyond=done)
                process.send_signal(number)
                _, said = process.communicate(timeout=DEADLINE)
            finally:
                process.kill()
        assert process.returncode == status
        assert (b"--resume goes on" in said) == (number != signal.SIGKILL)
        assert not output.exists()
        done = cli("info", folder, "--json")["done"]
    assert "--resume" in cli(*command, "-o", output, fails=True)
    with refused("a checkpoint, not a model"):
        firth.load(folder)
    cli(*command, "-o", output, "--resume")
    cli(*command, "-o", tmp_path / "whole")
    np.testing.assert_array_equal(firth.load(output).matrix, firth.load(tmp_path / "whole").matrix)
    assert not folder.exists()


def test_resuming_replaces_the_model_that_ctrl_c_left(write, cli, tmp_path):
    command = "train", "nnlm", write("\n".join(sample())), "--dim", 8, "--hidden", 8, "--epochs", 4, "--threads", 1
    with signalled(after=6, number=signal.SIGINT):
        assert "--resume goes on" in cli(*command, "-o", tmp_path / "out", fails=True)
    assert firth.load(tmp_path / "out").info()["history"][0]["stopped"] == "interrupted"
    cli(*command, "-o", tmp_path / "out", "--resume")
    cli(*command, "-o", tmp_path / "whole")
    np.testing.assert_array_equal(*(firth.load(tmp_path / name).embed(SENTENCES) for name in ("out", "whole")))
    assert "--overwrite" in cli(*command, "-o", tmp_path / "out", "--resume", fails=True)
