"""The vectors that are trained are those of `embed`, and the losses are sentence-transformers'."""

import shutil

import numpy as np
import pytest
import torch
from gpu_paths import as_on_gpu
from sentence_folders import PROMPT, add_modules, dense, layer_norm
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import losses
from tiny_transformers import DIM, TEXTS

import firth
from firth.neural.sentence import sentence_network
from firth.neural.sentence.encoder_tuning import TEMPERATURE, EncoderTuning
from firth.neural.sentence.losses import matching_loss, ordering_loss
from firth.neural.sentence.sentence_network import SentenceNetwork, framed
from firth.runtime.run import Run

MODES = ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
MODULES = {
    "plain": {},
    "dense": {"after": [dense(DIM, 8), layer_norm(8), "Normalize"], "model": {"truncate_dim": 6}},
    "every mode": {"pooling": {"pooling_mode": MODES}, "model": PROMPT},
    "prompt left out": {"pooling": {"pooling_mode": MODES, "include_prompt": False}, "model": PROMPT},
}


def network_and_texts(folder, precision="float32"):
    model = firth.load(folder, precision=precision)
    tuning = EncoderTuning.planned(model, Run.checked(threads=1, precision=precision), window=None, subject="")
    pooling = tuning.pooling(None)
    pieced = model.parts.tokenizer.split([pooling.prepared(text) for text in TEXTS])
    texts = [framed(model.parts.template.single, text.ids, pooling.skipped_tokens()) for text in pieced]
    return SentenceNetwork(model.parts, tuning.hardware).requires_grad_(True), texts, tuning.hardware


@pytest.fixture
def folder_with(tiny_folder, tmp_path):
    return lambda kind, modules: add_modules(shutil.copytree(tiny_folder(kind), tmp_path / kind), **MODULES[modules])


@pytest.mark.parametrize(
    ("kind", "modules"), [*(("bert", name) for name in MODULES), ("gpt2", "every mode"), ("mpnet", "plain")]
)
def test_the_trained_vectors_are_those_of_embed(kind, modules, folder_with):
    network, texts, _ = network_and_texts(folder_with(kind, modules))
    embedded = torch.from_numpy(network.as_model().embed(TEXTS))
    torch.testing.assert_close(network(texts), torch.nn.functional.normalize(embedded), atol=1e-5, rtol=0)


@pytest.mark.parametrize(("kind", "modules"), [("bert", "prompt left out"), ("gpt2", "every mode")])
def test_a_gpu_pools_alike_in_embed_and_in_training(kind, modules, folder_with):
    network, texts, _ = network_and_texts(folder_with(kind, modules))

    def results():
        network.zero_grad()
        vectors = network(texts)
        vectors.cumsum(1).square().sum().backward()
        embedded = network.as_model().embed([*TEXTS, "", " ".join(3 * TEXTS)], layer=[0, 2])
        return vectors, network.transformer.table.weight.grad, embedded

    with as_on_gpu():
        found = results()
    torch.testing.assert_close(found, results(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("task", ["match", "similarity"])
def test_the_loss_and_its_gradients_are_those_of_sentence_transformers(task, folder_with):
    folder = folder_with("bert", "dense")
    (folder / "config_sentence_transformers.json").unlink()  # its trainer does not truncate
    network, texts, _ = network_and_texts(folder)
    peer = SentenceTransformer(str(folder), device="cpu").eval()
    if task == "match":
        columns = [[0, 1], [2, 3], [4, 0]]
        labels = None
        peer_loss = losses.MultipleNegativesRankingLoss(peer)
        vectors = network([texts[number] for column in columns for number in column])
        own = matching_loss(vectors[:2], vectors[2:], torch.arange(2), torch.zeros(2, 4, dtype=bool), TEMPERATURE)
    else:
        columns = [[0, 1, 2, 3], [4, 3, 0, 2]]
        labels = torch.tensor([3, 0, 3, 1])
        peer_loss = losses.CoSENTLoss(peer)
        vectors = network([texts[number] for column in columns for number in column])
        own = ordering_loss(vectors[:4], vectors[4:], labels, TEMPERATURE)
    theirs = peer_loss([peer.preprocess([TEXTS[number] for number in column]) for column in columns], labels)
    own.backward()
    theirs.backward()

    assert own.item() == pytest.approx(theirs.item(), abs=1e-4)
    for weight, peer_weight in [
        (network.transformer.table.weight, peer[0].auto_model.get_input_embeddings().weight),
        (network.projection.steps[0].linear.weight, peer[2].linear.weight),
    ]:
        assert weight.grad.abs().max() > 0.01
        torch.testing.assert_close(weight.grad, peer_weight.grad, atol=1e-4, rtol=1e-3)


def test_an_ignored_candidate_is_as_good_as_absent():
    vectors = torch.nn.functional.normalize(torch.from_numpy(np.random.default_rng(0).normal(size=(5, 4))))
    ignored = torch.tensor([[False, False, True]] * 2)
    with_it = matching_loss(vectors[:2], vectors[2:], torch.arange(2), ignored, 0.1)
    assert with_it == pytest.approx(matching_loss(vectors[:2], vectors[2:4], torch.arange(2), ignored[:, :2], 0.1))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_batch_past_the_bound_on_memory_has_the_same_gradients(precision, tiny_folder, monkeypatch):
    network, texts, hardware = network_and_texts(tiny_folder("bert"), precision)
    network.train().transformer.set_dropout(0.3)
    passes = []
    network.transformer.register_forward_pre_hook(lambda *_: passes.append(1))
    monkeypatch.setattr(sentence_network, "CPU_GROUP", 20)

    def gradient():
        torch.manual_seed(0)
        network.zero_grad()
        with hardware.autocast():
            loss = network(texts)[:, 0].sum()
        loss.backward()
        return network.transformer.table.weight.grad

    expected = gradient()
    groups = len(passes)
    monkeypatch.setattr(sentence_network, "MOST_KEPT_STATES", 0)
    torch.testing.assert_close(gradient(), expected)
    assert len(passes) == 3 * groups
