"""Architectures that firth runs through transformers, against that library and sentence-transformers."""

import copy
import os
import pickle
import shutil
import sys
from functools import cache

import numpy as np
import pytest
import torch
import transformers
from helpers import refused
from safetensors.torch import load_file, save_file
from sentence_folders import PROMPT, add_modules, dense
from sentence_transformers import SentenceTransformer
from tiny_transformers import DIM, POSITIONS, TEXTS, assert_close, edit_json
from tiny_wrapped import ARCHITECTURES, write_wrapped
from toy_tasks import corpus

import firth
from firth.neural.transformer.text_windows import cover

LONG = " ".join(TEXTS * 2)

pytestmark = pytest.mark.filterwarnings("ignore:The model reads")


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    return cache(lambda kind: write_wrapped(kind, tmp_path_factory.mktemp(kind)))


@pytest.fixture(scope="module")
def model(folder_of):
    return firth.load(folder_of("modernbert"))


@pytest.fixture
def folder(folder_of, tmp_path):
    return shutil.copytree(folder_of("modernbert"), tmp_path / "model")


def oracle(name):
    """It gives a text's states, as layers by tokens by numbers."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = transformers.AutoModel.from_pretrained(name).requires_grad_(False)
    encoder = network.get_encoder() if network.config.is_encoder_decoder else network

    def states(text):
        outputs = encoder(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        return torch.cat([*outputs.hidden_states[:-1], outputs.last_hidden_state]).numpy()

    return states


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_each_layer_has_the_librarys_states_whatever_else_is_in_the_batch(folder_of, kind, tmp_path):
    firth.load(folder_of(kind)).save(tmp_path / "saved")
    model = firth.load(tmp_path / "saved")
    expected = list(map(oracle(folder_of(kind)), TEXTS))
    for layer in range(3):
        assert_close(model.embed(TEXTS, layer=layer), [states[layer].mean(axis=0) for states in expected])
    words = model.encode(TEXTS, layer="all")[-1]
    first = len(model.parts.template.single.before)
    assert words.words == TEXTS[-1].split()
    assert_close(words.matrix, expected[-1][:, first : first + 4])
    assert model.info()["method"] == kind
    assert model.info()["settings"]["is_causal"] == (kind == "llama")
    assert np.isfinite(model.embed(LONG)).all()


def test_later_layers_are_not_computed(folder):
    model = firth.load(folder)
    calls = []
    model._vector_engine._network.layers[1].register_forward_hook(lambda *_: calls.append(1))
    model.embed(TEXTS, layer=1)
    assert not calls
    model.embed(TEXTS)
    assert calls


def test_a_decoder_with_last_token_pooling_gives_sentence_transformers_vectors(folder_of, tmp_path):
    folder = shutil.copytree(folder_of("llama"), tmp_path / "model")
    edit_json(folder / "tokenizer_config.json", padding_side="left")
    add_modules(folder, [dense(DIM, 6), "Normalize"], pooling={"pooling_mode": "lasttoken"}, model=PROMPT)
    theirs = SentenceTransformer(str(folder), device="cpu")
    firth.load(folder).save(tmp_path / "saved")
    model = firth.load(tmp_path / "saved")
    assert_close(model.embed(TEXTS), theirs.encode(TEXTS))
    assert_close(model.embed(TEXTS, prompt="other"), theirs.encode(TEXTS, prompt_name="other"))


def test_a_long_text_is_read_whole(model, folder):
    start, *ids, end = transformers.AutoTokenizer.from_pretrained(folder)(LONG).input_ids
    network = transformers.AutoModel.from_pretrained(folder).requires_grad_(False)
    windows = cover(len(ids), POSITIONS - 2, is_causal=False)
    firsts = [network(torch.tensor([[start, *ids[window.read], end]]))[0][0, 0].numpy() for window in windows]
    assert len(firsts) > 2
    assert_close(model.embed(LONG, pooling="cls")[0], np.mean(firsts, axis=0))


def test_a_special_piece_is_not_read_from_text(model):
    assert not np.isin(model.parts.tokenizer.split(["<s> a </s>"])[0].ids, [2, 3]).any()


def test_a_frozen_task_model_needs_nothing_but_its_own_folder(folder, tmp_path):
    examples = [("the cat runs", "one"), ("the cats run", "many")] * 8
    task = firth.finetune(folder, firth.Classify(epochs=1, hidden=4), train=examples, threads=1)
    task.save(tmp_path / "task")
    shutil.rmtree(folder)
    assert firth.load(tmp_path / "task").predict(TEXTS) == task.predict(TEXTS)


def test_it_is_distilled_and_compared(model, folder, write):
    vectors = firth.distill(model, corpus()[:60], dim=4, threads=1)
    assert vectors.info()["settings"]["source"] == "modernbert"
    assert vectors["catfox"].any()
    pairs = write("cat,dog,9\ncat,runs,1\nfox,dog,8\nthe,fox,2\nrun,runs,7\n", "pairs.csv")
    loaded, by_path = firth.compare([model, folder], benchmark=pairs).records()
    assert loaded["method"] == by_path["method"] == "modernbert"


def test_copies_give_the_same_vectors(model):
    expected = model.embed(TEXTS, layer=1)
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.embed(TEXTS, layer=1), expected)


def test_loading_is_quiet_and_draws_no_random_number(folder_of, capfd):
    folder = folder_of("modernbert")
    capfd.readouterr()
    state = torch.get_rng_state()
    firth.load(folder).embed(TEXTS)
    assert torch.equal(torch.get_rng_state(), state)
    assert capfd.readouterr() == ("", "")


def test_bfloat16_is_near_float32(model, folder):
    np.testing.assert_allclose(firth.load(folder, precision="bfloat16").embed(TEXTS), model.embed(TEXTS), atol=0.1)


@pytest.mark.parametrize("name", ["config.json", "tokenizer_config.json"])
def test_a_folders_code_is_never_run(folder, tmp_path, name):
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_json(folder / name, auto_map={"AutoModel": "own.Model", "AutoTokenizer": ["own.Own", None]})
    with refused("auto_map"):
        firth.load(folder)
    assert not (tmp_path / "ran").exists()


def test_the_settings_choose_no_kernel(model, folder):
    edit_json(folder / "config.json", attn_implementation="nonesuch", _attn_implementation="nonesuch")
    np.testing.assert_array_equal(firth.load(folder).embed(TEXTS), model.embed(TEXTS))


def test_a_pickle_gives_only_its_tensors(model, folder, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    np.testing.assert_array_equal(firth.load(folder).embed(TEXTS), model.embed(TEXTS))
    torch.save({"weight": Payload()}, folder / "pytorch_model.bin")
    with refused("pytorch_model.bin"):
        firth.load(folder)
    assert not (tmp_path / "ran").exists()


def test_no_weight_is_made_up(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["model.layers.1.mlp.Wo.weight"]
    save_file(weights, folder / "model.safetensors")
    with refused("lacks the weight layers.1.mlp.Wo.weight"):
        firth.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "nonesuch"}, "has the architecture 'nonesuch'"),
        ({"model_type": "vit"}, "'vit' is no model of text"),
        ({"model_type": "clip", "vision_config": {"hidden_size": 8}}, "'clip' is no model of text"),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantization_config"),
        ({"intermediate_size": 8}, "does not have the size"),
        ({"hidden_size": "wide"}, "transformers cannot run it"),
    ],
    ids=range(6),
)
def test_what_cannot_run_is_refused_by_name(folder, change, message):
    edit_json(folder / "config.json", **change)
    with refused(message):
        firth.load(folder)


def test_a_folder_without_a_tokenizer_is_refused(folder):
    (folder / "tokenizer.json").unlink()
    with refused("no tokenizer.json"):
        firth.load(folder)


def test_what_needs_firths_own_network_is_refused(model, folder, tmp_path):
    for call in (model.fill_mask, model.generate, model.perplexity):
        with refused("vectors alone"):
            call("a")
    with refused("only in the firth format"):
        model.export(tmp_path / "out", "onnx")
    with refused("int8 is for firth's own networks"):
        firth.load(folder, precision="int8")


def test_without_the_extra_its_install_command_is_named(model, folder, tmp_path, monkeypatch):
    model.save(tmp_path / "saved")
    monkeypatch.setitem(sys.modules, "transformers", None)
    for path in (folder, tmp_path / "saved"):
        with refused(r"'modernbert' needs the transformers extra.*\[transformers\]"):
            firth.load(path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["answerdotai/ModernBERT-base", "google-t5/t5-small"])
def test_a_published_model_has_the_librarys_states(published, name):
    texts = ["The bank raised its rates.", "我想退款", "Nice 🙂"]
    model = published(name)
    expected = list(map(oracle(name), texts))
    for layer in (0, 3, -1):
        assert_close(model.embed(texts, layer=layer), [states[layer].mean(axis=0) for states in expected])
