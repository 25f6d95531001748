import numpy as np
import pytest
import torch
from grammar import SENTENCES
from tiny_transformers import KINDS, TEXTS, write_model
from torch.nn import functional
from toy_tasks import records

import firth
from firth.neural.engines import int16, openmp
from firth.neural.engines.hardware import Hardware
from firth.runtime.run import Run


def reserved(precision, threads):
    return Hardware.choose("cpu", precision).reserved(Run(threads=threads, seed=0))


def results(shape, outputs, has_bias, precision, threads=2):
    """A linear layer's output, and the gradients of its input, its weight and any bias."""
    with reserved(precision, threads):
        leaves = [torch.randn(shape, requires_grad=True), torch.randn(outputs, shape[-1], requires_grad=True)]
        if has_bias:
            leaves.append(torch.randn(outputs, requires_grad=True))
        with Hardware.choose("cpu", precision).autocast():
            out = functional.linear(*leaves)
        return [out.detach(), *torch.autograd.grad(out, leaves, torch.randn(out.shape))]


@pytest.mark.parametrize(("shape", "outputs"), [((256, 128), 160), ((131, 1030), 129), ((3, 50, 200), 140)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_values_and_gradients_match_autograd(shape, outputs, has_bias):
    rounded, exact = (results(shape, outputs, has_bias, precision) for precision in ("int16", "float32"))
    errors = [float((ours - theirs).norm() / theirs.norm()) for ours, theirs in zip(rounded, exact, strict=True)]
    assert max(errors) < 5e-4
    assert min(errors[:3]) > 1e-5


def test_small_products_stay_exact():
    assert all(map(torch.equal, *(results((16, 256), 256, True, precision) for precision in ("int16", "float32"))))


@pytest.mark.parametrize("has_openmp", [True, False])
def test_threads_do_not_change_the_result(monkeypatch, has_openmp):
    if not has_openmp:
        monkeypatch.setattr(openmp, "gomp_parallel", None)
    assert all(map(torch.equal, *(results((200, 300), 150, False, "int16", threads) for threads in (1, 5))))


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_a_failure_on_a_thread_reaches_the_caller(failure):
    def work(share, shares):
        if share == 2:
            raise failure

    with reserved("int16", threads=3), pytest.raises(failure):
        openmp.share_out(work)


@pytest.mark.parametrize("kind", KINDS)
def test_a_transformer_encodes_and_learns(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(int16, "LEAST_SIZE", 8)
    write_model(kind, tmp_path)
    rounded, exact = (firth.load(tmp_path, precision=one) for one in ("int16", "float32"))
    assert 0 < np.abs(rounded.embed(TEXTS) - exact.embed(TEXTS)).max() < 2e-3
    task = firth.Classify(epochs=12, patience=12, learning_rate=0.01, dropout=0.0)
    model = firth.finetune(exact, task, train=records("classify"), threads=1, precision="int16")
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
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "sse4a": True})  # Zen 3
    monkeypatch.setattr("firth.kernels.simd.FEATURES", "+sse4a,+vaes")
    start = write_model("bert", tmp_path)
    task = firth.Classify(epochs=1)
    model = firth.finetune(start, task, train=records("classify"), threads=1, device="cpu", **options)
    assert model.info()["history"][0]["precision"] == precision
