"""The weights that a run begins with: new ones, or a copy of the start's with rows for new pieces."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from firth.base.errors import option
from firth.neural.bert import Bert
from firth.neural.transformer.transformer import Architecture, Table, Transformer
from firth.neural.transformer.transformer_parts import outline
from firth.runtime.machine import require_memory

BASE_DEVIATION, BASE_DIM = 0.02, 768
FASTEST_TURN, SLOWEST_TURN = 2.5, 0.04  # radians from one position to the next
POSITION_GAIN = 2  # over the pieces' deviation
NEIGHBOURS = {False: (-1, 1, -2, 2), True: (-1, -2)}  # in a BERT, and in a causal network


@torch.no_grad()
def new_network(shape: Architecture) -> Transformer:
    network = _random(shape)
    _attend_to_neighbours(network)
    return network


@torch.no_grad()
def continued(start: Transformer, outputs: list[str], known: int, origins: list[list[int]]) -> Transformer:
    """Heads that the start lacks are new. A piece past the `known` ones begins as the mean of its `origins`."""
    pieces = max(start.shape.pieces, known + len(origins))
    weights = (network := _random(replace(start.shape, pieces=pieces, outputs=outputs))).state_dict()
    for name in weights.keys() & (earlier := start.state_dict()).keys():
        old = earlier[name]
        weights[name][: len(old)] = old
        if name in ("table.weight", "decoder.weight", "masked_word.bias"):
            for piece, ids in enumerate(origins, known):
                weights[name][piece] = old[ids].mean(0)
    return network


@torch.no_grad()
def start_as_unigram_model(network: Transformer, counts: Tensor) -> None:
    if isinstance(network, Bert):
        network.masked_word.bias.copy_(((counts + 1) / (counts + 1).sum()).log())


def _deviation(shape: Architecture) -> float:
    return BASE_DEVIATION * math.sqrt(BASE_DIM / max(shape.dim, 128))


def _random(shape: Architecture) -> Transformer:
    network = outline(shape)
    size = sum(weight.numel() for weight in network.parameters())
    require_memory(4 * 6 * size, f"Training {size:,} weights", f"Lower {option('size')} or {option('pieces')}.")
    for name, weight in network.to_empty(device="cpu").named_parameters():
        module = network.get_submodule(name.rpartition(".")[0])
        if weight.ndim == 1:
            weight.fill_(isinstance(module, nn.LayerNorm) and name.endswith("weight"))
        else:
            ends_branch = name.endswith(("attention_out.weight", "contract.weight"))
            weight.normal_(std=_deviation(shape) / (math.sqrt(2 * shape.layers) if ends_branch else 1))
        if isinstance(module, Table) and module is not network.table:
            weight.mul_(0.2)
    return network


def _attend_to_neighbours(network: Transformer) -> None:
    """With random positions a small BERT long stays a unigram model, until some head finds the next word.

    So positions begin as waves. In the first block a few heads' keys read those, and their queries turn them by a
    step or two: each such head begins by looking at one neighbour.
    """
    shape = network.shape
    width = shape.dim // shape.heads
    waves = min(width, shape.dim // 2) // 2
    turns = torch.logspace(math.log10(FASTEST_TURN), math.log10(SLOWEST_TURN), waves)
    angles = torch.arange(shape.positions)[:, None] * turns
    network.positions.weight[:, : 2 * waves] = (
        torch.cat([angles.cos(), angles.sin()], 1) * POSITION_GAIN * _deviation(shape)
    )
    queries, keys, _ = network.get_parameter("blocks.0.attention_in.weight").view(3, shape.heads, width, shape.dim)
    for query, key, step in zip(queries, keys, NEIGHBOURS[shape.is_causal], strict=False):
        cos, sin = (step * turns).cos().diag(), (step * turns).sin().diag()
        query.mul_(0.2)[: 2 * waves, : 2 * waves] = torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])
        key.mul_(0.2)[: 2 * waves, : 2 * waves] = torch.eye(2 * waves)
