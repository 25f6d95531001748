"""A family that is shaped like BERT needs its record and nothing else. This one is made up."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import refused
from safetensors.numpy import load_file, save_file
from tiny_transformers import TEXTS
from toy_tasks import records

import firth
from firth.formats.huggingface.families import BERT, FAMILIES, TaskHead

OTTER = replace(
    BERT,
    name="otter",
    first_position=1,
    has_segment_table=False,
    special_tokens={**BERT.special_tokens, "cls_token": "<s>", "sep_token": "</s>"},
    config_keys={"pieces": "vocab_size", "positions": "places", "layers": "depth", "heads": "eyes"},
    config_defaults={},
    activation_key="bend",
    weight_prefix="otter",
    network_weights={"table": "nose.words", "positions": "nose.places", "input_norm": "nose.norm", "pooler": "pool"},
    block_prefix="body",
    block_weights={
        "attention_in": ("q", "k", "v"),
        "attention_out": "o",
        "attention_norm": "first_norm",
        "expand": "up",
        "contract": "down",
        "output_norm": "second_norm",
    },
    transposes_block_weights=True,
    head_weights={
        "masked_word": "tail",
        "masked_word.transform": "tail.dense",
        "masked_word.norm": "tail.norm",
        "decoder": "tail.decoder",
    },
    class_prefix="Otter",
    pretraining_classes={"OtterForMaskedLM": ("masked_word",)},
    task_heads={TaskHead.SEQUENCE: "sorter"},
)
RENAMED = {
    r"^bert": "otter",
    r"embeddings.word_embeddings": "nose.words",
    r"embeddings.position_embeddings": "nose.places",
    r"embeddings.LayerNorm": "nose.norm",
    r"pooler.dense": "pool",
    r"encoder.layer": "body",
    r"attention.self.(\w)\w+": r"\1",
    r"attention.output.dense": "o",
    r"attention.output.LayerNorm": "first_norm",
    r"intermediate.dense": "up",
    r"output.dense": "down",
    r"output.LayerNorm": "second_norm",
    r"cls.predictions(.transform)?": "tail",
    r"LayerNorm": "norm",
}


@pytest.fixture
def otter(tiny_folder, tmp_path, monkeypatch):
    """The tiny BERT as an otter. Its table of positions also holds the vector of the first segment."""
    monkeypatch.setitem(FAMILIES, OTTER.name, OTTER)
    folder = shutil.copytree(tiny_folder("bert"), tmp_path / "otter")
    config = {"model_type": "otter", "depth": 2, "eyes": 2, "bend": "gelu"}
    (folder / "config.json").write_text(json.dumps(config))
    vocabulary = (folder / "vocab.txt").read_text("utf-8")
    (folder / "vocab.txt").write_text(vocabulary.replace("[CLS]", "<s>").replace("[SEP]", "</s>"), "utf-8")

    weights = {}
    for name, weight in load_file(folder / "model.safetensors").items():
        for old, new in RENAMED.items():
            name = re.sub(old, new, name)
        weights[name] = np.ascontiguousarray(weight.T) if ".body." in name else weight
    del weights["cls.seq_relationship.weight"], weights["cls.seq_relationship.bias"]
    first_segment = weights.pop("otter.embeddings.token_type_embeddings.weight")[0]
    positions = weights["otter.nose.places.weight"] + first_segment
    weights["otter.nose.places.weight"] = np.pad(positions, ((1, 0), (0, 0)))
    save_file(weights, folder / "model.safetensors")
    return folder


def test_it_gives_the_results_of_the_bert_that_it_was_made_from(otter, tiny, tmp_path):
    firth.load(otter).save(tmp_path / "saved")
    model = firth.load(tmp_path / "saved", precision="float32")
    np.testing.assert_allclose(model.embed(TEXTS), tiny("bert").embed(TEXTS), atol=1e-5)
    np.testing.assert_allclose(firth.load(otter, precision="int8").embed(TEXTS), model.embed(TEXTS), atol=0.2)
    (guesses,) = model.fill_mask("the [MASK] runs")
    (expected,) = tiny("bert").fill_mask("the [MASK] runs")
    assert [guess.score for guess in guesses] == pytest.approx([guess.score for guess in expected], abs=1e-5)


def test_an_export_has_its_names_again(otter, tmp_path):
    firth.load(otter).export(tmp_path / "export")
    exported = load_file(tmp_path / "export/model.safetensors")
    np.testing.assert_equal(exported, load_file(otter / "model.safetensors"))
    config = json.loads((tmp_path / "export/config.json").read_bytes())
    assert config["architectures"] == ["OtterForMaskedLM"]
    assert config["places"] == len(exported["otter.nose.places.weight"])


def test_its_task_heads_are_exported_and_loaded(otter, tmp_path):
    options = {"threads": 1, "precision": "float32"}
    model = firth.finetune(otter, firth.Classify(epochs=1), train=records("classify", 40), **options)
    model.export(tmp_path / "export", "huggingface")
    assert "sorter.weight" in load_file(tmp_path / "export/model.safetensors")
    assert firth.load(tmp_path / "export", precision="float32").predict(TEXTS) == model.predict(TEXTS)
    tagger = firth.finetune(otter, firth.Tag(epochs=1), train=records("tag", 40), **options)
    with refused("no Otter for tag"):
        tagger.export(tmp_path / "tagger", "huggingface")
