"""A network as an ONNX graph, built straight from its modules. Tracing it would take many seconds at each load."""

from collections.abc import Callable, Sequence
from typing import Any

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
PIECE_ROWS = "piece_rows"
TOKEN_AXES: list[str | int] = ["batch", "tokens"]
ABSENT = ""  # in place of an operator's optional input
UNSEEN = -1e30  # the score of a token that may not be attended to
MOST_GPT_SEGMENTS = 16

_PLAIN_ACTIVATIONS = {None: "Identity", "relu": "Relu", "tanh": "Tanh"}

Value = str | np.ndarray | np.generic | Tensor
"""The name of an input or of a node's result, or a constant."""


class OnnxGraph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []

    def add(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        """Add a node, and return the name of its result."""
        (result,) = self._add(operator, inputs, 1, attributes)
        return result

    def split(self, value: str, parts: int, axis: int) -> list[str]:
        return self._add("Split", [value], parts, {"axis": axis, "num_outputs": parts})

    def input(self, name: str, element_type: int, axes: list[str | int]) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, element_type, axes))
        return name

    def optional_input(self, name: str, default: np.ndarray) -> str:
        self.constants[name] = default
        return self.input(name, helper.np_dtype_to_tensor_dtype(default.dtype), list(default.shape))

    def output(self, name: str, value: str, axes: list[str | int], *, is_first: bool = False) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        place = 0 if is_first else len(self.outputs)
        self.outputs.insert(place, helper.make_tensor_value_info(name, TensorProto.FLOAT, axes))

    def model(self, name: str, metadata: dict[str, str]) -> ModelProto:
        domains = sorted({node.domain for node in self.nodes})
        model = helper.make_model(
            helper.make_graph(self.nodes, name, self.inputs, self.outputs),
            opset_imports=[helper.make_opsetid(domain, RUNTIME_OPSET if domain else OPSET) for domain in domains],
            ir_version=IR_VERSION,
            producer_name="firth",
        )
        helper.set_model_props(model, metadata)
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


Lookup = Callable[[OnnxGraph, Tensor], str]
"""Adds the rows of a table of pieces for the input's ids."""


def float_lookup(graph: OnnxGraph, table: Tensor) -> str:
    return graph.add("Gather", table, IDS)


def lookup_by_caller(graph: OnnxGraph, table: Tensor) -> str:
    """The rows are an input. A multilingual table is most of a model, and a session would copy it."""
    return graph.input(PIECE_ROWS, TensorProto.FLOAT, [*TOKEN_AXES, table.shape[1]])


def build(
    network: Transformer, outputs: dict[str, int], *, lookup: Lookup, product: Product, reads_segments: bool
) -> OnnxGraph:
    """The inputs are padded at the end, as transformers' are. `outputs` has the layer of each output, by its name."""
    architecture = network.architecture
    graph = OnnxGraph()
    for name in [IDS, MASK, SEGMENTS] if reads_segments else [IDS, MASK]:
        graph.input(name, TensorProto.INT64, TOKEN_AXES)
    builder = _NetworkBuilder(graph, network, product)
    states = [builder.embed(lookup, reads_segments)]
    for block in network.blocks[: max(outputs.values())]:
        assert isinstance(block, Block)
        states.append(builder.block(block, states[-1]))

    for name, layer in outputs.items():
        x = builder.norm(network.final_norm, states[layer]) if layer == architecture.layers else states[layer]
        graph.output(name, x, [*TOKEN_AXES, architecture.dim])
    return graph


def activation(graph: OnnxGraph, name: str | None, x: str) -> str:
    if name in ("gelu", "gelu_tanh"):
        return graph.add("Gelu", x, approximate="tanh" if name == "gelu_tanh" else "none")
    return graph.add(_PLAIN_ACTIVATIONS[name], x)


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
        self._bias = self._distance_bias() if network.architecture.family_record.distance_buckets else ABSENT

    def embed(self, lookup: Lookup, reads_segments: bool) -> str:
        graph = self._graph
        network = self._network
        positions = graph.add("Gather", network.positions.weight, self._positions)
        x = graph.add("Add", lookup(graph, network.table.weight), positions)
        if not isinstance(network, Bert):
            if reads_segments:  # GPT looks them up as pieces
                x = graph.add("Add", x, graph.add("Gather", network.table.weight[:MOST_GPT_SEGMENTS], SEGMENTS))
            return x
        if network.architecture.family_record.has_segment_table:
            segments = graph.add("Gather", network.segments.weight, SEGMENTS if reads_segments else np.int64(0))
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

    def _distance_bias(self) -> str:
        """It is added to the scores of attention too."""
        graph = self._graph
        network = self._network
        assert isinstance(network, Bert)
        longest = network.architecture.positions
        query_positions = graph.add("Unsqueeze", self._positions, np.array([1]))
        offsets = graph.add("Sub", self._positions, query_positions)
        columns = graph.add("Add", offsets, np.int64(longest - 1))
        return graph.add("Gather", network.distances.by_offset(longest).T[None], columns, axis=2)

    def _attention(self, block: Block, x: str) -> str:
        projected = self._product(self._graph, block.attention_in, x)
        attended = self._attend_in_steps(projected) if self._is_portable else self._attend_at_once(projected)
        return self._product(self._graph, block.attention_out, attended)

    def _attend_at_once(self, projected: str) -> str:
        architecture = self._network.architecture
        queries, keys, values = self._graph.split(projected, 3, axis=2)
        return self._graph.add(
            "MultiHeadAttention",
            queries,
            keys,
            values,
            ABSENT,
            self._mask,
            self._bias,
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
        if self._bias != ABSENT:
            scores = graph.add("Add", scores, self._bias)
        attended = graph.add("MatMul", graph.add("Softmax", scores), values)

        attended = graph.add("Transpose", attended, perm=[0, 2, 1, 3])
        return graph.add("Reshape", attended, np.array([0, 0, -1]))

    def _feed_forward(self, block: Block, x: str) -> str:
        x = self._product(self._graph, block.expand, x)
        x = activation(self._graph, block.expand.activation, x)
        return self._product(self._graph, block.contract, x)
