"""int8 inference through ONNX Runtime, and the `onnx` format."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError
from firth.formats.saving.outputs import check_output, writing
from firth.neural.engines import onnx_graph
from firth.neural.engines.onnx_sessions import is_usable, open_session
from firth.neural.engines.quantization import Quantizer
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime.machine import in_units

LARGEST_FILE = 2**31 - 2**24  # bytes; a protocol buffer holds no more


class Int8Engine:
    batch_tokens = 1024

    def __init__(self, parts: TransformerParts) -> None:
        self._parts = parts
        self._latest_session: dict[tuple[tuple[int, ...], int], Any] = {}  # each holds a copy of the weights

    def run(self, sequences: list[Int64s], layers: tuple[int, ...]) -> list[Float32s]:
        lengths = np.array([len(ids) for ids in sequences])
        is_real = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(is_real.shape, np.int64)
        ids[is_real] = np.concatenate(sequences)
        inputs = {onnx_graph.IDS: ids, onnx_graph.MASK: is_real.astype(np.int64)}
        if onnx_graph.SEGMENTS in onnx_graph.inputs_of(self._parts.network):
            inputs[onnx_graph.SEGMENTS] = np.zeros_like(ids)
        outputs = self._session(layers).run(None, inputs)
        padded = np.stack(outputs, axis=1)
        return [states[:, :length] for states, length in zip(padded, lengths, strict=True)]

    def _session(self, layers: tuple[int, ...]) -> Any:
        """A graph ends at the last layer that is asked for."""
        key = (layers, torch.get_num_threads())  # a session keeps the threads that it began with
        session = self._latest_session.get(key)
        if session is None or not is_usable(session):
            outputs = {f"output_{number}": layer for number, layer in enumerate(layers)}
            session = open_session(_serialized(self._parts, outputs, int8=True))
            self._latest_session = {key: session}
        return session


def export(
    parts: TransformerParts, path: Path, int8: bool, overwrite: bool, head: onnx_graph.OnnxHead | None = None
) -> None:
    check_output(path, overwrite)
    graph = _serialized(parts, {"last_hidden_state": parts.architecture.layers}, int8, head)
    with writing(path, overwrite) as file:
        file.write(graph)


def _serialized(
    parts: TransformerParts, outputs: dict[str, int], int8: bool, head: onnx_graph.OnnxHead | None = None
) -> bytes:
    network = parts.network
    block_weights = sum(weight.numel() for weight in network.blocks.parameters())
    bytes_per_weight = 1 if int8 else 4
    size = network.table.weight.nbytes + block_weights * bytes_per_weight
    if size > LARGEST_FILE:
        raise InvalidValueError(f"This model would take {in_units(size)} in ONNX, which holds 2 GB. Use a smaller one.")
    product = Quantizer(parts, layers=max(outputs.values())).product if int8 else onnx_graph.float_product
    return onnx_graph.build(network, outputs, product, head).SerializeToString()
