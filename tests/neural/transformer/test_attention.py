from contextlib import nullcontext

import pytest
import torch
from gpu_paths import as_on_gpu

from firth.neural.transformer.attention import LONGEST_PLAIN, Packed
from firth.neural.transformer.transformer import Architecture

HEADS = 2
WIDTH = 16


def by_definition(projected, is_causal):
    queries, keys, values = projected.view(len(projected), 3, HEADS, WIDTH).unbind(1)
    weights = (torch.einsum("ihd,jhd->hij", queries, keys) / WIDTH**0.5).exp()
    weights = weights.tril() if is_causal else weights
    return torch.einsum("hij,jhd->ihd", weights / weights.sum(2, keepdim=True), values).flatten(1)


@pytest.mark.parametrize("path", [nullcontext, as_on_gpu])
@pytest.mark.parametrize("family", ["bert", "gpt2"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
def test_attention_and_its_gradient_follow_the_definition(family, dtype, tolerance, path):
    torch.manual_seed(0)
    lengths = [LONGEST_PLAIN + 1, 7, 7, 3, 1, 1]
    shape = Architecture(
        family=family,
        pieces=9,
        positions=999,
        dim=HEADS * WIDTH,
        hidden=8,
        layers=1,
        heads=HEADS,
        activation="gelu",
        epsilon=0,
        segments=0,
        outputs=[],
    )
    projected = torch.randn(sum(lengths), 3 * shape.dim).to(dtype).requires_grad_()
    exact = projected.detach().double().requires_grad_()
    with path():
        found = Packed(lengths, shape, "cpu")(1, projected)
    expected = torch.cat([by_definition(part, shape.is_causal) for part in exact.split(lengths)])
    direction = torch.randn_like(found)
    (found * direction).sum().backward()
    (expected * direction).sum().backward()
    for ours, theirs in ((found, expected), (projected.grad, exact.grad)):
        torch.testing.assert_close(ours.double(), theirs, atol=tolerance, rtol=tolerance)
