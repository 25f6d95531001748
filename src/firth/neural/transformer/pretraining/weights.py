"""The weights that a run begins with: new ones, or a copy of the start's with rows for new pieces."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from firth.neural.training.optimizer import require_memory_to_train
from firth.neural.transformer.transformer import Architecture, Embedding, Transformer
from firth.neural.transformer.transformer_parts import outline

BASE_DEVIATION = 0.02  # BERT-base's. A narrower network gets a larger one
BASE_DIM = 768
LEAST_DIM = 128  # below it, neither the deviation nor the learning rate grows any more
SMALL_GAIN = 0.2  # of random weights that should not drown out the others

BRANCH_ENDS = ("attention_out.weight", "contract.weight")
PER_PIECE = ("table.weight", "decoder.weight", "masked_word.bias")

# The waves that positions begin as. A turn is the radians from one position to the next.
FASTEST_TURN = 2.5
SLOWEST_TURN = 0.04
POSITION_GAIN = 2  # over the pieces' deviation
NEIGHBOURS = (-1, 1, -2, 2)
EARLIER_NEIGHBOURS = (-1, -2)


@torch.no_grad()
def new_network(architecture: Architecture) -> Transformer:
    network = _random_network(architecture)
    _attend_to_neighbours(network)
    return network


@torch.no_grad()
def continued(start: Transformer, outputs: list[str], known: int, origins: list[list[int]]) -> Transformer:
    """Heads that the start lacks are new. A piece past the `known` ones begins as the mean of its `origins`."""
    pieces = max(start.architecture.pieces, known + len(origins))
    network = _random_network(replace(start.architecture, pieces=pieces, outputs=outputs))
    weights = network.state_dict()
    for name, old in start.state_dict().items():
        if name not in weights:
            continue
        weights[name][: len(old)] = old
        if name in PER_PIECE:
            for piece, old_pieces in enumerate(origins, known):
                weights[name][piece] = old[old_pieces].mean(0)
    return network


def _deviation(architecture: Architecture) -> float:
    return BASE_DEVIATION * math.sqrt(BASE_DIM / max(architecture.dim, LEAST_DIM))


def _random_network(architecture: Architecture) -> Transformer:
    network = outline(architecture)
    require_memory_to_train(network, options_to_lower=["size", "pieces"])
    network.to_empty(device="cpu")
    for name, weight in network.named_parameters():
        module_name, _, kind = name.rpartition(".")
        module = network.get_submodule(module_name)
        if isinstance(module, nn.LayerNorm) and kind == "weight":
            weight.fill_(1)
        elif weight.ndim == 1:
            weight.zero_()
        elif name.endswith(BRANCH_ENDS):  # as in GPT-2, so that the sum of all branches does not grow with the depth
            weight.normal_(std=_deviation(architecture) / math.sqrt(2 * architecture.layers))
        else:
            weight.normal_(std=_deviation(architecture))
        if isinstance(module, Embedding) and module is not network.table:
            weight.mul_(SMALL_GAIN)
    return network


def _attend_to_neighbours(network: Transformer) -> None:
    """With random positions a small BERT long stays a unigram model, until some head finds the next word.

    So positions begin as waves. In the first block a few heads' keys read those, and their queries turn them by a
    step or two: each such head begins by looking at one neighbour.
    """
    architecture = network.architecture
    head_dim = architecture.dim // architecture.heads
    waves = min(head_dim, architecture.dim // 2) // 2
    width = 2 * waves  # a cosine and a sine for each
    turns = torch.logspace(math.log10(FASTEST_TURN), math.log10(SLOWEST_TURN), waves)
    angles = torch.arange(architecture.positions)[:, None] * turns
    network.positions.weight[:, :width] = (
        torch.cat([angles.cos(), angles.sin()], 1) * POSITION_GAIN * _deviation(architecture)
    )

    queries, keys, _ = network.get_parameter("blocks.0.attention_in.weight").view(
        3, architecture.heads, head_dim, architecture.dim
    )
    neighbours = EARLIER_NEIGHBOURS if architecture.is_causal else NEIGHBOURS
    for query, key, distance in zip(queries, keys, neighbours, strict=False):
        query.mul_(SMALL_GAIN)
        key.mul_(SMALL_GAIN)
        query[:width, :width] = _rotation(distance * turns)
        key[:width, :width] = torch.eye(width)


def _rotation(angles: Tensor) -> Tensor:
    """The matrix that turns each wave by its angle. The cosines of all waves stand before their sines."""
    cos = angles.cos().diag()
    sin = angles.sin().diag()
    return torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])
