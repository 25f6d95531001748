"""int8 inference through ONNX Runtime, and the `onnx` format."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from firth.base.arrays import Flags, Float32s, Int64s
from firth.base.errors import InvalidValueError
from firth.formats.saving.outputs import check_output, writing
from firth.models.prompts import prompt_text
from firth.neural.engines import onnx_graph, onnx_metadata, onnx_pooling
from firth.neural.engines.onnx_heads import TaskLogits
from firth.neural.engines.onnx_sessions import is_usable, open_session
from firth.neural.engines.quantization import Quantizer, int8_lookup
from firth.neural.transformer.pooling import TextPooling
from firth.neural.transformer.projection import Projection
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime.machine import in_units

LARGEST_FILE = 2**31 - 2**25  # bytes of weights; a protocol buffer holds no more beside a large tokenizer
TOP_LAYER = "last_hidden_state"


class Int8Engine:
    batch_tokens = 1024

    def __init__(self, parts: TransformerParts) -> None:
        self._parts = parts
        self._latest_session: dict[tuple[tuple[int, ...], bool, int], Any] = {}  # each holds a copy of the weights

    def run(
        self, sequences: list[Int64s], layers: tuple[int, ...], segments: list[Int64s] | None = None
    ) -> list[Float32s]:
        """Without `segments`, every token is in the first segment."""
        lengths = np.array([len(ids) for ids in sequences])
        is_real = np.arange(lengths.max()) < lengths[:, None]
        ids = _padded(sequences, is_real)
        inputs = {
            onnx_graph.IDS: ids,
            onnx_graph.MASK: is_real.astype(np.int64),
            onnx_graph.PIECE_ROWS: self._parts.network.table.weight.numpy(force=True)[ids],
        }
        reads_segments = segments is not None and _tells_segments(self._parts)
        if segments and reads_segments:
            inputs[onnx_graph.SEGMENTS] = _padded(segments, is_real)
        outputs = self._session(layers, reads_segments).run(None, inputs)
        padded = np.stack(outputs, axis=1)
        return [states[:, :length] for states, length in zip(padded, lengths, strict=True)]

    def _session(self, layers: tuple[int, ...], reads_segments: bool) -> Any:
        """A graph ends at the last layer that is asked for."""
        key = (layers, reads_segments, torch.get_num_threads())  # a session keeps the threads that it began with
        session = self._latest_session.get(key)
        if session is None or not is_usable(session):
            parts = self._parts
            _require_room(_block_weights(parts))
            graph = onnx_graph.build(
                parts.network,
                {f"output_{number}": layer for number, layer in enumerate(layers)},
                lookup=onnx_graph.lookup_by_caller,
                product=Quantizer(parts, layers=max(layers)).product,
                reads_segments=reads_segments,
            )
            session = open_session(graph.model(parts.architecture.family, metadata={}).SerializeToString())
            self._latest_session = {key: session}
        return session


def export(parts: TransformerParts, path: Path, int8: bool, overwrite: bool, head: TaskLogits | None = None) -> None:
    """One file, with all that it takes to use it in its metadata."""
    check_output(path, overwrite)
    network = parts.network
    architecture = parts.architecture
    bytes_per_weight = 1 if int8 else 4
    _require_room((network.table.weight.numel() + _block_weights(parts)) * bytes_per_weight)
    graph = onnx_graph.build(
        network,
        {TOP_LAYER: architecture.layers},
        lookup=int8_lookup if int8 else onnx_graph.float_lookup,
        product=Quantizer(parts, architecture.layers).product if int8 else onnx_graph.float_product,
        reads_segments=_tells_segments(parts) and (head is not None or not architecture.is_causal),
    )
    if head:
        head.add_to(graph, network, TOP_LAYER)
        metadata = onnx_metadata.of_task(parts, head)
    else:
        pooling = _own_pooling(parts)
        if "lacks" not in pooling.settings:
            onnx_pooling.add_to(graph, pooling, TOP_LAYER)
        metadata = onnx_metadata.of_encoder(pooling)
    model = graph.model(architecture.family, metadata)
    with writing(path, overwrite) as file:
        file.write(model.SerializeToString())


def _own_pooling(parts: TransformerParts) -> TextPooling:
    own = parts.pooling
    projection = Projection(own, parts.pooling_weights, parts.architecture.dim)
    return TextPooling(parts, own, projection, prompt_text(own.get("prompts", {}), None, own.get("default_prompt")))


def _tells_segments(parts: TransformerParts) -> bool:
    return parts.template.has_segments and any(parts.template.pair.segments)


def _padded(sequences: list[Int64s], is_real: Flags) -> Int64s:
    padded = np.zeros(is_real.shape, np.int64)
    padded[is_real] = np.concatenate(sequences)
    return padded


def _block_weights(parts: TransformerParts) -> int:
    return sum(weight.numel() for weight in parts.network.blocks.parameters())


def _require_room(size: int) -> None:
    if size > LARGEST_FILE:
        raise InvalidValueError(f"This model would take {in_units(size)} in ONNX, which holds 2 GB. Use a smaller one.")
