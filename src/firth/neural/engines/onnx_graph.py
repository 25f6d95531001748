"""A network as an ONNX graph, built straight from its modules. Tracing it would take many seconds at each load."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from torch import Tensor, nn

from firth.neural.bert import Bert
from firth.neural.transformer.transformer import Block, DenseLayer, Transformer

OPSET = 20
IR_VERSION = 9
RUNTIME_DOMAIN = "com.microsoft"  # of ONNX Runtime's own operators
RUNTIME_OPSET = 1

IDS = "input_ids"
MASK = "attention_mask"
SEGMENTS = "token_type_ids"
UNSEEN = -1e30  # the score of a token that may not be attended to

Value = str | np.ndarray | np.generic | Tensor
"""The name of an input or of a node's result, or a constant."""


class OnnxGraph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}

    def add(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        """Add a node, and return the name of its result."""
        (result,) = self._add(operator, inputs, 1, attributes)
        return result

    def split(self, value: str, parts: int, axis: int) -> list[str]:
        return self._add("Split", [value], parts, {"axis": axis, "num_outputs": parts})

    def output(self, name: str, value: str, axes: list[str | int]) -> ValueInfoProto:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, axes)

    def model(self, name: str, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]) -> ModelProto:
        domains = sorted({node.domain for node in self.nodes})
        model = helper.make_model(
            helper.make_graph(self.nodes, name, inputs, outputs),
            opset_imports=[helper.make_opsetid(domain, RUNTIME_OPSET if domain else OPSET) for domain in domains],
            ir_version=IR_VERSION,
            producer_name="firth",
        )
        # Making the model copies its graph, so the weights are added afterwards.
        model.graph.initializer.extend(numpy_helper.from_array(array, key) for key, array in self.constants.items())
        return model

    def _add(self, operator: str, inputs: Sequence[Value], results: int, attributes: dict[str, Any]) -> list[str]:
        input_names = [self._name(value) for value in inputs]
        result_names = [f"{operator}_{len(self.nodes)}_{number}" for number in range(results)]
        self.nodes.append(helper.make_node(operator, input_names, result_names, **attributes))
        return result_names

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        name = f"constant_{len(self.constants)}"
        self.constants[name] = value.detach().cpu().numpy() if isinstance(value, Tensor) else np.asarray(value)
        return name


Product = Callable[[OnnxGraph, DenseLayer, str], str]
"""Adds a dense layer to the graph, without its activation."""


def float_product(graph: OnnxGraph, layer: DenseLayer, x: str) -> str:
    x = graph.add("MatMul", x, layer.weight.T)
    return graph.add("Add", x, layer.bias)


class OnnxHead(NamedTuple):
    """A task's head, which adds the output `logits`."""

    weight: np.ndarray
    bias: np.ndarray | None
    pools: bool  # whether it scores a whole sequence, or else each token
    padding: int | None = None  # a piece that is not taken for a GPT's last

    def add_to(self, graph: OnnxGraph, network: Transformer, top: str) -> ValueInfoProto:
        x = self._pooled(graph, network, top) if self.pools else top
        x = graph.add("MatMul", x, self.weight.T)
        logits = graph.add("Add", x, np.float32(0) if self.bias is None else self.bias)
        axes = ["batch"] if self.pools else ["batch", "tokens"]
        return graph.output("logits", logits, [*axes, len(self.weight)])

    def _pooled(self, graph: OnnxGraph, network: Transformer, top: str) -> str:
        if isinstance(network, Bert):
            first_token = graph.add("Gather", top, np.int64(0), axis=1)
            return graph.add("Tanh", float_product(graph, network.pooler, first_token))
        is_real = MASK
        if self.padding is not None:
            is_padding = graph.add("Equal", IDS, np.int64(self.padding))
            is_real = graph.add("Where", is_padding, np.int64(0), is_real)
        real_so_far = graph.add("CumSum", is_real, np.int64(1))
        real_so_far = graph.add("Cast", real_so_far, to=TensorProto.FLOAT)
        last_token = graph.add("ArgMax", real_so_far, axis=1)  # it takes the first of equal numbers
        return graph.add("GatherND", top, last_token, batch_dims=1)


def build(network: Transformer, outputs: dict[str, int], product: Product, head: OnnxHead | None = None) -> ModelProto:
    """The inputs are padded at the end, as transformers' are. `outputs` has the layer of each output, by its name."""
    architecture = network.architecture
    graph = OnnxGraph()
    builder = _NetworkBuilder(graph, network, product)
    states = [builder.embed()]
    for block in network.blocks[: max(outputs.values())]:
        assert isinstance(block, Block)
        states.append(builder.block(block, states[-1]))

    results = []
    for name, layer in outputs.items():
        x = builder.norm(network.final_norm, states[layer]) if layer == architecture.layers else states[layer]
        results.append(graph.output(name, x, ["batch", "tokens", architecture.dim]))
    if head:
        results.insert(0, head.add_to(graph, network, top=results[-1].name))
    axes = ["batch", "tokens"]
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, axes) for name in inputs_of(network)]
    return graph.model(architecture.family, inputs, results)


def inputs_of(network: Transformer) -> list[str]:
    return [IDS, MASK, SEGMENTS] if network.architecture.family_record.has_segment_table else [IDS, MASK]


class _NetworkBuilder:
    """Mirrors `bert.py`, `gpt.py` and `transformer/transformer.py`."""

    def __init__(self, graph: OnnxGraph, network: Transformer, product: Product) -> None:
        self._graph = graph
        self._network = network
        self._product = product
        length = graph.add("Gather", graph.add("Shape", IDS), np.int64(1))
        self._positions = graph.add("Range", np.int64(0), length, np.int64(1))
        # Any runtime runs the float graph. The int8 one needs ONNX Runtime anyway, and so uses its faster attention.
        self._is_portable = product is float_product
        self._mask = self._score_mask() if self._is_portable else graph.add("Cast", MASK, to=TensorProto.INT32)

    def embed(self) -> str:
        graph = self._graph
        network = self._network
        pieces = graph.add("Gather", network.table.weight, IDS)
        positions = graph.add("Gather", network.positions.weight, self._positions)
        x = graph.add("Add", pieces, positions)
        if not isinstance(network, Bert):
            return x
        if network.architecture.family_record.has_segment_table:
            segments = graph.add("Gather", network.segments.weight, SEGMENTS)
            x = graph.add("Add", x, segments)
        return self.norm(network.input_norm, x)

    def block(self, block: Block, x: str) -> str:
        add = self._graph.add
        if block.norm_first:
            x = add("Add", x, self._attention(block, self.norm(block.attention_norm, x)))
            return add("Add", x, self._feed_forward(block, self.norm(block.output_norm, x)))
        x = self.norm(block.attention_norm, add("Add", x, self._attention(block, x)))
        return self.norm(block.output_norm, add("Add", x, self._feed_forward(block, x)))

    def norm(self, norm: nn.Module, x: str) -> str:
        if not isinstance(norm, nn.LayerNorm):
            return x
        return self._graph.add("LayerNormalization", x, norm.weight, norm.bias, epsilon=float(norm.eps))

    def _score_mask(self) -> str:
        """It is added to the scores of attention."""
        graph = self._graph
        is_seen = graph.add("Unsqueeze", MASK, np.array([1, 2]))
        is_seen = graph.add("Cast", is_seen, to=TensorProto.BOOL)
        if self._network.architecture.is_causal:
            query_positions = graph.add("Unsqueeze", self._positions, np.array([1]))
            is_earlier = graph.add("LessOrEqual", self._positions, query_positions)
            is_seen = graph.add("And", is_seen, is_earlier)
        return graph.add("Where", is_seen, np.float32(0), np.float32(UNSEEN))

    def _attention(self, block: Block, x: str) -> str:
        projected = self._product(self._graph, block.attention_in, x)
        attended = self._attend_in_steps(projected) if self._is_portable else self._attend_at_once(projected)
        return self._product(self._graph, block.attention_out, attended)

    def _attend_at_once(self, projected: str) -> str:
        architecture = self._network.architecture
        queries, keys, values = self._graph.split(projected, 3, axis=2)
        no_bias = ""
        return self._graph.add(
            "MultiHeadAttention",
            queries,
            keys,
            values,
            no_bias,
            self._mask,
            domain=RUNTIME_DOMAIN,
            num_heads=architecture.heads,
            unidirectional=int(architecture.is_causal),
            mask_filter_value=UNSEEN,
        )

    def _attend_in_steps(self, projected: str) -> str:
        """In the shape that is given to `Reshape`, 0 keeps an axis as it is."""
        graph = self._graph
        architecture = self._network.architecture
        heads = graph.add("Reshape", projected, np.array([0, 0, 3 * architecture.heads, -1]))
        heads = graph.add("Transpose", heads, perm=[0, 2, 1, 3])
        queries, keys, values = graph.split(heads, 3, axis=1)

        scores = graph.add("MatMul", queries, graph.add("Transpose", keys, perm=[0, 1, 3, 2]))
        scores = graph.add("Mul", scores, np.float32((architecture.heads / architecture.dim) ** 0.5))
        scores = graph.add("Add", scores, self._mask)
        attended = graph.add("MatMul", graph.add("Softmax", scores), values)

        attended = graph.add("Transpose", attended, perm=[0, 2, 1, 3])
        return graph.add("Reshape", attended, np.array([0, 0, -1]))

    def _feed_forward(self, block: Block, x: str) -> str:
        x = self._product(self._graph, block.expand, x)
        x = self._activation(block.expand.activation, x)
        return self._product(self._graph, block.contract, x)

    def _activation(self, name: str | None, x: str) -> str:
        if name == "relu":
            return self._graph.add("Relu", x)
        return self._graph.add("Gelu", x, approximate="tanh" if name == "gelu_tanh" else "none")
