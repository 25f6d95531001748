"""A BERT or a GPT that is trained with the head (Devlin et al. 2019; Radford et al. 2018).

BERT reads `[CLS] first [SEP] second [SEP]`, and `[CLS]` sums it up. GPT reads the texts with a line end between them,
and its last token does. A published model has its own tokenizer's template in place of these.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.base.arrays import Int64s
from firth.data.pieces.piece_tokenizer import UnknownTally
from firth.data.pieces.template import FIRST_VERSION, VERSION, Frame
from firth.data.text.vocabulary import Text, as_string
from firth.formats.huggingface import sentence_modules
from firth.models.encoder import Encoder
from firth.neural.bert import Bert
from firth.neural.engines.hardware import Hardware
from firth.neural.gpt import Gpt
from firth.neural.tasks.backbone import Backbone, Pass, Segment, Units, knows_word, shares
from firth.neural.transformer.attention import Packed
from firth.neural.transformer.pretraining import weights
from firth.neural.transformer.pretraining.objective import TOKEN_MULTIPLE, filled, ranges, with_fillers
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts, first_template

ROW_MULTIPLE = 16


class Tuned(Backbone):
    def __init__(
        self, parts: TransformerParts, hardware: Hardware, window: int, pools: bool, language_weight: float = 0
    ) -> None:
        super().__init__()
        self.parts, self.network, self._hardware = parts, parts.network, hardware
        self.window, self.width, self.is_causal = window, parts.shape.dim, parts.shape.is_causal
        self._template, self._pools, self._language_weight = parts.template, pools, language_weight

    @staticmethod
    def copy_of(parts: TransformerParts, pools: bool, version: int, rules: int) -> TransformerParts:
        """Without BERT's heads of pretraining, which fine-tuning would spoil. `version` is the template's."""
        shape, template = parts.shape, replace(parts.template, padding=None, version=VERSION)
        if version == FIRST_VERSION:
            template = first_template(parts.tokenizer, shape)
        elif shape.is_causal:
            template = replace(template, has_segments=False).with_separator(parts.tokenizer.line_end)
        else:
            template = replace(template, has_segments=max(template.pair.segments) < shape.segments)
        outputs = shape.outputs if shape.is_causal else ["pooler"] if pools else []
        network = weights.continued(parts.network, outputs, len(parts.tokenizer), [])
        pooling = sentence_modules.after_training(parts.pooling)
        return replace(parts, network=network, template=template, pooling=pooling, rules=rules)

    @cached_property
    def _encoder(self) -> Encoder:
        return TransformerModel(self.parts, self._hardware)

    @property
    def encoders(self) -> list[Encoder]:
        return [self._encoder]

    @property
    def _pooler(self) -> nn.Module | None:
        return self.network.pooler if self._pools and isinstance(self.network, Bert) else None

    def read(self, texts: list[Text]) -> list[Units]:
        tokenizer, units = self.parts.tokenizer, []
        tally, strings = UnknownTally(tokenizer), list(map(as_string, texts))
        for string, pieced in zip(strings, tokenizer.split(strings), strict=True):
            tally.add(string, pieced)
            ids = pieced.ids if len(pieced.ids) or self._reads_empty_texts else self._filler
            known = (string[slice(*span)] for id, span in zip(*pieced, strict=True) if id != tokenizer.unknown)
            units.append(Units(ids, np.array(pieced.offsets or [(0, 0)], np.int64), knows_word(string, known)))
        tally.report()
        return units

    def frame(self, segments: int) -> Frame:
        return self._template.frame(segments)

    def joined(self, *segments: Segment, summary: bool = True, units: Int64s | None = None) -> Pass:
        if not (self.frame(len(segments)).size or any(map(len, segments))):
            segments = (self._filler, *segments[1:])
        return super().joined(*segments, summary=summary, units=units)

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
        told = segments if self._template.has_segments else None
        (top,) = network(ids, attention, [network.shape.layers], told, None if keeps_language else rows)
        if keeps_language:
            assert isinstance(network, Gpt)
            inner = torch.from_numpy(ranges(starts, lengths - 1)).to(device)
            loss = functional.cross_entropy(network.piece_logits(top[inner]), ids[inner + 1], reduction="sum")
            return top[rows[: len(wanted)]], self._language_weight * loss / max(len(inner), 1)
        top = top if self._pooler is None else self._pooler(top).tanh()
        return top[: len(wanted)], 0.0

    @property
    def _reads_empty_texts(self) -> bool:
        return self._pools and self._template.version > FIRST_VERSION

    @property
    def _filler(self) -> Int64s:
        """Stands for an empty text."""
        line_end = self.parts.tokenizer.line_end
        return np.array([line_end] if line_end is not None else self.parts.frame[-1:] or [0], np.int64)

    def _shortened(self, segments: tuple[Segment, ...], room: int) -> tuple[Segment, ...]:
        if self._template.version == FIRST_VERSION:
            return super()._shortened(segments, room)
        sizes = shares([len(part) for part in reversed(segments)], room)[::-1]
        kept = zip(segments, sizes, strict=True)
        return tuple(part[len(part) - size :] if self._template.cuts_start else part[:size] for part, size in kept)

    def _summary_row(self, segments: tuple[Segment, ...], length: int) -> int:
        if self._template.padding is None:
            return super()._summary_row(segments, length)
        ids = self.frame(len(segments)).ids(*segments)
        return int(np.flatnonzero(ids != self._template.padding).max(initial=0))

    def _inputs(self, one: Pass) -> tuple[Int64s, Int64s]:
        frame = self.frame(len(one.segments))
        return frame.ids(*one.segments), frame.segment_ids(*one.segments)
