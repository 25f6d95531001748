"""A BERT or a GPT that is trained with the head (Devlin et al. 2019; Radford et al. 2018).

BERT reads `[CLS] first [SEP] second [SEP]`, and `[CLS]` sums it up. GPT reads the texts with a line end between them,
and its last token does. A published model has its own tokenizer's template in place of these.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.base.arrays import Int64s
from firth.data.pieces.piece_tokenizer import UnknownTally
from firth.data.pieces.template import FIRST_VERSION, VERSION, Frame, Template
from firth.data.text.vocabulary import Text, as_string
from firth.formats.huggingface import sentence_modules
from firth.models.encoder import Encoder
from firth.neural.bert import Bert
from firth.neural.engines.hardware import Hardware
from firth.neural.gpt import Gpt
from firth.neural.tasks.backbone import Backbone, InputSequence, kept_lengths
from firth.neural.tasks.units import Segment, Units, knows_word
from firth.neural.transformer.attention import Packed
from firth.neural.transformer.pretraining import weights
from firth.neural.transformer.pretraining.packing import filled, ranges, with_fillers
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts, first_template

if TYPE_CHECKING:
    from firth.neural.engines.onnx_engine import Int8Engine

ROW_MULTIPLE = 16  # the scored rows are padded to it, so that few shapes occur


def copy_for_tuning(start: TransformerParts, *, pools: bool, template_version: int, rules: int) -> TransformerParts:
    """The copy lacks BERT's heads of pretraining, which fine-tuning would spoil."""
    bert_outputs = ["pooler"] if pools else []
    outputs = start.architecture.outputs if start.architecture.is_causal else bert_outputs
    return replace(
        start,
        template=_template_for_tuning(start, template_version),
        network=weights.continued(start.network, outputs, len(start.tokenizer), []),
        pooling=sentence_modules.after_training(start.pooling),
        rules=rules,
    )


def _template_for_tuning(start: TransformerParts, version: int) -> Template:
    if version == FIRST_VERSION:
        return first_template(start.tokenizer, start.architecture)
    template = replace(start.template, padding=None, version=VERSION)
    if start.architecture.is_causal:
        return replace(template, has_segments=False).with_separator(start.tokenizer.line_end)
    return replace(template, has_segments=max(template.pair.segments) < start.architecture.segments)


class _PackedSequences(NamedTuple):
    """Sequences end to end, in one row of tokens."""

    ids: Tensor
    segment_ids: Tensor | None
    attention: Packed
    starts: Int64s  # of the sequences, in the order in which they were given
    lengths: Int64s


class TunedBackbone(Backbone):
    def __init__(
        self, parts: TransformerParts, hardware: Hardware, *, window: int, pools: bool, language_weight: float
    ) -> None:
        super().__init__()
        self.parts = parts
        self.network = parts.network
        self.window = window
        self.width = parts.architecture.dim
        self.is_causal = parts.architecture.is_causal
        self._hardware = hardware
        self._template = parts.template
        self._pools = pools
        self._language_weight = language_weight

    @property
    def encoders(self) -> list[Encoder]:
        return [self._encoder]

    @property
    def is_int8(self) -> bool:
        return self._hardware.precision == "int8"

    def read(self, texts: list[Text]) -> list[Units]:
        tokenizer = self.parts.tokenizer
        strings = [as_string(text) for text in texts]
        unknown = UnknownTally(tokenizer)
        units = []
        for string, pieced in zip(strings, tokenizer.split(strings), strict=True):
            unknown.add(string, pieced)
            pieces = zip(tokenizer.knows(pieced.ids), pieced.offsets, strict=True)
            known = (string[start:end] for is_known, (start, end) in pieces if is_known)
            ids = pieced.ids if len(pieced.ids) > 0 or self._reads_empty_texts else self._filler
            offsets = np.array(pieced.offsets or [(0, 0)], np.int64)
            units.append(Units(ids, offsets, knows_word(string, known)))
        unknown.report()
        return units

    def frame(self, segments: int) -> Frame:
        return self._template.frame(segments)

    def joined(self, *segments: Segment, summary: bool = True, units: Int64s | None = None) -> InputSequence:
        length = self.frame(len(segments)).size + sum(map(len, segments))
        if length == 0:
            segments = (self._filler, *segments[1:])
        return super().joined(*segments, summary=summary, units=units)

    def depths(self) -> dict[Tensor, int]:
        """The pooler is as high as the last block."""
        of_pooler = () if self._pooler is None else self._pooler.parameters()
        return self.network.depths() | dict.fromkeys(of_pooler, 0)

    def forward(self, sequences: list[InputSequence]) -> tuple[Tensor, Tensor | float]:
        if self.is_int8:
            return self._pooled(self._int8_rows(sequences)), 0.0
        packed = self._pack(sequences)
        rows = np.concatenate([start + sequence.rows for start, sequence in zip(packed.starts, sequences, strict=True)])
        padded_rows = filled(rows, 0, ROW_MULTIPLE).to(packed.ids.device)
        if self.training and self._language_weight > 0:
            states = self._top_layer(packed, rows=None)
            language_loss = self._language_loss(states, packed)
            return states[padded_rows[: len(rows)]], language_loss
        states = self._top_layer(packed, padded_rows)
        return self._pooled(states)[: len(rows)], 0.0

    def _pooled(self, states: Tensor) -> Tensor:
        return states if self._pooler is None else self._pooler(states)

    def _framed(self, sequences: list[InputSequence]) -> tuple[list[Int64s], list[Int64s]]:
        """The ids of each sequence, and their segments."""
        ids = []
        segment_ids = []
        for sequence in sequences:
            frame = self.frame(len(sequence.segments))
            ids.append(frame.ids(*sequence.segments))
            segment_ids.append(frame.segment_ids(*sequence.segments))
        return ids, segment_ids

    def _int8_rows(self, sequences: list[InputSequence]) -> Tensor:
        """The top layer's states at the rows of all sequences."""
        ids, segment_ids = self._framed(sequences)
        states = self._int8_engine.run(ids, (self.network.architecture.layers,), segment_ids)
        rows = [top[sequence.rows] for (top,), sequence in zip(states, sequences, strict=True)]
        return torch.from_numpy(np.concatenate(rows))

    def _pack(self, sequences: list[InputSequence]) -> _PackedSequences:
        """The longest come first, since attention takes one call for each run of one length."""
        lengths = np.array([sequence.length for sequence in sequences])
        order = np.argsort(-lengths, kind="stable")
        starts = np.empty_like(lengths)
        starts[order] = lengths[order].cumsum() - lengths[order]

        ids, segment_ids = self._framed([sequences[number] for number in order])
        device = self.network.table.weight.device
        multiple = self._hardware.token_multiple

        def end_to_end(arrays: list[Int64s]) -> Tensor:
            return filled(np.concatenate(arrays), 0, multiple).to(device)

        return _PackedSequences(
            ids=end_to_end(ids),
            segment_ids=end_to_end(segment_ids) if self._template.has_segments else None,
            attention=Packed(with_fillers(lengths[order], multiple), self.network.architecture, device),
            starts=starts,
            lengths=lengths,
        )

    def _top_layer(self, packed: _PackedSequences, rows: Tensor | None) -> Tensor:
        """The states at those rows, or at all."""
        (states,) = self.network(
            packed.ids, packed.attention, [self.network.architecture.layers], packed.segment_ids, rows
        )
        return states

    def _language_loss(self, states: Tensor, packed: _PackedSequences) -> Tensor:
        """Each token but a sequence's last predicts the next one."""
        assert isinstance(self.network, Gpt)
        positions = torch.from_numpy(ranges(packed.starts, packed.lengths - 1)).to(states.device)
        logits = self.network.piece_logits(states[positions])
        total = functional.cross_entropy(logits, packed.ids[positions + 1], reduction="sum")
        return self._language_weight * total / max(len(positions), 1)

    @cached_property
    def _int8_engine(self) -> "Int8Engine":
        from firth.neural.engines.onnx_engine import Int8Engine

        return Int8Engine(self.parts)

    @cached_property
    def _encoder(self) -> Encoder:
        return TransformerModel(self.parts, self._hardware)

    @property
    def _pooler(self) -> nn.Module | None:
        return self.network.pooler if self._pools and isinstance(self.network, Bert) else None

    @property
    def _reads_empty_texts(self) -> bool:
        return self._pools and self._template.version > FIRST_VERSION

    @property
    def _filler(self) -> Int64s:
        """The piece that stands for an empty text: a line end, or else the frame's last piece."""
        piece = self.parts.tokenizer.line_end
        if piece is None:
            piece = self.parts.frame[-1] if self.parts.frame else 0
        return np.array([piece], np.int64)

    def _shortened(self, segments: tuple[Segment, ...], room: int) -> tuple[Segment, ...]:
        """As in transformers, the second of two equal segments counts as the longer."""
        if self._template.version == FIRST_VERSION:
            return super()._shortened(segments, room)
        last_first = kept_lengths([len(segment) for segment in reversed(segments)], room)
        kept = zip(segments, reversed(last_first), strict=True)
        if self._template.cuts_start:
            return tuple(segment[len(segment) - length :] for segment, length in kept)
        return tuple(segment[:length] for segment, length in kept)

    def _summary_row(self, segments: tuple[Segment, ...], length: int) -> int:
        """A published GPT classifier is summed up by its last piece that is not padding."""
        if self._template.padding is None:
            return super()._summary_row(segments, length)
        ids = self.frame(len(segments)).ids(*segments)
        return int(np.flatnonzero(ids != self._template.padding).max(initial=0))
