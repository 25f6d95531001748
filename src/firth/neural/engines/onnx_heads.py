"""A task's head, as the output `logits` of an ONNX export."""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from firth.neural.bert import Bert
from firth.neural.engines.onnx_graph import IDS, MASK, TOKEN_AXES, OnnxGraph, activation, float_product
from firth.neural.transformer.transformer import Transformer


class TaskLogits(NamedTuple):
    weight: np.ndarray
    bias: np.ndarray | None
    pools: bool  # whether it scores a whole sequence, or else each token
    padding: int | None  # a piece that is not taken for a GPT's last
    window: int  # the longest sequence
    metadata: dict[str, str]  # that tells what the logits mean

    def add_to(self, graph: OnnxGraph, network: Transformer, top: str) -> None:
        x = self._pooled(graph, network, top) if self.pools else top
        x = graph.add("MatMul", x, self.weight.T)
        logits = graph.add("Add", x, np.float32(0) if self.bias is None else self.bias)
        axes = TOKEN_AXES[:1] if self.pools else TOKEN_AXES
        graph.output("logits", logits, [*axes, len(self.weight)], is_first=True)

    def _pooled(self, graph: OnnxGraph, network: Transformer, top: str) -> str:
        if isinstance(network, Bert):
            first_token = graph.add("Gather", top, np.int64(0), axis=1)
            return activation(graph, network.pooler.activation, float_product(graph, network.pooler, first_token))
        is_real = MASK
        if self.padding is not None:
            is_padding = graph.add("Equal", IDS, np.int64(self.padding))
            is_real = graph.add("Where", is_padding, np.int64(0), is_real)
        return last_token(graph, top, is_real)


def last_token(graph: OnnxGraph, top: str, is_real: str) -> str:
    real_so_far = graph.add("CumSum", is_real, np.int64(1))
    real_so_far = graph.add("Cast", real_so_far, to=TensorProto.FLOAT)
    place = graph.add("ArgMax", real_so_far, axis=1)  # it takes the first of equal numbers
    return graph.add("GatherND", top, place, batch_dims=1)
