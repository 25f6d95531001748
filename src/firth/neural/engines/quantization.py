"""Products in int8 that keep a transformer's vectors.

Plain int8 ruins them, because a few channels of the activations are huge, and so are a few tokens. So each channel's
range is shared with the weights (Xiao et al. 2023, "SmoothQuant"), and each token gets a scale of its own. GPT needs
both everywhere. BERT needs the first only after its norms, and the second only after the activation.
"""

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor

from firth.base.arrays import Int64s
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.onnx_graph import ABSENT, IDS, RUNTIME_DOMAIN, OnnxGraph
from firth.neural.engines.torch_engine import TorchEngine
from firth.neural.transformer.transformer import DenseLayer
from firth.neural.transformer.transformer_parts import TransformerParts

SMOOTHING = 0.5  # the share of a channel's range that the weights take over

# Floors, so that nothing is divided by a number near zero.
LEAST_RANGE = 1e-3
LEAST_ACTIVATION_RANGE = 1  # a unit may rest in the sample, and fire in other texts
LEAST_WEIGHT_RANGE = 1e-6
LEAST_ROW_RANGE = 1e-12
LEAST_TOKEN_PEAK = 0.02

# It only shows which channels are large. The scales themselves are found for each batch, so nothing is clipped.
SAMPLE = [
    "A woman is slicing an onion.",
    "Why did shares of the bank fall by 3.5% on Monday?",
    "The river, which rises in the northern hills, was first mapped in 1867 by Anna Berg. It floods each spring, and "
    'farmers (who call it "the Giver") plant rice along its banks; they have never needed to water it.',
    "今天上午，北京下了一场大雨。我们在图书馆里读书，讨论经济发展的问题。",
]


class Quantizer:
    def __init__(self, parts: TransformerParts, layers: int) -> None:
        blocks = parts.network.blocks
        self._is_causal = parts.architecture.is_causal
        self._after_activation = {block.contract for block in blocks}
        self._after_norm = {block.attention_in for block in blocks} | {block.expand for block in blocks}
        self._input_ranges = _measure_input_ranges(parts, layers)

    def product(self, graph: OnnxGraph, layer: DenseLayer, x: str) -> str:
        """Add the layer to the graph, without its activation."""
        follows_activation = layer in self._after_activation
        weight: Tensor = layer.weight
        if self._is_causal or layer in self._after_norm:
            factors = self._smoothing_factors(layer)
            x = graph.add("Mul", x, 1 / factors)
            weight = weight * factors
        integers, scales = _rounded(weight)

        scales_tokens = self._is_causal or follows_activation
        if not scales_tokens:
            return graph.add("DynamicQuantizeMatMul", x, integers, scales, ABSENT, layer.bias, domain=RUNTIME_DOMAIN)
        magnitudes = x if follows_activation else graph.add("Abs", x)  # GELU is never far below zero
        peaks = graph.add("ReduceMax", magnitudes, np.array([-1]))
        peaks = graph.add("Max", peaks, np.float32(LEAST_TOKEN_PEAK))
        x = graph.add("Div", x, peaks)
        x = graph.add("DynamicQuantizeMatMul", x, integers, scales, domain=RUNTIME_DOMAIN)
        x = graph.add("Mul", x, peaks)
        return graph.add("Add", x, layer.bias)

    def _smoothing_factors(self, layer: DenseLayer) -> Tensor:
        """Each input channel is divided by its factor, and its weights are multiplied by it."""
        least = LEAST_ACTIVATION_RANGE if layer in self._after_activation else LEAST_RANGE
        input_ranges = self._input_ranges[layer].clamp(min=least)
        weight_ranges = layer.weight.abs().amax(0).clamp(min=LEAST_WEIGHT_RANGE)
        return input_ranges**SMOOTHING / weight_ranges ** (1 - SMOOTHING)


def int8_lookup(graph: OnnxGraph, table: Tensor) -> str:
    """Each row has a scale of its own."""
    scales = table.abs().amax(1, keepdim=True).clamp(min=LEAST_ROW_RANGE) / torch.iinfo(torch.int8).max
    integers = (table / scales).round_().to(torch.int8)
    rows = graph.add("Cast", graph.add("Gather", integers, IDS), to=TensorProto.FLOAT)
    return graph.add("Mul", rows, graph.add("Gather", scales, IDS))


def weight_bits() -> int:
    """Without VNNI, x86 adds pairs of products in 16 bits, so a bit is left free."""
    features = torch.cpu.get_capabilities()
    has_vnni = features.get("avx512_vnni") or features.get("avx_vnni")
    return 7 if features.get("avx2") and not has_vnni else 8


def _measure_input_ranges(parts: TransformerParts, layers: int) -> dict[object, Tensor]:
    """For each dense layer of the first blocks, the largest size of each input channel on the sample."""
    ranges = {}

    def note(layer: object, inputs: tuple[Tensor, ...]) -> None:
        ranges[layer] = inputs[0].abs().amax(0)

    dense_layers = [module for module in parts.network.blocks.modules() if isinstance(module, DenseLayer)]
    hooks = [layer.register_forward_pre_hook(note) for layer in dense_layers]
    try:
        engine = TorchEngine(parts.network, Hardware.choose("cpu", "float32"))
        engine.run(_sample_sequences(parts), (layers,))
    finally:
        for hook in hooks:
            hook.remove()
    return ranges


def _sample_sequences(parts: TransformerParts) -> list[Int64s]:
    frame = np.array(parts.frame, np.int64)
    room = parts.architecture.positions - len(frame)
    return [np.concatenate([frame[:1], text.ids[:room], frame[1:]]) for text in parts.tokenizer.split(SAMPLE)]


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The integers, and a scale for each output."""
    largest = 2 ** (weight_bits() - 1) - 1
    scales = weight.abs().amax(1).clamp(min=LEAST_ROW_RANGE) / largest
    integers = (weight / scales[:, None]).round().to(torch.int8)
    return integers.T, scales
