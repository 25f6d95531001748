import pytest
import torch

from firth.neural.engines.hardware import Hardware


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


@pytest.mark.parametrize(
    ("features", "usual", "threads", "precision"),
    [
        pytest.param("+sse4a,-vaes", "float32", 2, "float32", id="zen 2"),
        pytest.param("+sse4a,+vaes", "float32", 2, "int16", id="zen 3"),
        pytest.param("+sse4a,+vaes", "float32", 64, "float32", id="many cores"),
        pytest.param("+sse4a,+vaes", "bfloat16", 2, "bfloat16", id="zen 4"),
        pytest.param("-sse4a,+vaes", "float32", 2, "float32", id="ice lake"),
    ],
)
def test_fine_tuning_takes_int16_only_where_it_is_faster(monkeypatch, features, usual, threads, precision):
    monkeypatch.setattr("firth.kernels.simd.FEATURES", features)
    assert Hardware.choose("cpu", usual).for_fine_tuning(threads).precision == precision
