"""What kind of network this is, found by running it on a few pieces. Its settings have no common names for that."""

from contextlib import suppress

import numpy as np
import torch
from torch import Tensor, nn

from firth.base.arrays import Int64s
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import Template
from firth.neural.wrapped.library_network import UnusableNetworkError
from firth.neural.wrapped.wrapped_engine import (
    WrappedArchitecture,
    all_states,
    block_inputs,
    padded_inputs,
    watch_blocks,
)

TRIAL_PIECES = 4
ROUNDING = 1e-5  # of the largest number
USUAL_WINDOW = 512  # of a network whose settings and tokenizer state no length
LONGEST_WINDOW = 8192  # unless sentence-transformers' settings ask for more: time grows with the square of it
_LENGTH_KEYS = ("max_position_embeddings", "max_seq_len")


def longest_sequence(network: nn.Module, of_tokenizer: float) -> int:
    stated = (getattr(network.config, key, None) for key in _LENGTH_KEYS)
    positions: int = next(filter(None, stated), -1)
    if positions < 1:
        return int(of_tokenizer) if of_tokenizer <= LONGEST_WINDOW else USUAL_WINDOW
    table = getattr(getattr(network, "embeddings", None), "position_embeddings", None)
    padding_row = getattr(table, "padding_idx", None)
    return positions if padding_row is None else positions - padding_row - 1  # RoBERTa's positions begin behind it


@torch.inference_mode()
def inspected(network: nn.Module, tokenizer: PieceTokenizer, template: Template, window: int) -> WrappedArchitecture:
    pieces = np.flatnonzero(~tokenizer.is_special)[: 2 * TRIAL_PIECES]
    text, other_text = np.split(pieces, 2)
    other_end = np.concatenate([text[:1], other_text[1:]])

    def inputs(*texts: Int64s) -> dict[str, Tensor]:
        return padded_inputs(network, template, [template.single.ids(ids) for ids in texts])

    states = all_states(network, inputs(text))
    top = states[-1]
    length = len(text) + template.single.size
    if any(layer.shape != (1, length, top.shape[-1]) for layer in states):
        cause = "its layers do not all give each piece a vector of one width"
        raise UnusableNetworkError(f"{cause}. Use transformers for this model.")

    start = len(template.single.before) + 1
    with_other_end = all_states(network, inputs(other_end))[-1]
    with_padding = all_states(network, inputs(text, pieces))[-1]
    return WrappedArchitecture(
        dim=top.shape[-1],
        layers=len(states) - 1,
        positions=window,
        is_causal=_are_equal(with_other_end[:, :start], top[:, :start]),
        takes_padding=_are_equal(with_padding[:1, :length], top),
        blocks=_blocks(network, inputs(text), states[:-1]),
    )


def _blocks(network: nn.Module, inputs: dict[str, Tensor], lower_states: list[Tensor]) -> str | None:
    """The first list with a module for each layer, if their inputs are just those states."""
    count = len(lower_states)
    lists = (name for name, part in network.named_modules() if isinstance(part, nn.ModuleList) and len(part) == count)
    name = next(lists, None)
    if name is None:
        return None
    watch_blocks(network, name)
    with suppress(KeyError):  # a block was not called, or not with its states first
        found = block_inputs(network, inputs, tuple(range(count)))
        if all(map(_are_equal, found, lower_states)):
            return name
    return None


def _are_equal(found: object, expected: Tensor) -> bool:
    if not isinstance(found, Tensor) or found.shape != expected.shape:
        return False
    return bool((found - expected).abs().max() <= ROUNDING * expected.abs().max())
