"""Networks that give a text several labels."""

import csv
import io
import json
import shutil
from functools import cache

import numpy as np
import onnx
import pytest
import torch
import transformers
from toy_tasks import finetune, label_sets

import firth

TEXTS = ["the cat runs", "the dog fox run the"]
EXPECTED = [{"Cat"}, {"Dog", "Fox"}]


@pytest.fixture(scope="module")
def sorter(base):
    settings = {"multi_label": True, "epochs": 20, "learning_rate": 0.005}
    return cache(lambda kind: finetune(base(kind), "classify", label_sets(), settings))


@pytest.mark.parametrize("kind", ["bert", "skipgram"])
def test_several_labels_are_learnt_and_kept(sorter, kind, tmp_path):
    model = sorter(kind)
    score = firth.evaluate(model, label_sets(50, seed=1))
    assert (score.metric, score.details[0].metric) == ("micro-f1", "macro-f1")
    assert score.score > 0.85  # guessing gives 0.67
    assert len(model.info()["thresholds"]) == 3
    model.save(tmp_path / "model")
    loaded = firth.load(tmp_path / "model", precision="float32")
    assert loaded.predict(TEXTS) == model.predict(TEXTS)
    assert loaded.info()["thresholds"] == model.info()["thresholds"]


@pytest.mark.filterwarnings("ignore:.*also stand in train")
def test_the_thresholds_are_those_of_the_epoch_that_is_kept(base):
    dev = label_sets(40, seed=2)
    settings = {"multi_label": True, "epochs": 3, "batch_size": 2, "learning_rate": 0.0001}
    model = finetune(base("bert"), "classify", label_sets(40), settings, dev=dev)
    (run,) = model.info()["history"]
    assert firth.evaluate(model, dev).score == run["dev"]["score"] == max(run["dev_scores"]) < 1


def test_exports_say_that_labels_are_several(sorter, tmp_path):
    model = sorter("bert")
    model.export(tmp_path / "export")
    pipeline = transformers.pipeline("text-classification", str(tmp_path / "export"), top_k=None)
    for ours, theirs in zip(model.predict(TEXTS), pipeline(TEXTS), strict=True):
        assert ours.probabilities == pytest.approx({one["label"]: one["score"] for one in theirs}, abs=1e-4)
    assert firth.load(tmp_path / "export").info()["thresholds"] == model.info()["thresholds"]
    model.export(tmp_path / "model.onnx")
    metadata = {entry.key: entry.value for entry in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert (metadata["multi_label"], json.loads(metadata["thresholds"])) == ("true", model.info()["thresholds"])


@pytest.mark.filterwarnings("ignore:.*no word that the model knows", "ignore:The model reads")
@pytest.mark.parametrize("outputs", [1, 6])
def test_a_published_head_gives_each_label_its_sigmoid(tiny_folder, tmp_path, outputs):
    folder = shutil.copytree(tiny_folder("bert"), tmp_path / "head")
    torch.manual_seed(0)
    settings = {"num_labels": outputs, "problem_type": "multi_label_classification"}
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(folder, **settings)
    theirs.save_pretrained(folder)
    inputs = ["the cat", ("the cat", "dogs run!")]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    for given, result in zip(inputs, firth.load(folder, precision="float32").predict(inputs), strict=True):
        (expected,) = theirs(**tokenizer([given], return_tensors="pt")).logits.sigmoid().detach().numpy()
        assert list(result.probabilities.values()) == pytest.approx(expected, abs=1e-5)
        assert result.labels == [f"LABEL_{number}" for number in np.argsort(-expected) if expected[number] >= 0.5]


def test_every_form_of_output_has_the_labels(sorter, cli, write, tmp_path):
    sorter("skipgram").save(tmp_path / "model")
    command = "predict", tmp_path / "model", write("\n".join(TEXTS))
    assert [set(record["labels"]) for record in cli(*command, "--json")] == EXPECTED
    rows = list(csv.DictReader(io.StringIO(cli(*command, "--format", "csv"))))
    assert [set(json.loads(row["labels"])) for row in rows] == EXPECTED
    assert float(rows[0]["probabilities/Cat"]) > float(rows[0]["probabilities/Dog"])
    table = {tuple(line.split()[:2]) for line in cli(*command).splitlines()[1:]}
    assert table == {(str(number), label) for number, labels in enumerate(EXPECTED, 1) for label in labels}


@pytest.mark.slow
def test_a_real_published_model(published):
    insult, remark = published("unitary/toxic-bert").predict(["You are a stupid idiot.", "Nice weather today."])
    assert (insult.labels[:2], remark.labels) == (["toxic", "insult"], [])
