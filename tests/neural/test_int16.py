import numpy as np
import pytest
import torch
from grammar import SENTENCES
from tiny_transformers import KINDS, TEXTS, write_model
from torch.nn import functional
from toy_tasks import finetune, records

import firth
from firth.neural.engines import int16, openmp
from firth.neural.engines.hardware import Hardware

HARDWARE = Hardware.choose(None, "int16")


def results(shape, outputs, has_bias, precision, threads=2, live=1):
    with (hardware := Hardware.choose("cpu", precision)).reserved(threads, 0):
        shapes = [shape, (outputs, shape[-1])] + [(outputs,)] * has_bias
        leaves = [torch.randn(one, requires_grad=True) for one in shapes]
        with hardware.autocast():
            out = functional.linear(*leaves)
        return [out.detach(), *torch.autograd.grad(out, leaves, torch.randn(out.shape) * live)]


@pytest.mark.parametrize(("shape", "outputs"), [((256, 128), 160), ((131, 1030), 129), ((3, 50, 200), 140)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_values_and_gradients_match_autograd(shape, outputs, has_bias):
    rounded, exact = (results(shape, outputs, has_bias, precision) for precision in ("int16", "float32"))
    errors = [float((ours - theirs).norm() / theirs.norm()) for ours, theirs in zip(rounded, exact, strict=True)]
    assert max(errors) < 5e-4
    assert min(errors[:3]) > 1e-5


@pytest.mark.parametrize("count", [0, 1, 70, 199])
def test_rows_without_a_gradient_are_left_out(count, monkeypatch):
    live, product, sizes = (torch.arange(200) * 7 % 200 < count)[:, None], int16.product, []
    monkeypatch.setattr(int16, "product", lambda a, *others: sizes.append(a.numel() // 150) or product(a, *others))
    rounded, exact = (results((200, 130), 150, True, precision, live=live) for precision in ("int16", "float32"))
    assert all((ours - theirs).norm() <= 5e-4 * theirs.norm() for ours, theirs in zip(rounded, exact, strict=True))
    assert count <= sizes[1] == sizes[2] <= count + int16.MULTIPLE


def test_small_products_stay_exact():
    assert all(map(torch.equal, *(results((16, 256), 256, True, precision) for precision in ("int16", "float32"))))


@pytest.mark.parametrize("has_openmp", [True, False])
def test_threads_do_not_change_the_result(monkeypatch, has_openmp):
    if not has_openmp:
        monkeypatch.setattr(openmp, "_parallel", None)
    assert all(map(torch.equal, *(results((200, 300), 150, False, "int16", threads) for threads in (1, 5))))


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_a_failure_on_a_thread_reaches_the_caller(failure):
    def work(share, shares):
        if share == 2:
            raise failure

    with HARDWARE.reserved(3, 0), pytest.raises(failure):
        openmp.share_out(work)


@pytest.mark.parametrize("kind", KINDS)
def test_a_transformer_encodes_and_learns(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(int16, "LEAST_SIZE", 8)
    write_model(kind, tmp_path)
    rounded, exact = (firth.load(tmp_path, precision=one) for one in ("int16", "float32"))
    assert 0 < np.abs(rounded.embed(TEXTS) - exact.embed(TEXTS)).max() < 2e-3
    model = finetune(exact, "classify", precision="int16")
    assert model.info()["history"][0]["precision"] == "int16"
    assert firth.evaluate(model, records("classify", seed=1)).score > 0.9


@pytest.mark.parametrize("method", [firth.NNLM, firth.RNNLM, firth.ELMo, firth.GPT, firth.BERT])
def test_every_network_trains_as_in_float32(method, monkeypatch):
    monkeypatch.setattr(int16, "LEAST_SIZE", 2)
    rounded, exact = (
        firth.train(SENTENCES, method(dim=64, epochs=1), threads=1, precision=one).info()["history"][0]["losses"][0]
        for one in ("int16", "float32")
    )
    assert rounded == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize(
    ("options", "precision"), [({}, "int16"), ({"precision": "float32"}, "float32"), ({"frozen": True}, "float32")]
)
def test_only_fine_tuning_takes_int16_unasked(options, precision, tmp_path, monkeypatch):
    monkeypatch.setattr("firth.neural.engines.hardware._gains_from_bfloat16", lambda device: False)
    monkeypatch.setattr("firth.neural.engines.hardware._gains_from_int16", lambda device: True)
    options = {"precision": None, "device": "cpu"} | options
    model = finetune(write_model("bert", tmp_path), "classify", settings={"epochs": 1}, **options)
    assert model.info()["history"][0]["precision"] == precision
