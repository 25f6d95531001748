"""Runs a transformer on PyTorch, for inference."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.base.arrays import Float32s, Int64s
from firth.neural.engines.hardware import Hardware
from firth.neural.transformer.attention import Packed
from firth.neural.transformer.transformer import ACTIVATIONS, DenseLayer, Transformer
from firth.runtime.gpu_memory import full_gpu_explained

TOKEN_MULTIPLE = 32  # oneDNN compiles a kernel for each shape that it meets
CPU_BATCH = 1024  # tokens
GPU_BATCH = 16384

# oneDNN's name of each activation, and of its variant.
_FUSED_ACTIVATIONS = {None: ("none", ""), "gelu": ("gelu", "none"), "gelu_tanh": ("gelu", "tanh"), "relu": ("relu", "")}


class Engine(Protocol):
    batch_tokens: int

    def run(self, sequences: list[Int64s], layers: tuple[int, ...]) -> list[Float32s]:
        """For each sequence its hidden states, as layers by tokens by numbers."""


class DeviceEngine(ABC):
    """An engine on PyTorch, which can leave the hidden states on its device."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self.batch_tokens = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH

    @property
    def device(self) -> torch.device:
        return self._hardware.device

    @abstractmethod
    def states(self, sequences: list[Int64s], layers: tuple[int, ...]) -> Tensor:
        """Of the sequences end to end, as layers by tokens by numbers, in float32."""

    @full_gpu_explained()
    @torch.inference_mode()
    def run(self, sequences: list[Int64s], layers: tuple[int, ...]) -> list[Float32s]:
        ends = np.cumsum([len(ids) for ids in sequences])
        return np.split(self.states(sequences, layers).cpu().numpy(), ends[:-1], axis=1)


class TorchEngine(DeviceEngine):
    @full_gpu_explained()
    def __init__(self, network: Transformer, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.keeps_float32 = hardware.precision != "bfloat16"
        network = network.to(self.device)
        self.network = network if self.keeps_float32 else fused(network, torch.bfloat16)

    def states(self, sequences: list[Int64s], layers: tuple[int, ...]) -> Tensor:
        lengths = [len(ids) for ids in sequences]
        tokens = sum(lengths)
        fillers = -tokens % TOKEN_MULTIPLE  # each is a sequence of its own, so that nothing attends to it
        ids = np.concatenate([*sequences, np.zeros(fillers, np.int64)])
        attention = Packed(lengths + [1] * fillers, self.network.architecture, self.device)
        with self._hardware.integer_products():
            states = self.network(torch.from_numpy(ids).to(self.device), attention, layers)
        return torch.stack(states)[:, :tokens]


class FusedDense(nn.Module):
    """On a processor it runs on oneDNN, with the activation fused. bfloat16 weights are a copy, laid out for that."""

    def __init__(
        self, weight: Tensor, dtype: torch.dtype, *, bias: Tensor | None = None, activation: str | None = None
    ) -> None:
        super().__init__()
        self._weight = weight.detach().to(dtype)
        self._bias = None if bias is None else bias.detach().to(dtype)
        self._activation = activation
        self._is_fused = weight.is_cpu and _has_onednn(dtype)
        if self._is_fused and dtype == torch.bfloat16:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, CPU_BATCH)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self._weight.dtype)
        if not self._is_fused:
            return ACTIVATIONS[self._activation](functional.linear(x, self._weight, self._bias))
        name, variant = _FUSED_ACTIVATIONS[self._activation]
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, name, [], variant)


def fused(network: Transformer, dtype: torch.dtype) -> Transformer:
    """A copy whose blocks multiply in `dtype`. The sums between them stay float32, because a few channels are huge."""
    # `deepcopy` takes these in place of copies. So the other weights are shared.
    substitutes: dict[int, object] = {id(weight): weight for weight in network.parameters()}
    for layer in network.blocks.modules():
        if isinstance(layer, DenseLayer):
            substitutes[id(layer)] = FusedDense(layer.weight, dtype, bias=layer.bias, activation=layer.activation)
    return deepcopy(network, substitutes)


def _has_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype != torch.bfloat16 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
