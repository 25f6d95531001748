"""BERT's objective (Devlin et al. 2019): the mean loss of the masked pieces, plus that of the next sentence.

15% of the pieces are chosen. 80% of those become `[MASK]`, 10% a random piece, and 10% stay as they are. Half of the
examples are two texts that follow one another, and in the others the second is from another document.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Flags, Int64s
from firth.base.errors import InvalidValueError
from firth.data.corpus.indexed import count_ids
from firth.data.pieces import piece_learning
from firth.data.pieces.piece_tokenizer import MASK
from firth.data.pieces.template import Frame
from firth.formats.huggingface import families
from firth.methods.transformers import BERT
from firth.neural.bert import Bert
from firth.neural.layers.padding import PADDING
from firth.neural.layers.softmax import unigram_log_probabilities
from firth.neural.transformer.pretraining.objective import PretrainingObjective
from firth.neural.transformer.pretraining.packing import (
    PackedBatch,
    Spans,
    cut,
    filled,
    ranges,
    span_lengths,
    with_fillers,
)
from firth.neural.transformer.pretraining.piece_text import PieceText
from firth.neural.transformer.pretraining.sentence_pairs import draw_pairs
from firth.neural.transformer.transformer_parts import TransformerParts

MASKED_SHARE = 0.8  # of the chosen pieces
REPLACED_SHARE = 0.1
ROW_MULTIPLE = 32  # of a head's inputs, since oneDNN compiles a kernel for each shape that it meets
BATCHES_AT_ONCE = 32  # whose examples are drawn and sorted by length together

# A new model leaves the unigram plateau sooner on short examples. Some stay whole, so that all positions are trained.
SHORT_WINDOW = 32
STILL_WHOLE_SHARE = 1 / 8
SHORT_SHARE = 0.5  # of the run
MOST_SHORT_PIECES = 8_000_000


class _HeadOutput(NamedTuple):
    logits: Tensor
    targets: Tensor


class MaskedWords(PretrainingObjective):
    family = families.BERT
    learn_pieces = piece_learning.learn_word_pieces
    method: BERT

    @staticmethod
    def heads(method: BERT) -> list[str]:
        heads = ["pooler", "masked_word"]
        if method.next_sentence:
            heads.append("next_sentence")
        return heads

    @staticmethod
    def reads_pairs(method: BERT) -> bool:
        return method.next_sentence

    @staticmethod
    def needs_word_starts(method: BERT) -> bool:
        return method.whole_words

    @staticmethod
    def check_start(method: BERT, start: TransformerParts) -> None:
        if start.mask is None:
            raise InvalidValueError(f"The start's vocabulary has no {MASK}, so it cannot be trained on masked words.")
        single = start.template.single
        if len(single.before) != 1 or len(single.after) != 1:
            raise InvalidValueError("The start's tokenizer does not put a text between [CLS] and [SEP]. Use another.")

    @staticmethod
    def suited_to(method: BERT, start: TransformerParts) -> BERT:
        """Next-sentence training needs BERT's own head, segments and template."""
        single = start.template.single
        has_usual_pairs = start.template.pair == Frame.of_two(single.before, single.after, [])
        has_head = "next_sentence" in start.architecture.family_record.head_weights
        if has_head and has_usual_pairs and start.architecture.segments >= 2:
            return method
        return replace(method, next_sentence=False)

    @torch.no_grad()
    def initialize_heads(self, text: PieceText, trained_heads: list[str]) -> None:
        """A new head for masked words begins as the unigram model."""
        if "masked_word" not in trained_heads:
            counts = torch.from_numpy(count_ids(text.ids, self.parts.architecture.pieces))
            self._network.masked_word.bias.copy_(unigram_log_probabilities(counts))

    def for_validation(self) -> Self:
        """It masks at the usual rate, so that the scores of all runs compare."""
        return type(self)(self.parts, replace(self.method, mask_rate=BERT.mask_rate), is_new=False)

    def batches(self, text: PieceText, random: np.random.Generator, done: Callable[[], float]) -> Iterator[PackedBatch]:
        documents = np.stack([text.document_starts[:-1], text.document_starts[1:]], axis=1)
        pool = random.permutation(cut(documents, self.window - self._specials, random))
        sentence_starts = np.append(np.flatnonzero(text.begins_sentence), len(text.ids))
        for spans in _in_chunks(pool, BATCHES_AT_ONCE * self.batch_tokens):
            if self.is_new and done() < SHORT_SHARE and self.counters["short"] < MOST_SHORT_PIECES:
                spans = self._shortened(spans, random)
                self.counters["short"] += int(span_lengths(spans).sum())
            if self.method.next_sentence:
                examples, labels = draw_pairs(
                    spans,
                    pool=pool,
                    sentence_starts=sentence_starts,
                    document_starts=text.document_starts,
                    random=random,
                )
            else:
                examples = spans[:, None]
                labels = np.full(len(spans), PADDING)
            lengths = span_lengths(examples).sum(axis=1) + self._specials
            for group in self.groups(lengths, random):
                yield self._batch(text, examples[group], labels[group], random)

    def loss(self, batch: PackedBatch, carried: None) -> tuple[Tensor, None]:
        means = []
        for logits, targets in self._head_outputs(batch).values():
            total = functional.cross_entropy(logits, targets, ignore_index=PADDING, reduction="sum")
            count = (targets != PADDING).sum().clamp(min=1)
            means.append(total / count)
        return torch.stack(means).sum() * batch.tokens, None

    def scores(self, batches: Iterable[PackedBatch]) -> dict[str, float]:
        """The masked-word accuracy counts only the pieces that were shown as `[MASK]`."""
        per_target: dict[str, list[Tensor]] = defaultdict(list)
        for batch in batches:
            for head, (logits, targets) in self._head_outputs(batch).items():
                is_real = targets != PADDING
                losses = functional.cross_entropy(logits[is_real].float(), targets[is_real], reduction="none")
                per_target[f"{head}_loss"].append(losses)
                is_counted = is_real
                if head == "masked_word":
                    is_counted = is_real & (batch["ids"][batch["chosen"]] == self._mask)
                is_right = logits.argmax(1) == targets
                per_target[f"{head}_accuracy"].append(is_right[is_counted].float())
        joined = {name: torch.cat(parts) for name, parts in per_target.items()}
        return {name: float(values.mean()) for name, values in joined.items() if len(values)}

    def _head_outputs(self, batch: PackedBatch) -> dict[str, _HeadOutput]:
        """Past the last attention, only the tokens that a head reads are computed."""
        network = self._network
        chosen = batch["chosen"]
        rows = torch.cat([chosen, batch["firsts"]])
        (top,) = network(batch["ids"], self.attention(batch), [network.architecture.layers], batch["segments"], rows)
        outputs = {"masked_word": _HeadOutput(network.piece_logits(top[: len(chosen)]), batch["targets"])}
        if self.method.next_sentence:
            outputs["next_sentence"] = _HeadOutput(network.sentence_logits(top[len(chosen) :]), batch["labels"])
        return outputs

    def _shortened(self, spans: Spans, random: np.random.Generator) -> Spans:
        whole, rest = np.split(spans, [int(len(spans) * STILL_WHOLE_SHARE)])
        return np.concatenate([whole, cut(rest, SHORT_WINDOW - self._specials, random)])

    def _batch(self, text: PieceText, examples: Spans, labels: Int64s, random: np.random.Generator) -> PackedBatch:
        """An example has one or two spans. It becomes `[CLS]`, and then each span with a `[SEP]` behind it."""
        sizes = span_lengths(examples)
        framed_sizes = sizes + 1  # with its [SEP]
        framed_sizes[:, 0] += 1  # and with the [CLS]
        lengths = framed_sizes.sum(axis=1)
        first_places = lengths.cumsum() - lengths
        separator_places = framed_sizes.cumsum() - 1
        in_text = ranges(examples[..., 0].ravel(), sizes.ravel())
        in_batch = ranges(separator_places - sizes.ravel(), sizes.ravel())

        cls, separator = self.parts.frame
        ids = np.full(lengths.sum(), separator)
        ids[first_places] = cls
        ids[in_batch] = text.ids[in_text]
        begins_word = np.ones(len(ids), bool)
        begins_word[in_batch] = text.begins_word[in_text]
        segment_of_span = np.tile(np.arange(sizes.shape[1]), len(sizes))

        shown, chosen = self._masked(ids, begins_word, random)
        tensors = {
            "ids": filled(shown),
            "segments": filled(np.repeat(segment_of_span, framed_sizes.ravel())),
            "chosen": filled(chosen, 0, ROW_MULTIPLE),
            "targets": filled(ids[chosen], PADDING, ROW_MULTIPLE),
            "firsts": filled(first_places, 0, ROW_MULTIPLE),
            "labels": filled(labels, PADDING, ROW_MULTIPLE),
        }
        return PackedBatch(with_fillers(lengths), len(in_text), tensors)

    def _masked(self, ids: Int64s, begins_word: Flags, random: np.random.Generator) -> tuple[Int64s, Int64s]:
        """The ids as they are shown, and the places that are predicted. A word's pieces share their draws."""
        word_of_piece = begins_word.cumsum()
        choice_draws = random.random(len(ids) + 1)[word_of_piece]
        change_draws = random.random(len(ids) + 1)[word_of_piece]
        random_pieces = random.choice(self._ordinary_pieces, len(ids))

        is_chosen = (choice_draws < self.method.mask_rate) & ~self._is_special[ids]
        is_masked = is_chosen & (change_draws < MASKED_SHARE)
        is_replaced = is_chosen & ~is_masked & (change_draws < MASKED_SHARE + REPLACED_SHARE)
        shown = ids.copy()
        shown[is_masked] = self._mask
        shown[is_replaced] = random_pieces[is_replaced]
        return shown, np.flatnonzero(is_chosen)

    @property
    def _network(self) -> Bert:
        assert isinstance(self.parts.network, Bert)
        return self.parts.network

    @property
    def _specials(self) -> int:
        """The number of `[CLS]` and `[SEP]` in an example."""
        return 3 if self.method.next_sentence else 2

    @cached_property
    def _mask(self) -> int:
        mask = self.parts.mask
        assert mask is not None
        return mask

    @cached_property
    def _is_special(self) -> Flags:
        """A bare vocabulary does not mark the pieces that only the template names."""
        tokenizer = self.parts.tokenizer
        named = [id for id in map(tokenizer.id_of, self.parts.template.names.values()) if id is not None]
        is_special = tokenizer.is_special.copy()
        is_special[named + self.parts.frame] = True
        return is_special

    @cached_property
    def _ordinary_pieces(self) -> Int64s:
        return np.flatnonzero(~self._is_special)


def _in_chunks(spans: Spans, pieces: int) -> list[Spans]:
    """Runs of spans, with about so many pieces in each."""
    chunk_of_span = span_lengths(spans).cumsum() // pieces
    return np.split(spans, np.flatnonzero(np.diff(chunk_of_span)) + 1)
