"""A BERT or a GPT that is trained with the head (Devlin et al. 2019; Radford et al. 2018).

BERT reads `[CLS] first [SEP] second [SEP]`, and `[CLS]` sums it up. GPT reads the texts with a line end between them,
and its last token does.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.arrays import Int64s
from firth.language_model import Model
from firth.neural.hardware import Hardware
from firth.neural.transformers.attention import Packed
from firth.neural.transformers.bert import Bert
from firth.neural.transformers.causal import line_end
from firth.neural.transformers.gpt import Gpt
from firth.neural.transformers.model import TransformerModel
from firth.neural.transformers.parts import Parts
from firth.neural.transformers.pretraining import weights
from firth.neural.transformers.pretraining.objective import TOKEN_MULTIPLE, filled, ranges, with_fillers
from firth.tasks.backbone import Backbone, Pass, Units
from firth.text.pieces import UnknownTally
from firth.text.vocabulary import Text, as_string

ROW_MULTIPLE = 16


class Tuned(Backbone):
    def __init__(self, parts: Parts, hardware: Hardware, window: int, pools: bool, language_weight: float = 0) -> None:
        super().__init__()
        self.parts, self.network, self._hardware = parts, parts.network, hardware
        self.window, self.width, self.is_causal = window, parts.shape.dim, parts.shape.is_causal
        self.before = self.after = len(parts.frame) // 2
        self.between, self._pools, self._language_weight = 1, pools, language_weight
        self.gains_from_thinning = hardware.precision == "int16" and pools and not language_weight

    @staticmethod
    def copy_of(parts: Parts, pools: bool) -> Parts:
        """Without the heads of pretraining, which fine-tuning would spoil."""
        outputs = ["pooler"] * (pools and not parts.shape.is_causal)
        return replace(parts, network=weights.continued(parts.network, outputs, len(parts.tokenizer), []))

    @cached_property
    def _encoder(self) -> Model:
        return TransformerModel(self.parts, self._hardware)

    @property
    def encoders(self) -> list[Model]:
        return [self._encoder]

    @property
    def _pooler(self) -> nn.Module | None:
        return self.network.pooler if self._pools and isinstance(self.network, Bert) else None

    def read(self, texts: list[Text]) -> list[Units]:
        tokenizer, units = self.parts.tokenizer, []
        tally, strings = UnknownTally(tokenizer), list(map(as_string, texts))
        for string, pieced in zip(strings, tokenizer.split(strings), strict=True):
            tally.add(string, pieced)
            ids = pieced.ids if len(pieced.ids) else np.array([line_end(self.parts)])
            units.append(Units(ids, np.array(pieced.offsets or [(0, 0)], np.int64)))
        tally.report()
        return units

    def depths(self) -> dict[Tensor, int]:
        network = self.network
        tops = [top for top in (network.final_norm, self._pooler) if top is not None]
        layers = [*enumerate(reversed(network.blocks)), *((0, top) for top in tops)]
        depths: dict[Tensor, int] = dict.fromkeys(network.parameters(), len(network.blocks))
        depths.update((weight, depth) for depth, layer in layers for weight in layer.parameters())
        return depths

    def forward(self, passes: list[Pass]) -> tuple[Tensor, Tensor | float]:
        network, device = self.network, self.network.table.weight.device
        lengths = np.array([one.length for one in passes])
        order = np.argsort(-lengths, kind="stable")  # attention takes one call for each run of a length
        starts = (lengths[order].cumsum() - lengths[order])[np.argsort(order)]
        multiple = ROW_MULTIPLE if self._hardware.precision == "int16" else TOKEN_MULTIPLE
        inputs = zip(*(self._inputs(passes[i]) for i in order), strict=True)
        ids, segments = (filled(np.concatenate(x), 0, multiple).to(device) for x in inputs)
        wanted = np.concatenate([start + one.rows for start, one in zip(starts, passes, strict=True)])
        rows, keeps_language = filled(wanted, 0, ROW_MULTIPLE).to(device), self.training and self._language_weight > 0
        attention = Packed(with_fillers(lengths[order], multiple), network.shape, device)
        (top,) = network(ids, attention, [network.shape.layers], segments, None if keeps_language else rows)
        if keeps_language:
            assert isinstance(network, Gpt)
            inner = torch.from_numpy(ranges(starts, lengths - 1)).to(device)
            loss = functional.cross_entropy(network.piece_logits(top[inner]), ids[inner + 1], reduction="sum")
            return top[rows[: len(wanted)]], self._language_weight * loss / max(len(inner), 1)
        top = top if self._pooler is None else self._pooler(top).tanh()
        return top[: len(wanted)], 0.0

    def _inputs(self, one: Pass) -> tuple[Int64s, Int64s]:
        frame, (first, *second) = np.array(self.parts.frame, np.int64), one.segments
        head = [frame[:1], first, frame[1:]]
        tail = [
            part for ids in second for part in (([line_end(self.parts)], ids) if self.is_causal else (ids, frame[1:]))
        ]
        is_second = np.arange(one.length) >= sum(map(len, head))
        return np.concatenate(head + tail), is_second * int(self.parts.shape.segments > 1)
