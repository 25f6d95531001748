import json
import os
import shutil

import numpy as np
import pytest
import torch
from helpers import FIRTH, refused, run, warned
from safetensors.torch import load_file
from tiny_transformers import KINDS, TEXTS

import firth


@pytest.fixture
def folder(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder("bert"), tmp_path / "bert")


def edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


@pytest.mark.parametrize("kind", KINDS)
def test_firths_own_format_keeps_a_model_whole(tiny, kind, tmp_path):
    tiny(kind).save(tmp_path)
    loaded = firth.load(tmp_path, precision="float32")
    assert loaded.info() == tiny(kind).info()
    np.testing.assert_array_equal(loaded.embed(TEXTS), tiny(kind).embed(TEXTS))


def test_an_old_folder_with_pickled_weights_loads(tiny, folder):
    old = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): weight
        for name, weight in load_file(folder / "model.safetensors").items()
    }
    torch.save(old, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    (folder / "model.safetensors").unlink()
    (folder / "vocab.txt").write_bytes(b"\xef\xbb\xbf" + (folder / "vocab.txt").read_bytes().replace(b"\n", b"\r\n"))
    (folder / "config.json").unlink()
    with warned("1 attention heads"):
        np.testing.assert_array_equal(firth.load(folder).embed(TEXTS, layer=0), tiny("bert").embed(TEXTS, layer=0))
    (folder / "bert_config.json").write_text('{"num_attention_heads": 2}')
    np.testing.assert_array_equal(firth.load(folder, precision="float32").embed(TEXTS), tiny("bert").embed(TEXTS))


def test_a_pickle_that_holds_code_is_never_run(folder, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (folder / "model.safetensors").unlink()
    torch.save({"weight": Payload()}, folder / "pytorch_model.bin")
    with refused("pytorch_model.bin"):
        firth.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "roberta"}, "architecture 'roberta'"),
        ({"position_embedding_type": "relative_key"}, "relative_key"),
        ({"hidden_act": "mish"}, "activation 'mish'"),
        ({"num_hidden_layers": 10**9}, "the weights have 2"),
        ({"num_attention_heads": 5}, "5 heads"),
    ],
)
def test_another_network_is_refused_by_name(folder, change, message):
    edit_config(folder, **change)
    with refused(message):
        firth.load(folder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", "version https://git-lfs", "git lfs pull"),
        ("model.safetensors", None, "no model.safetensors"),
        ("config.json", "<html>", "not the JSON"),
        ("tokenizer.json", "{", "tokenizer is damaged"),
        ("vocab.txt", None, "no tokenizer.json"),
        ("vocab.txt", "\n".join(["[CLS]", "[SEP]", "[UNK]", *map(str, range(999))]), "pieces, and the table"),
    ],
    ids=range(6),
)
def test_a_damaged_folder_is_refused(folder, name, content, message):
    (folder / name).unlink(missing_ok=True)
    if content:
        (folder / name).write_text(content)
    with refused(message):
        firth.load(folder)


def test_an_export_replaces_only_an_earlier_export(tiny, folder, tmp_path, write):
    with refused("never replaced"):
        tiny("gpt2").export(folder, overwrite=True)
    tiny("bert").export(tmp_path / "out")
    notes = write("mine", "out/notes.txt")
    with refused("--overwrite"):
        tiny("gpt2").export(tmp_path / "out")
    tiny("gpt2").export(tmp_path / "out", overwrite=True)
    assert (firth.load(tmp_path / "out").info()["method"], notes.read_text()) == ("gpt", "mine")


def test_offline_the_cache_serves_and_a_miss_says_what_was_looked_for(tiny_folder, tmp_path, write):
    shutil.copytree(tiny_folder("bert"), tmp_path / f"models--owner--name/snapshots/{'a' * 40}")
    write("a" * 40, "models--owner--name/refs/main")
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert "bert" in run(*FIRTH, "info", "owner/name", **offline).stdout
    error = run(*FIRTH, "info", "owner/typo", **offline).stderr
    assert error.startswith("firth: owner/typo: no such file or folder, no such model in the Hugging Face cache")


def test_a_mistyped_id_is_refused(published):
    published("google/bert_uncased_L-2_H-128_A-2")
    with refused("no such file or folder.*Hugging Face"):
        firth.load("google/bert_uncased_L-2_H-128_A-2-typo")
