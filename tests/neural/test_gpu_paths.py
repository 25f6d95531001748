"""What a GPU does in its own way gives the processor's results. `tests/gpu` needs a real one."""

from copy import copy

import numpy as np
import pytest
import torch
import toy_tasks
from gpu_paths import as_on_gpu, attention_calls
from helpers import FIXTURES, refused
from tiny_transformers import HARD_TEXT, KINDS, LAYERS, RELATIVES, TEXTS, assert_close
from torch import nn

import firth
from firth.neural.engines.attention_kernels import ready_kernels
from firth.neural.layers.recurrent import run_cell
from firth.neural.transformer.attention import KeyValueCache, Packed
from firth.neural.transformer.pretraining.packing import with_fillers

ON_PROCESSOR = {"device": "cpu", "precision": "float32"}


@pytest.fixture
def load(tiny_folder):
    return lambda kind: firth.load(tiny_folder(kind), **ON_PROCESSOR)


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@pytest.mark.parametrize("kind", [*KINDS, *RELATIVES])
def test_every_family_embeds_alike_with_one_call_a_layer(kind, load):
    model = load(kind)
    texts = [*TEXTS, HARD_TEXT]
    with as_on_gpu(), attention_calls() as calls:
        found = model.embed(texts)
    assert len(calls) == LAYERS
    assert_close(found, model.embed(texts))


@pytest.mark.parametrize("kind", [*KINDS, *RELATIVES])
def test_every_family_gets_the_same_gradients_under_dropout(kind, load, monkeypatch):
    monkeypatch.setattr("firth.neural.transformer.transformer.drop", nn.functional.dropout)  # the same on both paths
    network = load(kind).parts.network.requires_grad_().train()
    network.set_dropout(0.2)
    lengths = [20, 20, 17, 9, 24, 2, 1]

    def gradients():
        torch.manual_seed(0)
        ids = torch.randint(20, (sum(lengths),))
        (top,) = network(ids, Packed(lengths, network.architecture, "cpu"), [LAYERS])
        network.zero_grad()
        (top * torch.randn_like(top)).sum().backward()
        return {name: weight.grad for name, weight in network.named_parameters() if weight.grad is not None}

    with as_on_gpu():
        found = gradients()
    assert ("distances.weight" in found) == (kind == "mpnet")
    torch.testing.assert_close(found, gradients(), atol=1e-3, rtol=1e-3)


def test_an_epoch_has_few_shapes(load):
    architecture = load("bert").parts.architecture
    lengths = np.random.default_rng(0).lognormal(3.2, 0.6, (50, 16)).astype(int) + 2
    with as_on_gpu(), attention_calls() as calls:
        for batch in lengths:
            filled = with_fillers(np.sort(batch)[::-1])
            Packed(filled, architecture, "cpu")(1, torch.zeros(sum(filled), 3 * architecture.dim))
    assert len(calls) == len(lengths)
    assert len(set(calls)) <= 10


def test_one_long_sequence_among_short_ones_brings_little_padding(load):
    architecture = load("bert").parts.architecture
    lengths = [500, *[3] * 1000]
    with as_on_gpu(), attention_calls() as calls:
        Packed(lengths, architecture, "cpu")(1, torch.zeros(sum(lengths), 3 * architecture.dim))
    (((rows, _, width, _), _),) = calls
    assert rows * width < 1.5 * sum(lengths)


@pytest.mark.parametrize("prompt", [1, 7, 64])
def test_a_hundred_cached_tokens_have_few_shapes_and_attend_as_a_whole_sequence_does(prompt, load):
    architecture = load("gpt2").parts.architecture
    torch.manual_seed(0)
    projected = torch.randn(prompt + 100, 3 * architecture.dim)
    with as_on_gpu(), attention_calls() as calls:
        cache = KeyValueCache(architecture, len(projected), "cpu")
        found = [cache.extend(len(part))(1, part) for part in projected.split([prompt, *[1] * 100])]
    assert len(set(calls)) <= 4
    torch.testing.assert_close(torch.cat(found), Packed([len(projected)], architecture, "cpu")(1, projected))


@pytest.mark.parametrize("kind", ["openai-gpt", "gpt2"])
def test_the_same_text_is_generated_past_the_end_of_the_context(kind, load):
    model = load(kind)
    with as_on_gpu():
        found = model.generate("the cat", max_tokens=60, seed=1)
    assert len(found) > 30
    assert found == model.generate("the cat", max_tokens=60, seed=1)


def test_the_callers_choice_of_cudnn_comes_back_when_the_last_call_ends():
    first = ready_kernels()
    second = ready_kernels()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    second.__exit__(None, None, None)
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_a_recurrent_cell_is_out_of_the_reach_of_autocast(kind):
    torch.manual_seed(0)
    cell = kind(8, 8)
    inputs = torch.randn(5, 3, 8).bfloat16()
    expected, _ = cell(torch.cat([inputs, inputs]).float())
    with as_on_gpu(), torch.autocast("cpu", torch.bfloat16):
        first, state = run_cell(cell, inputs)
        second, _ = run_cell(cell, inputs, state)
    torch.testing.assert_close(torch.cat([first, second]), expected)


def test_the_networks_run_their_cells_so(load, monkeypatch):
    was_autocast = []
    forward = nn.LSTM.forward

    def watched(cell, *arguments):
        was_autocast.append(torch.is_autocast_enabled("cpu"))
        return forward(cell, *arguments)

    monkeypatch.setattr(nn.LSTM, "forward", watched)
    run = {"device": "cpu", "precision": "bfloat16", "threads": 1}
    with as_on_gpu():
        model = firth.train(toy_tasks.corpus(), firth.RNNLM(dim=8, epochs=1), **run)
        in_pretraining = len(was_autocast)
        firth.finetune(model, firth.Tag(epochs=1, hidden=8), train=toy_tasks.records("tag", 20), **run)
    assert len(was_autocast) > in_pretraining > 0
    assert not any(was_autocast)


def fail_with(monkeypatch, owner, name, error):
    def fail(*arguments, **options):
        raise copy(error)  # a traceback would keep the models alive

    monkeypatch.setattr(owner, name, fail)


FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


@pytest.mark.parametrize(
    "error", [FULL, torch.AcceleratorError("CUDA error: out of memory"), RuntimeError("MPS backend out of memory")]
)
def test_a_full_gpu_in_training_names_the_option_to_lower(error, load, cli, write, tmp_path, monkeypatch):
    fail_with(monkeypatch, torch.Tensor, "backward", error)
    monkeypatch.setattr("firth.neural.engines.hardware.require_training", lambda: None)
    corpus = write("\n".join(toy_tasks.corpus()))
    assert "Lower batch_tokens (--batch-tokens)" in cli("train", "nnlm", corpus, "-o", tmp_path / "out", fails=True)
    with refused(r"run out of memory\. Lower batch_size"):
        toy_tasks.finetune(load("bert"), "tag", toy_tasks.records("tag", 20))


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@pytest.mark.parametrize("step", ["to", "_call_impl"])
@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("bert", lambda model: model.embed("the cat")),
        ("bert", lambda model: model.fill_mask("the [MASK]")),
        ("bert", lambda model: model.next_sentence("the", "cat")),
        ("gpt2", lambda model: model.generate("the cat")),
        ("gpt2", lambda model: model.perplexity("the cat")),
        ("rnnlm", lambda model: model.embed("the cat")),
        ("rnnlm", lambda model: model.generate("the cat")),
        ("rnnlm", lambda model: model.perplexity("the cat")),
        ("task-classify", lambda model: model.predict(["the cat"])),
        ("task-tag", lambda model: model.predict(["the cat"])),
    ],
)
def test_a_full_gpu_under_the_weights_or_a_batch_names_the_device(name, use, step, monkeypatch):
    fail_with(monkeypatch, nn.Module, step, FULL)
    with refused(r"^The GPU has run out of memory\..*device \(--device\) to cpu\.$"):
        use(firth.load(FIXTURES / "v1" / name, **ON_PROCESSOR))


def test_other_faults_stay_as_they_are(load, monkeypatch):
    fail_with(monkeypatch, nn.Module, "_call_impl", RuntimeError("CUDA error: misaligned address"))
    with pytest.raises(RuntimeError, match="misaligned"):
        load("bert").embed("the cat")
