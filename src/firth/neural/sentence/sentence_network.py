"""A transformer with its own pooling, through which gradients pass. It gives the vectors of `embed`."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from firth.base.arrays import Int64s
from firth.data.pieces.template import Frame
from firth.formats.huggingface.sentence_modules import modes_of
from firth.neural.engines.hardware import Hardware
from firth.neural.layers.padding import by_length
from firth.neural.transformer.attention import Packed
from firth.neural.transformer.pooled_tokens import PooledTokens, divisors, totals_at_once
from firth.neural.transformer.pretraining.packing import filled, with_fillers
from firth.neural.transformer.projection import Projection
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime import devices

CPU_GROUP = 2048  # tokens that pass through the network together
GPU_GROUP = 16384
# Tokens times layers times dim, whose states wait for the backward pass: about 4 GB. Later groups are run again then.
MOST_KEPT_STATES = 40_000_000


class FramedText(NamedTuple):
    ids: Int64s  # with the special pieces, and the prompt
    skipped: int  # the first tokens, which the pooling leaves out


def framed(frame: Frame, pieces: Int64s, skipped: int) -> FramedText:
    """Even a text without pieces gets a token to pool."""
    ids = frame.ids(pieces)
    if len(ids) == 0:
        ids = np.zeros(1, np.int64)
    return FramedText(ids, min(skipped, len(ids) - 1))


def _weighted_mean(states: Tensor, skipped: int) -> Tensor:
    places = torch.arange(len(states), device=states.device) + skipped + 1
    return (places[:, None] * states).sum(0) / places.sum()


# As `WindowPool` has them. Each takes the states that count, and the number of those before them.
POOLINGS: dict[str, Callable[[Tensor, int], Tensor]] = {
    "cls": lambda states, _: states[0],
    "lasttoken": lambda states, _: states[-1],
    "max": lambda states, _: states.amax(0),
    "mean": lambda states, _: states.mean(0),
    "mean_sqrt_len_tokens": lambda states, _: states.sum(0) / len(states) ** 0.5,
    "weightedmean": _weighted_mean,
}


def _pooled_at_once(mode: str, states: Tensor, texts: list[FramedText]) -> Tensor:
    """On a GPU, a few kernels for each text would take longer than the network."""
    lengths = np.array([len(text.ids) for text in texts])
    tokens = [PooledTokens(text.skipped, len(text.ids)).taken_by(mode) for text in texts]
    by_text = divisors(mode, np.array([own.weight(mode) for own in tokens], np.float64))
    totals = totals_at_once(mode, states, lengths, tokens)
    return totals / torch.from_numpy(by_text[:, None]).to(totals)


class SentenceNetwork(nn.Module):
    def __init__(self, parts: TransformerParts, hardware: Hardware) -> None:
        """It trains the network of these parts, and a copy of the modules that follow the pooling."""
        super().__init__()
        self.transformer = parts.network
        self.projection = Projection(parts.pooling, parts.pooling_weights, parts.architecture.dim)
        self._parts = parts
        self._hardware = hardware
        self._modes = modes_of(parts.pooling)

    def forward(self, texts: list[FramedText]) -> Tensor:
        """A vector of length 1 for each text, in float32. However many there are, memory has a bound."""
        architecture = self.transformer.architecture
        lengths = np.array([len(text.ids) for text in texts])
        groups = by_length(lengths, CPU_GROUP if self._hardware.device.type == "cpu" else GPU_GROUP)
        states = 0
        pooled = []
        for group in groups:
            own = [texts[number] for number in group]
            states += lengths[group].sum() * architecture.layers * architecture.dim
            pooled.append(self._pooled(own) if states <= MOST_KEPT_STATES else self._pooled_without_states(own))
        in_given_order = torch.cat(pooled)[np.argsort(np.concatenate(groups))]
        with torch.autocast(in_given_order.device.type, enabled=False):
            return functional.normalize(self.projection(in_given_order))

    def as_model(self) -> TransformerModel:
        """With the present weights. It shares the transformer, so it serves only until the next step."""
        self.eval()
        weights = {name: weight.cpu().numpy().copy() for name, weight in self.projection.steps.state_dict().items()}
        return TransformerModel(replace(self._parts, pooling_weights=weights), self._hardware)

    def _pooled(self, texts: list[FramedText]) -> Tensor:
        architecture = self.transformer.architecture
        device = self._hardware.device
        multiple = self._hardware.token_multiple
        lengths = np.array([len(text.ids) for text in texts])
        ids = filled(np.concatenate([text.ids for text in texts]), 0, multiple).to(device)
        attention = Packed(with_fillers(lengths, multiple), architecture, device)
        (top,) = self.transformer(ids, attention, [architecture.layers])
        if devices.is_gpu(device):
            return torch.cat([_pooled_at_once(mode, top.float(), texts) for mode in self._modes], dim=1)

        rows = []
        for text, states in zip(texts, top[: lengths.sum()].float().split(lengths.tolist()), strict=True):
            rows.append(torch.cat([POOLINGS[mode](states[text.skipped :], text.skipped) for mode in self._modes]))
        return torch.stack(rows)

    def _pooled_without_states(self, texts: list[FramedText]) -> Tensor:
        """The backward pass runs these texts again, with the same dropout, so the gradients are the same."""
        on_device = self.transformer.table.weight  # tells PyTorch whose random numbers to keep
        return checkpoint(
            lambda _: self._pooled(texts),
            on_device,
            use_reentrant=False,
            context_fn=lambda: (nullcontext(), self._hardware.integer_products()),
        )
