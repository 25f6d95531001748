"""int8 inference through ONNX Runtime, and the `onnx` format."""

from pathlib import Path
from typing import Any

import numpy as np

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
        self._parts, self._latest = parts, dict[tuple[int, ...], Any]()

    def run(self, sequences: list[Int64s], layers: tuple[int, ...]) -> list[Float32s]:
        lengths = np.array([len(ids) for ids in sequences])
        real = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(real.shape, np.int64)
        ids[real] = np.concatenate(sequences)
        given = zip(onnx_graph.inputs_of(self._parts.network), (ids, real.astype(np.int64), 0 * ids), strict=False)
        found = np.stack(self._session(layers).run(None, dict(given)), axis=1)
        return [values[:, :length] for values, length in zip(found, lengths, strict=True)]

    def _session(self, layers: tuple[int, ...]) -> Any:
        """A graph ends at the last layer that is asked for."""
        session = self._latest.get(layers)
        if session is None or not is_usable(session):
            outputs = {f"output_{i}": layer for i, layer in enumerate(layers)}
            session = open_session(_serialized(self._parts, outputs, int8=True))
            self._latest = {layers: session}
        return session


def export(
    parts: TransformerParts, path: Path, int8: bool, overwrite: bool, head: onnx_graph.Head | None = None
) -> None:
    check_output(path, overwrite)
    graph = _serialized(parts, {"last_hidden_state": parts.shape.layers}, int8, head)
    with writing(path, overwrite) as file:
        file.write(graph)


def _serialized(
    parts: TransformerParts, outputs: dict[str, int], int8: bool, head: onnx_graph.Head | None = None
) -> bytes:
    network = parts.network
    in_blocks = sum(weight.numel() for weight in network.blocks.parameters())
    size = network.table.weight.nbytes + in_blocks * (1 if int8 else 4)
    if size > LARGEST_FILE:
        raise InvalidValueError(f"This model would take {in_units(size)} in ONNX, which holds 2 GB. Use a smaller one.")
    product = Quantizer(parts, max(outputs.values())).product if int8 else onnx_graph.float_product
    return onnx_graph.build(network, outputs, product, head).SerializeToString()
