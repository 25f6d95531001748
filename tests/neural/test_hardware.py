import pytest
import torch

from firth.neural.hardware import Hardware


@pytest.mark.parametrize(
    ("features", "precision"),
    [
        pytest.param("avx2 sse4a", "float32", id="zen 3"),
        pytest.param("avx512_bf16 sse4a", "bfloat16", id="zen 4"),
        pytest.param("avx512_bf16", "float32", id="xeon without amx"),
        pytest.param("avx512_bf16 amx_bf16", "bfloat16", id="xeon with amx"),
    ],
)
def test_bfloat16_is_the_default_only_where_it_is_faster(monkeypatch, features, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features.split(), True))
    assert Hardware.choose("cpu", None).precision == precision
