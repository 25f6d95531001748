"""The layers that have a path of their own on a GPU, at the sizes that its fused kernels serve."""

import pytest
import torch
from on_gpu import DEVICE, PRECISIONS, TOLERANCE, assert_near, on_gpu
from torch import nn

from firth.neural.layers.dropout import drop
from firth.neural.layers.recurrent import run_cell
from firth.neural.transformer.attention import KeyValueCache, Packed
from firth.neural.transformer.distances import DistanceBias
from firth.neural.transformer.transformer import Architecture

HEADS = 2
DIM = 64 * HEADS
LENGTHS = [513, 200, 65, 64, 7, 7, 3, 1, 1]


def architecture(family):
    sizes = {"pieces": 9, "positions": 999, "dim": DIM, "hidden": 8, "layers": 1, "heads": HEADS, "segments": 0}
    return Architecture(family=family, activation="gelu", epsilon=0, outputs=[], **sizes)


def as_array(tensor):
    return tensor.detach().float().cpu().numpy()


def attention_with_gradients(family, device, precision):
    torch.manual_seed(0)
    projected = torch.randn(sum(LENGTHS), 3 * DIM).to(device, getattr(torch, precision)).requires_grad_()
    direction = torch.randn(sum(LENGTHS), DIM).to(device)
    distances = DistanceBias(32, HEADS)
    nn.init.normal_(distances.weight)
    attention = Packed(LENGTHS, architecture(family), device)
    if family == "mpnet":
        attention = attention.biased(distances.to(device).of_length)
    attended = attention(1, projected)
    (attended * direction).sum().backward()
    results = {"attended": as_array(attended), "gradient": as_array(projected.grad)}
    if family == "mpnet":
        results["gradient of the bias"] = as_array(distances.weight.grad)
    return results


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("family", ["bert", "gpt2", "mpnet"])
def test_attention_is_one_call_that_cudnn_does_not_plan(family, precision):
    with on_gpu(precision) as options, torch.autograd.profiler.profile() as profile:
        found = attention_with_gradients(family, **options)
    assert_near(found, attention_with_gradients(family, "cpu", "float32"), TOLERANCE[precision])
    operators = [event.name for event in profile.function_events]
    assert operators.count("aten::scaled_dot_product_attention") == 1
    assert not [name for name in operators if "cudnn" in name]
    if DEVICE != "cpu":
        assert "aten::_scaled_dot_product_attention_math" not in operators  # which keeps every pair's weight


@pytest.mark.parametrize("precision", PRECISIONS)
def test_cached_tokens_attend_as_a_whole_sequence_does(precision):
    torch.manual_seed(0)
    projected = torch.randn(150, 3 * DIM)
    with on_gpu(precision):
        cache = KeyValueCache(architecture("gpt2"), len(projected), DEVICE)
        parts = projected.to(DEVICE, getattr(torch, precision)).split([50, *[1] * 100])
        found = torch.cat([cache.extend(len(part))(1, part) for part in parts])
    expected = Packed([len(projected)], architecture("gpt2"), "cpu")(1, projected)
    assert_near(as_array(found), as_array(expected), TOLERANCE[precision])


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_a_gradient_too_small_for_float16_passes_through_a_recurrent_cell(kind):
    def gradient(device, precision):
        torch.manual_seed(0)
        cell = kind(16, 16).to(device)
        inputs = torch.randn(9, 4, 16).to(device)
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=precision == "bfloat16"):
            outputs, _ = run_cell(cell, inputs)
        (outputs.float().sum() * 1e-9).backward()
        return as_array(cell.weight_hh_l0.grad)

    with on_gpu("bfloat16") as options:
        found = gradient(**options)
    assert_near(found, gradient("cpu", "float32"), TOLERANCE["bfloat16"])


def test_dropout_leaves_out_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = drop(torch.ones(999, 1001, device=DEVICE), 0.25, training=True)
    assert float((dropped == 0).float().mean()) == pytest.approx(0.25, abs=0.01)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.01)
