import inspect
import os
import re
import shutil
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from helpers import FIRTH, refused, run
from safetensors.torch import load_file, save_file
from tiny_transformers import KINDS, TEXTS, Oracle, assert_parity, edit_json

import firth


@pytest.fixture
def folder(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder("bert"), tmp_path / "bert")


def edit_config(folder, **changes):
    edit_json(folder / "config.json", **changes)


def edit_weights(folder, change):
    weights = load_file(folder / "model.safetensors")
    change(weights)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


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
    with refused("no config.json"):
        firth.load(folder)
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
        ({"model_type": "nonesuch"}, "nonesuch"),
        ({"position_embedding_type": "relative_key"}, "relative_key"),
        ({"model_type": "roberta", "pad_token_id": 2}, "piece 2 for padding"),
        ({"model_type": "mpnet", "relative_attention_num_buckets": 64}, "relative_attention_num_buckets"),
        ({"model_type": "xlm-roberta", "tokenizer_class": "XLMRobertaTokenizer"}, "SentencePiece"),
        ({"hidden_act": "mish"}, "activation 'mish'"),
        ({"num_hidden_layers": 10**9}, "the weights have 2"),
        ({"num_attention_heads": 5}, "5 heads"),
        ({"quantization_config": {"quant_method": "bitsandbytes"}}, "quantization_config"),
        ({"pruned_heads": {"0": [1]}}, "pruned_heads"),
        ({"auto_map": {"AutoModel": "own.Bert"}}, "auto_map"),
        ({"transformers_weights": "other.safetensors"}, "transformers_weights"),
        ({"is_decoder": True}, "is_decoder"),
        ({"model_type": "gpt2", "is_causal": False}, "is_causal"),
        ({"tie_word_embeddings": False}, "tie_word_embeddings"),
        ({"tokenizer_class": "BertJapaneseTokenizer"}, "BertJapaneseTokenizer"),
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
        ("adapter_config.json", '{"peft_type": "LORA"}', "adapter"),
        ("tokenizer_config.json", '{"auto_map": {"AutoTokenizer": ["own.Own", null]}}', "auto_map"),
        ("tokenizer.json", "{", "tokenizer is damaged"),
        ("vocab.txt", None, "no tokenizer.json"),
        ("vocab.txt", "\n".join(["[CLS]", "[SEP]", "[UNK]", *map(str, range(999))]), "pieces, and the table"),
    ],
    ids=range(8),
)
def test_a_damaged_folder_is_refused(folder, name, content, message):
    (folder / name).unlink(missing_ok=True)
    if content:
        (folder / name).write_text(content)
    with refused(message):
        firth.load(folder)


@pytest.mark.parametrize(
    ("name", "weight"),
    [
        ("bert.encoder.layer.0.output.dense.weight", torch.zeros(16, 24, dtype=torch.int8)),
        ("bert.encoder.layer.1.output.dense.weight_scale", torch.ones(1)),
        ("bert.encoder.layer.0.attention.self.query.lora_A.weight", torch.ones(2, 16)),
    ],
    ids=["int8", "scale", "adapter"],
)
def test_weights_that_a_plain_network_lacks_are_refused_by_name(folder, name, weight):
    edit_weights(folder, lambda weights: weights.update({name: weight}))
    with refused(name):
        firth.load(folder)


@pytest.mark.parametrize("kind", KINDS)
def test_an_output_layer_of_its_own_is_used_and_kept(tiny, tiny_folder, kind, tmp_path):
    folder = shutil.copytree(tiny_folder(kind), tmp_path / "untied")
    size = tiny(kind).parts.architecture.pieces
    random = torch.Generator().manual_seed(0)
    own = {"lm_head.weight": torch.randn(size, 16, generator=random)}
    if kind == "bert":
        own = {"cls.predictions.decoder.weight": own["lm_head.weight"]}
        own["cls.predictions.decoder.bias"] = torch.randn(size, generator=random)
    edit_weights(folder, lambda weights: weights.update(own))
    firth.load(folder).save(tmp_path / "saved")
    model = firth.load(tmp_path / "saved", precision="float32")
    oracle = Oracle(folder)
    model.export(tmp_path / "export")
    assert_parity(model, oracle, TEXTS[:2])
    assert_parity(model, Oracle(tmp_path / "export"), TEXTS[:2])
    if kind == "gpt2":
        assert model.generate("the cat", max_tokens=6, temperature=0) == oracle.generate("the cat", 6)


def test_other_names_of_settings_count_as_in_transformers(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder("gpt2"), tmp_path / "gpt2")
    edit_config(folder, num_attention_heads=4, num_hidden_layers=1, hidden_act="relu", activation_function="gelu_fast")
    model = firth.load(folder, precision="float32")
    model.export(tmp_path / "export")
    for source in (folder, tmp_path / "export"):
        assert_parity(model, Oracle(source), TEXTS[:1])


def test_a_text_ends_where_the_generation_settings_say(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder("gpt2"), tmp_path / "gpt2")
    oracle = Oracle(folder)
    first = oracle.model.generate(**oracle("the cat")[0], max_new_tokens=1, do_sample=False)[0, -1].item()
    assert firth.load(folder).generate("the cat", max_tokens=1, temperature=0)
    edit_json(folder / "generation_config.json", eos_token_id=[0, first])
    firth.load(folder).export(tmp_path / "export")
    for source in (folder, tmp_path / "export"):
        assert firth.load(source, precision="float32").generate("the cat", temperature=0) == ""


def test_shards_are_those_of_the_index_and_all_must_be_there(tiny, folder):
    model = Oracle(folder).model
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size="8kB")
    first, *_, last = sorted(folder.glob("model-*"))
    stale = {name: weight * 0 for name, weight in load_file(first).items()}
    save_file(stale, folder / "model-00099-of-00099.safetensors")
    np.testing.assert_array_equal(firth.load(folder, precision="float32").embed(TEXTS), tiny("bert").embed(TEXTS))
    (folder / "model.safetensors.index.json").unlink()
    with refused("several saves"):
        firth.load(folder)
    (folder / "model-00099-of-00099.safetensors").unlink()
    np.testing.assert_array_equal(firth.load(folder, precision="float32").embed(TEXTS), tiny("bert").embed(TEXTS))
    last.unlink()
    with refused(f"lacks {last.name}"):
        firth.load(folder)


@pytest.mark.parametrize("name", ["Bert", "Roberta", "XLMRoberta", "DistilBert", "MPNet", "GPT2", "OpenAIGPT"])
def test_the_manual_accounts_for_every_setting_of_transformers_classes(name):
    """When transformers gains one, decide whether it is followed, refused or harmless."""
    page = (Path(__file__).parents[2] / "docs/bert-and-gpt.md").read_text("utf-8")
    listed = re.findall(r"`([\w*]+)`", page[page.index("## Settings") :])
    fields = {*inspect.get_annotations(getattr(transformers, f"{name}Config"))}
    fields |= inspect.signature(getattr(transformers, f"{name}Tokenizer").__init__).parameters.keys()
    assert len(fields) > 15
    assert [field for field in fields - {"self", "kwargs"} if not any(fnmatch(field, one) for one in listed)] == []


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
    names = [path.name for path in tiny_folder("bert").iterdir()]
    edit_json(tmp_path / f"models--owner--name/trees/{'a' * 40}.json", files={name: {} for name in names})
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert "bert" in run(*FIRTH, "info", "owner/name", **offline).stdout
    error = run(*FIRTH, "info", "owner/typo", **offline).stderr
    assert error.startswith("firth: owner/typo: no such file or folder, no such model in the Hugging Face cache")


def test_a_mistyped_id_is_refused(published):
    published("google/bert_uncased_L-2_H-128_A-2")
    with refused("no such file or folder.*Hugging Face"):
        firth.load("google/bert_uncased_L-2_H-128_A-2-typo")
