"""A model's own pooling, as the output `sentence_embedding` of an ONNX export.

It mirrors `transformer/pooling.py` for a text of one window, and `transformer/projection.py`.
"""

import numpy as np
from onnx import TensorProto
from torch import nn

from firth.formats.huggingface.sentence_modules import modes_of
from firth.neural.engines.onnx_graph import MASK, TOKEN_AXES, UNSEEN, OnnxGraph
from firth.neural.engines.onnx_heads import last_token
from firth.neural.transformer.pooling import TextPooling
from firth.neural.transformer.projection import DenseStep, LayerNormStep

OUTPUT = "sentence_embedding"
PROMPT_TOKENS = "prompt_tokens"  # an optional input
LEAST_DIVISOR = np.float32(1e-12)

_OPERATORS = {"ReLU": "Relu", "GELU": "Gelu", "ELU": "Elu", "LeakyReLU": "LeakyRelu"}  # others have PyTorch's name


def add_to(graph: OnnxGraph, pooling: TextPooling, top: str) -> None:
    tokens = _PooledTokens(graph, pooling, top)
    x = graph.add("Concat", *map(tokens.pooled, modes_of(pooling.settings)), axis=1)
    for step in pooling.projection.steps:
        x = _step(graph, step, x)
    if pooling.settings["unit"]:
        x = _unit(graph, x)
    width = pooling.projection.width
    x = graph.add("Slice", x, np.array([0]), np.array([width]), np.array([1]))
    graph.output(OUTPUT, x, [TOKEN_AXES[0], width])


class _PooledTokens:
    def __init__(self, graph: OnnxGraph, pooling: TextPooling, top: str) -> None:
        self._graph = graph
        self._top = top
        self._places = graph.add("CumSum", MASK, np.int64(1))  # from 1 on
        self._counts = MASK
        if pooling.settings.get("skips_prompt"):
            skipped = graph.optional_input(PROMPT_TOKENS, np.array([pooling.skipped_tokens()], np.int64))
            self._counts = graph.add("Where", graph.add("Greater", self._places, skipped), MASK, np.int64(0))

    def pooled(self, mode: str) -> str:
        graph = self._graph
        if mode == "cls":
            first = graph.add("ArgMax", self._as_floats(self._counts), axis=1)
            return graph.add("GatherND", self._top, first, batch_dims=1)
        if mode == "lasttoken":
            return last_token(graph, self._top, self._counts)
        if mode == "max":
            counts = graph.add("Cast", graph.add("Unsqueeze", self._counts, np.array([2])), to=TensorProto.BOOL)
            states = graph.add("Where", counts, self._top, np.float32(UNSEEN))
            return graph.add("ReduceMax", states, np.array([1]), keepdims=0)
        return self._mean(mode)

    def _mean(self, mode: str) -> str:
        graph = self._graph
        weights = graph.add("Mul", self._counts, self._places) if mode == "weightedmean" else self._counts
        weights = graph.add("Unsqueeze", self._as_floats(weights), np.array([2]))
        total = graph.add("ReduceSum", graph.add("Mul", self._top, weights), np.array([1]), keepdims=0)
        divisor = graph.add("ReduceSum", weights, np.array([1]), keepdims=0)
        if mode == "mean_sqrt_len_tokens":
            divisor = graph.add("Sqrt", divisor)
        return graph.add("Div", total, graph.add("Max", divisor, LEAST_DIVISOR))

    def _as_floats(self, integers: str) -> str:
        return self._graph.add("Cast", integers, to=TensorProto.FLOAT)


def _step(graph: OnnxGraph, step: nn.Module, x: str) -> str:
    if isinstance(step, LayerNormStep):
        return graph.add("LayerNormalization", x, step.norm.weight, step.norm.bias, epsilon=step.norm.eps)
    if not isinstance(step, DenseStep):
        return _unit(graph, x)
    y = _activation(graph, type(step.activation).__name__, _linear(graph, step.linear, x))
    if step.residual is None:
        return y
    return graph.add("Add", y, _linear(graph, step.residual, x) if isinstance(step.residual, nn.Linear) else x)


def _linear(graph: OnnxGraph, layer: nn.Linear, x: str) -> str:
    x = graph.add("MatMul", x, layer.weight.T)
    return x if layer.bias is None else graph.add("Add", x, layer.bias)


def _activation(graph: OnnxGraph, name: str, x: str) -> str:
    if name == "SiLU":
        return graph.add("Mul", x, graph.add("Sigmoid", x))
    return graph.add(_OPERATORS.get(name, name), x)


def _unit(graph: OnnxGraph, x: str) -> str:
    length = graph.add("ReduceL2", x, np.array([1]))
    return graph.add("Div", x, graph.add("Max", length, LEAST_DIVISOR))
