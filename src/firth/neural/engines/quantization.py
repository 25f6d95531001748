"""Products in int8 that keep a transformer's vectors.

Plain int8 ruins them, because a few channels of the activations are huge, and so are a few tokens. So each channel's
range is shared with the weights (Xiao et al. 2023, "SmoothQuant"), and each token gets a scale of its own. GPT needs
both everywhere. BERT needs the first only after its norms, and the second only after the activation.
"""

import numpy as np
import torch
from torch import Tensor

from firth.neural.engines.hardware import Hardware
from firth.neural.engines.onnx_graph import RUNTIME_DOMAIN, Graph
from firth.neural.engines.torch_engine import TorchEngine
from firth.neural.transformer.transformer import Dense
from firth.neural.transformer.transformer_parts import TransformerParts

SMOOTHING = 0.5  # the share of a channel's range that the weights take over
LEAST_PEAK = 0.02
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
        self._ranges: dict[object, Tensor] = {}
        self._is_causal = parts.shape.is_causal
        self._contractions = {block.contract for block in parts.network.blocks}
        self._follow_norms = {dense for block in parts.network.blocks for dense in (block.attention_in, block.expand)}
        products = [module for module in parts.network.blocks.modules() if isinstance(module, Dense)]
        hooks = [dense.register_forward_pre_hook(self._note_ranges) for dense in products]
        frame, room = np.array(parts.frame, np.int64), parts.shape.positions - len(parts.frame)
        texts = [np.concatenate([frame[:1], text.ids[:room], frame[1:]]) for text in parts.tokenizer.split(SAMPLE)]
        try:
            TorchEngine(parts.network, Hardware.choose("cpu", "float32")).run(texts, (layers,))
        finally:
            for hook in hooks:
                hook.remove()

    def product(self, graph: Graph, dense: Dense, values: str) -> str:
        follows_activation = dense in self._contractions
        shares = torch.ones(())
        if dense in self._follow_norms or self._is_causal:
            ranges = self._ranges[dense].clamp(min=1 if follows_activation else 1e-3)  # a unit may rest in the sample
            shares = ranges**SMOOTHING / dense.weight.abs().amax(0).clamp(min=1e-6) ** (1 - SMOOTHING)
            values = graph("Mul", values, 1 / shares)
        weights = _rounded(dense.weight * shares)
        if not (follows_activation or self._is_causal):
            return graph("DynamicQuantizeMatMul", values, *weights, "", dense.bias, domain=RUNTIME_DOMAIN)
        sizes = values if follows_activation else graph("Abs", values)  # GELU is never far below zero
        peaks = graph("Max", graph("ReduceMax", sizes, np.array([-1])), np.float32(LEAST_PEAK))
        scaled = graph("DynamicQuantizeMatMul", graph("Div", values, peaks), *weights, domain=RUNTIME_DOMAIN)
        return graph("Add", graph("Mul", scaled, peaks), dense.bias)

    def _note_ranges(self, dense: object, inputs: tuple[Tensor, ...]) -> None:
        self._ranges[dense] = inputs[0].abs().amax(0)


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """With a scale for each output. Without VNNI, x86 adds pairs of products in 16 bits, so a bit is left free."""
    features = torch.cpu.get_capabilities()
    saturates = features.get("avx2") and not (features.get("avx512_vnni") or features.get("avx_vnni"))
    scales = weight.abs().amax(1).clamp(min=1e-12) / (63 if saturates else 127)
    return (weight / scales[:, None]).round().to(torch.int8).T, scales
