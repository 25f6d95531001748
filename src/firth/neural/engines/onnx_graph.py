"""A network as an ONNX graph, built straight from its modules. Tracing it would take many seconds at each load."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

from firth.neural.bert import Bert
from firth.neural.transformer.transformer import Block, Dense, Transformer

OPSET, IR_VERSION, RUNTIME_DOMAIN = 20, 9, "com.microsoft"
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
UNSEEN = -1e30  # the score of a token that may not be attended to

Value = str | np.ndarray | np.generic | Tensor
"""The name of a node's result, or a constant."""


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}

    def __call__(self, operator: str, *inputs: Value, results: int = 1, **attributes: Any) -> Any:
        names = [f"{operator}_{len(self.nodes)}_{number}" for number in range(results)]
        self.nodes.append(helper.make_node(operator, list(map(self._name, inputs)), names, **attributes))
        return names if results > 1 else names[0]

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        array = value.detach().cpu().numpy() if isinstance(value, Tensor) else value
        self.constants[name := f"constant_{len(self.constants)}"] = np.asarray(array)
        return name


Product = Callable[[Graph, Dense, str], str]


def float_product(graph: Graph, dense: Dense, values: str) -> str:
    return graph("Add", graph("MatMul", values, dense.weight.T), dense.bias)


class Head(NamedTuple):
    """A task's, on the last output. It adds the output `logits`."""

    weight: np.ndarray
    bias: np.ndarray | None
    pools: bool
    padding: int | None = None  # a piece that is not taken for a GPT's last

    def add_to(self, graph: Graph, network: Transformer, top: str) -> Any:
        if self.pools and isinstance(network, Bert):
            top = graph("Tanh", float_product(graph, network.pooler, graph("Gather", top, np.int64(0), axis=1)))
        elif self.pools:
            real = "attention_mask"
            if self.padding is not None:
                real = graph("Where", graph("Equal", "input_ids", np.int64(self.padding)), np.int64(0), real)
            counts = graph("Cast", graph("CumSum", real, np.int64(1)), to=TensorProto.FLOAT)
            last = graph("ArgMax", counts, axis=1)  # the first of equal ones
            top = graph("GatherND", top, last, batch_dims=1)
        logits = graph("Add", graph("MatMul", top, self.weight.T), np.float32(0) if self.bias is None else self.bias)
        graph.nodes.append(helper.make_node("Identity", [logits], ["logits"]))
        axes: list[str | int] = ["batch", *["tokens"] * (not self.pools), len(self.weight)]
        return helper.make_tensor_value_info("logits", TensorProto.FLOAT, axes)


def build(network: Transformer, outputs: dict[str, int], product: Product, head: Head | None = None) -> ModelProto:
    """The inputs are padded at the end, as transformers' are. `outputs` names the layers to give."""
    graph, shape = Graph(), network.shape
    builder, layers = _Builder(graph, network, product), list[str]()
    for layer in range(max(outputs.values()) + 1):
        layers.append(builder.block(network.blocks[layer - 1], layers[-1]) if layer else builder.embed())
    for name, layer in outputs.items():
        values = builder.norm(network.final_norm, layers[layer]) if layer == shape.layers else layers[layer]
        graph.nodes.append(helper.make_node("Identity", [values], [name]))
    given = [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"]) for name in inputs_of(network)]
    found = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", "tokens", shape.dim]) for name in outputs]
    found = [head.add_to(graph, network, [*outputs][-1]), *found] if head else found
    domains = sorted({node.domain for node in graph.nodes})
    model = helper.make_model(
        helper.make_graph(graph.nodes, shape.family, given, found),
        opset_imports=[helper.make_opsetid(domain, 1 if domain else OPSET) for domain in domains],
        ir_version=IR_VERSION,
        producer_name="firth",
    )
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in graph.constants.items())
    return model


def inputs_of(network: Transformer) -> Sequence[str]:
    return INPUTS if network.shape.traits.has_segment_table else INPUTS[:2]


class _Builder:
    """Mirrors `transformer.py`."""

    def __init__(self, graph: Graph, network: Transformer, product: Product) -> None:
        self._graph, self._network, self._product = graph, network, product
        length = graph("Gather", graph("Shape", "input_ids"), np.int64(1))
        self._positions = graph("Range", np.int64(0), length, np.int64(1))
        # Any runtime runs the float graph. The int8 one needs ONNX Runtime anyway, and so uses its faster attention.
        self._is_portable = product is float_product
        self._mask = self._score_mask() if self._is_portable else graph("Cast", "attention_mask", to=TensorProto.INT32)

    def embed(self) -> str:
        graph, network = self._graph, self._network
        pieces = graph("Gather", network.table.weight, "input_ids")
        values = graph("Add", pieces, graph("Gather", network.positions.weight, self._positions))
        if not isinstance(network, Bert):
            return values
        if network.shape.traits.has_segment_table:
            values = graph("Add", values, graph("Gather", network.segments.weight, "token_type_ids"))
        return self.norm(network.input_norm, values)

    def block(self, block: Any, values: str) -> str:
        assert isinstance(block, Block)
        branches = ((block.attention_norm, self._attention), (block.output_norm, self._feed_forward))
        for norm, branch in branches:
            values = self._graph("Add", values, branch(block, self.norm(norm, values) if block.norm_first else values))
            values = values if block.norm_first else self.norm(norm, values)
        return values

    def norm(self, norm: nn.Module, values: str) -> str:
        if not isinstance(norm, nn.LayerNorm):
            return values
        return self._graph("LayerNormalization", values, norm.weight, norm.bias, epsilon=float(norm.eps))

    def _score_mask(self) -> str:
        graph = self._graph
        seen = graph("Cast", graph("Unsqueeze", "attention_mask", np.array([1, 2])), to=TensorProto.BOOL)
        if self._network.shape.is_causal:
            earlier = graph("LessOrEqual", self._positions, graph("Unsqueeze", self._positions, np.array([1])))
            seen = graph("And", seen, earlier)
        return graph("Where", seen, np.float32(0), np.float32(UNSEEN))

    def _attention(self, block: Block, values: str) -> str:
        attend = self._attend_in_steps if self._is_portable else self._attend_at_once
        attended = attend(self._product(self._graph, block.attention_in, values))
        return self._product(self._graph, block.attention_out, attended)

    def _attend_at_once(self, projected: str) -> str:
        graph, shape = self._graph, self._network.shape
        parts = graph("Split", projected, results=3, axis=2, num_outputs=3)
        settings: dict[str, Any] = {
            "num_heads": shape.heads,
            "unidirectional": int(shape.is_causal),
            "mask_filter_value": UNSEEN,
        }
        return graph("MultiHeadAttention", *parts, "", self._mask, domain=RUNTIME_DOMAIN, **settings)

    def _attend_in_steps(self, projected: str) -> str:
        graph, shape = self._graph, self._network.shape
        projected = graph("Reshape", projected, np.array([0, 0, 3 * shape.heads, -1]))
        queries, keys, contents = graph(
            "Split", graph("Transpose", projected, perm=[0, 2, 1, 3]), results=3, axis=1, num_outputs=3
        )
        scores = graph("MatMul", queries, graph("Transpose", keys, perm=[0, 1, 3, 2]))
        scores = graph("Add", graph("Mul", scores, np.float32((shape.heads / shape.dim) ** 0.5)), self._mask)
        attended = graph("Transpose", graph("MatMul", graph("Softmax", scores), contents), perm=[0, 2, 1, 3])
        return graph("Reshape", attended, np.array([0, 0, -1]))

    def _feed_forward(self, block: Block, values: str) -> str:
        graph, values = self._graph, self._product(self._graph, block.expand, values)
        if block.expand.activation == "relu":
            return self._product(graph, block.contract, graph("Relu", values))
        approximate = "tanh" if block.expand.activation == "gelu_tanh" else "none"
        return self._product(graph, block.contract, graph("Gelu", values, approximate=approximate))
