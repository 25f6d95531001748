"""Runs a network of the transformers library on batches of pieces."""

from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from firth.base.arrays import Int64s
from firth.data.pieces.template import Template
from firth.neural.engines.attention_kernels import ready_kernels
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.torch_engine import DeviceEngine
from firth.runtime.gpu_memory import full_gpu_explained


@dataclass(frozen=True, kw_only=True)
class WrappedArchitecture:
    """What firth must know of such a network. `inspection.py` finds it out."""

    dim: int
    layers: int
    positions: int  # of a window
    is_causal: bool
    takes_padding: bool  # whether masked padding leaves the other tokens as they are
    blocks: str | None  # the list of modules whose inputs are the lower layers' states, if there is one


class _EnoughLayersError(Exception):
    """Ends a forward pass that has reached the last layer that is wanted."""


class _Collection(NamedTuple):
    layers: tuple[int, ...]
    states: dict[int, Tensor]  # by layer


# Threads share a network's hooks, and each has a collection of its own.
_COLLECTION: ContextVar[_Collection | None] = ContextVar("collection", default=None)


class WrappedEngine(DeviceEngine):
    @full_gpu_explained()
    def __init__(
        self, network: nn.Module, architecture: WrappedArchitecture, template: Template, hardware: Hardware
    ) -> None:
        super().__init__(hardware)
        self._network = network.to(hardware.device)
        if architecture.blocks:
            watch_blocks(network, architecture.blocks)
        self._architecture = architecture
        self._template = template

    def states(self, sequences: list[Int64s], layers: tuple[int, ...]) -> Tensor:
        if self._architecture.takes_padding:
            return self._states_together(sequences, layers)
        return torch.cat([self._states_together(list(alike), layers) for _, alike in groupby(sequences, len)], dim=1)

    def _states_together(self, sequences: list[Int64s], layers: tuple[int, ...]) -> Tensor:
        inputs = padded_inputs(self._network, self._template, sequences)
        is_real = inputs["attention_mask"]
        real_rows = torch.from_numpy(np.flatnonzero(is_real.numpy())).to(self.device)
        inputs = {name: tensor.to(self.device) for name, tensor in inputs.items()}
        with self._hardware.autocast(), ready_kernels():
            padded = self._padded_states(inputs, layers)
        width = is_real.shape[1]  # some networks add padding of their own
        return torch.stack([layer[:, :width].flatten(0, 1).index_select(0, real_rows).float() for layer in padded])

    def _padded_states(self, inputs: dict[str, Tensor], layers: tuple[int, ...]) -> list[Tensor]:
        top = self._architecture.layers
        if layers == (top,):
            return [self._network(**inputs, return_dict=True).last_hidden_state]
        if self._architecture.blocks and top not in layers:
            return block_inputs(self._network, inputs, layers)
        states = all_states(self._network, inputs)
        return [states[layer] for layer in layers]


def padded_inputs(network: nn.Module, template: Template, sequences: list[Int64s]) -> dict[str, Tensor]:
    """Each sequence has its frame already."""
    shape = (len(sequences), max(map(len, sequences)))
    config: Any = network.config
    padding = max(getattr(config, "pad_token_id", None) or 0, 0)  # some networks count their positions by it
    inputs = {"input_ids": np.full(shape, padding, np.int64), "attention_mask": np.zeros(shape, np.int64)}
    if template.has_segments:
        inputs["token_type_ids"] = np.zeros(shape, np.int64)
    for row, ids in enumerate(sequences):
        inputs["input_ids"][row, : len(ids)] = ids
        inputs["attention_mask"][row, : len(ids)] = 1
        if template.has_segments:
            inputs["token_type_ids"][row, : len(ids)] = template.single.segment_ids(ids[template.single.size :])
    return {name: torch.from_numpy(array) for name, array in inputs.items()}


def all_states(network: nn.Module, inputs: dict[str, Tensor]) -> list[Tensor]:
    """The input layer's first. The last has been through the network's final norm."""
    outputs = network(**inputs, output_hidden_states=True, return_dict=True)
    return [*outputs.hidden_states[:-1], outputs.last_hidden_state]


def watch_blocks(network: nn.Module, blocks: str) -> None:
    """It prepares the network for `block_inputs`."""
    for layer, block in enumerate(network.get_submodule(blocks).children()):
        block.register_forward_pre_hook(partial(_collect, layer), with_kwargs=True)


def block_inputs(network: nn.Module, inputs: dict[str, Tensor], layers: tuple[int, ...]) -> list[Tensor]:
    """The states of layers below the top. Later layers are not computed, which the library has no option for."""
    collection = _Collection(layers, states={})
    earlier = _COLLECTION.set(collection)
    try:
        with suppress(_EnoughLayersError):
            network(**inputs)
    finally:
        _COLLECTION.reset(earlier)
    return [collection.states[layer] for layer in layers]


def _collect(layer: int, block: nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    collection = _COLLECTION.get()
    if collection is None or layer not in collection.layers:
        return
    collection.states[layer] = arguments[0] if arguments else keywords["hidden_states"]
    if layer == max(collection.layers):
        raise _EnoughLayersError
