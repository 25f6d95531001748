"""Running a network in float32, bfloat16 or int16. Speed is added from outside, and the networks stay plain."""

from contextlib import nullcontext
from copy import deepcopy
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.base.arrays import Float32s, Int64s
from firth.neural.engines.hardware import Hardware
from firth.neural.transformer.attention import Packed
from firth.neural.transformer.transformer import ACTIVATIONS, Dense, Transformer

TOKEN_MULTIPLE = 32  # oneDNN compiles a kernel for each shape that it meets
CPU_BATCH, GPU_BATCH = 1024, 16384  # tokens
_FUSED = {None: ("none", ""), "gelu": ("gelu", "none"), "gelu_tanh": ("gelu", "tanh"), "relu": ("relu", "")}


class Engine(Protocol):
    batch_tokens: int

    def run(self, sequences: list[Int64s], layers: tuple[int, ...]) -> list[Float32s]:
        """For each sequence, an array of layers by tokens by numbers."""


class TorchEngine:
    def __init__(self, network: Transformer, hardware: Hardware) -> None:
        self._hardware = hardware
        self.keeps_float32 = hardware.precision != "bfloat16"
        self.network = network.to(self.device) if self.keeps_float32 else fused(network.to(self.device), torch.bfloat16)
        self._products = hardware.autocast if hardware.precision == "int16" else nullcontext
        self.batch_tokens = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH

    @property
    def device(self) -> torch.device:
        return self._hardware.device

    @torch.inference_mode()
    def run(self, sequences: list[Int64s], layers: tuple[int, ...]) -> list[Float32s]:
        lengths = [len(ids) for ids in sequences]
        filler = [1] * (-sum(lengths) % TOKEN_MULTIPLE)
        ids = torch.from_numpy(np.concatenate([*sequences, np.zeros(len(filler), np.int64)])).to(self.device)
        with self._products():
            found = self.network(ids, Packed(lengths + filler, self.network.shape, self.device), layers)
        return np.split(torch.stack(found).cpu().numpy(), np.cumsum(lengths), axis=1)[:-1]


class FusedDense(nn.Module):
    """On a processor it runs on oneDNN, with the activation fused. bfloat16 weights are a copy, laid out for that."""

    def __init__(self, weight: Tensor, bias: Tensor | None, activation: str | None, dtype: torch.dtype) -> None:
        super().__init__()
        self._weight, self._activation = weight.detach().to(dtype), activation
        self._bias = None if bias is None else bias.detach().to(dtype)
        self._is_fused = weight.is_cpu and torch.backends.mkldnn.is_available()
        if self._is_fused and dtype == torch.bfloat16:
            self._is_fused = torch.ops.mkldnn._is_mkldnn_bf16_supported()
            if self._is_fused:
                self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, CPU_BATCH)

    def forward(self, values: Tensor) -> Tensor:
        values = values.to(self._weight.dtype)
        if not self._is_fused:
            return ACTIVATIONS[self._activation](functional.linear(values, self._weight, self._bias))
        name, variant = _FUSED[self._activation]
        return torch.ops.mkldnn._linear_pointwise(values, self._weight, self._bias, name, [], variant)


def fused(network: Transformer, dtype: torch.dtype) -> Transformer:
    """Only the blocks' products. The sums between them stay float32, because a few of their channels are huge."""
    replaced: dict[int, object] = {id(weight): weight for weight in network.parameters()}
    for dense in network.blocks.modules():
        if isinstance(dense, Dense):
            replaced[id(dense)] = FusedDense(dense.weight, dense.bias, dense.activation, dtype)
    return deepcopy(network, replaced)
