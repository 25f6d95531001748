"""Which head learns a task."""

import json
from dataclasses import asdict

import pytest
from helpers import refused, warned
from toy_tasks import label_sets, records

import firth
from firth.models.tasks import task_planning
from firth.runtime.checkpoints import Checkpoints

TRAIN = records("classify", 30)


def head_of(model, task=None, **options):
    return firth.finetune(model, task or firth.Classify(), train=TRAIN, threads=1, **options).info()["head"]


@pytest.mark.parametrize(
    ("kinds", "settings", "options", "expected"),
    [
        (None, {}, {}, "linear"),
        (["skipgram"], {}, {}, "linear"),
        (["one-hot"], {}, {}, "linear"),
        (["skipgram"], {}, {"head": "bilstm"}, "bilstm"),
        (["skipgram"], {}, {"frozen": True}, "bilstm"),
        (["skipgram"], {}, {"minutes": 0.001}, "bilstm"),
        (["skipgram"], {}, {"device": "cpu"}, "bilstm"),
        (["skipgram"], {"epochs": 1}, {}, "bilstm"),
        (["skipgram"], {"hidden": 128}, {}, "bilstm"),
        (["skipgram"], {"dropout": 0.1}, {}, "bilstm"),
        (["skipgram", "one-hot"], {}, {}, "bilstm"),
        (["skipgram", "bert"], {}, {"head": "linear"}, "linear"),
        (["bert"], {}, {"head": "linear", "frozen": True, "device": "cpu"}, "linear"),
        (["bert"], {"epochs": 1}, {"head": "bilstm"}, "bilstm"),
        (["bert"], {}, {"frozen": False}, "fine-tuned"),
        (["bert"], {"epochs": 1}, {}, "fine-tuned"),
    ],
)
def test_the_head_follows_from_what_is_given(base, monkeypatch, kinds, settings, options, expected):
    monkeypatch.setattr("firth.neural.tasks.fine_tuning.MOST_FROZEN_EPOCHS", 1)
    assert head_of(kinds and list(map(base, kinds)), firth.Classify(**settings), **options) == expected


def test_classify_leaves_every_setting_of_a_network_open_and_a_network_gets_the_usual_ones():
    assert [name for name, value in asdict(firth.Classify()).items() if value is not None] == ["multi_label"]
    assert asdict(firth.Classify(clip=2).for_a_network()) == asdict(firth.Pair(clip=2)) | {"multi_label": False}


def test_a_transformer_gives_way_if_the_examples_are_few(base, tmp_path):
    with warned("30 examples are too few.* 3 labels.* linear head.*--no-frozen"):
        model = firth.finetune(base("bert"), firth.Classify(), train=iter(TRAIN), threads=1)
    assert model.info()["head"] == "linear"
    with refused("--no-frozen"):
        model.export(tmp_path / "export")


@pytest.mark.parametrize(("bound", "examples"), [("LEAST_TO_TUNE", 10), ("ENOUGH_TO_TUNE", 30)])
def test_enough_examples_for_each_label_or_in_all_are_fine_tuned_on(base, monkeypatch, bound, examples):
    monkeypatch.setattr(task_planning, bound, examples)
    assert head_of(base("bert")) == "fine-tuned"


@pytest.mark.parametrize(
    ("kind", "task", "options", "message"),
    [
        (None, firth.Tag(), {}, "tag needs a model"),
        (None, firth.Classify(), {"head": "bilstm"}, "BiLSTM needs a model"),
        (None, firth.Classify(epochs=3), {}, "epochs.* Leave it out for the linear head"),
        (None, firth.Classify(patience=3), {}, "patience.* Leave it out for the linear head"),
        (None, firth.Classify(), {"minutes": 1}, "minutes.* Leave it out for the linear head"),
        (None, firth.Classify(), {"device": "cpu"}, "device.* Leave it out for the linear head"),
        (None, firth.Classify(), {"frozen": True}, "Leave out frozen"),
        ("skipgram", firth.Pair(), {"head": "linear"}, "linear head is for classify"),
        ("skipgram", firth.Classify(), {"head": "svm"}, "one of linear, bilstm"),
        ("bert", firth.Classify(hidden=8), {"head": "linear"}, "hidden.* Leave it out for the linear head"),
        ("bert", firth.Classify(), {"head": "linear", "frozen": False}, "Leave out frozen"),
    ],
)
def test_what_does_not_apply_is_refused(base, kind, task, options, message):
    with refused(message):
        head_of(kind and base(kind), task, **options)


def test_the_command_goes_on_with_the_network_of_a_checkpoint(base, cli, write, tmp_path, monkeypatch):
    """The first release gave this very command a BiLSTM."""
    base("skipgram").save(tmp_path / "vectors")
    train = write("\n".join(map(json.dumps, TRAIN)), "train.jsonl")
    options = "--train", train, "-o", tmp_path / "model", "--overwrite", "--json"
    command = "finetune", "classify", tmp_path / "vectors", *options
    monkeypatch.setattr("firth.neural.tasks.fine_tuning.MOST_FROZEN_EPOCHS", 2)
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "finish", lambda checkpoints: None)
        cli(*command, "--checkpoint-minutes", 1e-9)
    assert "another run" in cli(
        "finetune", "classify", *options[:4], "--resume", "--overwrite", "--head", "linear", fails=True
    )
    assert cli(*command, "--resume")["head"] == "bilstm"
    assert cli(*command, "--resume")["head"] == "linear"  # that checkpoint is gone


def test_a_network_that_learns_nothing_says_what_to_try(base):
    with warned("no better than always guessing.* Try head .* linear"):
        firth.finetune(base("bert"), firth.Classify(learning_rate=1e-9), train=records("classify", 100), threads=1)


def test_explanations_in_every_form(cli, write, tmp_path, tuned):
    train = write("\n".join(map(json.dumps, label_sets(60))), "train.jsonl")
    cli("finetune", "classify", "--train", train, "-o", tmp_path / "model", "--multi-label")
    command = "predict", tmp_path / "model", write("the cat dog runs\n"), "--explain"
    (record,) = cli(*command, "--json")
    (result,) = firth.load(tmp_path / "model").predict("the cat dog runs", explain=True)
    assert record["evidence"] == list(map(vars, result.evidence))
    heaviest = {evidence.label: evidence.ngram for evidence in reversed(result.evidence)}
    assert heaviest == {"Cat": "cat", "Dog": "dog"}
    assert sorted(line.split()[1:4:2] for line in cli(*command).splitlines()[1:]) == [["Cat", "cat"], ["Dog", "dog"]]
    with refused("explain.* linear head"):
        tuned("skipgram", "classify").predict("the cat", explain=True)
