"""BERT's objective (Devlin et al. 2019): the mean loss of the masked pieces, plus that of the next sentence.

15% of the pieces are chosen. 80% of those become `[MASK]`, 10% a random piece, and 10% stay as they are. Half of the
examples are two texts that follow one another, and in the others the second is from another document.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Flags, Int64s
from firth.neural.bert import Bert
from firth.neural.transformer.pretraining.objective import (
    Objective,
    PackedBatch,
    Spans,
    cut,
    filled,
    ranges,
    with_fillers,
)
from firth.neural.transformer.pretraining.piece_text import PieceText
from firth.neural.word_level.batches import PADDING

MASKED, REPLACED = 0.8, 0.1
FOLLOWS, FOREIGN = range(2)
ROW_MULTIPLE = 32
BATCHES_AT_ONCE = 32
# A new model leaves the unigram plateau sooner on short examples. Some stay whole, so that all positions are trained.
SHORT_WINDOW, STILL_WHOLE = 32, 1 / 8
SHORT_SHARE, MOST_SHORT = 0.5, 8_000_000  # of the run; pieces


class MaskedWords(Objective):
    def batches(self, text: PieceText, random: np.random.Generator, done: Callable[[], float]) -> Iterator[PackedBatch]:
        method, specials = self.method, 3 if self.method.next_sentence else 2
        documents = np.stack([text.document_starts[:-1], text.document_starts[1:]], axis=1)
        spans = random.permutation(cut(documents, method.window - specials, random))
        sentences = np.append(np.flatnonzero(text.begins_sentence), len(text.ids))
        rounds = np.diff(spans)[:, 0].cumsum() // (BATCHES_AT_ONCE * method.batch_tokens)
        for some in np.split(spans, np.flatnonzero(np.diff(rounds)) + 1):
            if self.is_new and done() < SHORT_SHARE and self.counters["short"] < MOST_SHORT:
                whole, rest = np.split(some, [int(len(some) * STILL_WHOLE)])
                some = np.concatenate([whole, cut(rest, SHORT_WINDOW - specials, random)])
                self.counters["short"] += int(np.diff(some).sum())
            segments, labels = some[:, None], np.full(len(some), PADDING)
            if method.next_sentence:
                segments, labels = pairs(some, spans, sentences, text.document_starts, random)
            for group in self.groups(np.diff(segments).sum(axis=(1, 2)) + specials, random):
                yield self._batch(text, segments[group], labels[group], random)

    def loss(self, batch: PackedBatch, carried: None) -> tuple[Tensor, None]:
        means = [
            functional.cross_entropy(logits, targets, ignore_index=PADDING, reduction="sum")
            / (targets != PADDING).sum().clamp(min=1)
            for logits, targets in self._guesses(batch).values()
        ]
        return torch.stack(means).sum() * batch.tokens, None

    def scores(self, batches: Iterable[PackedBatch]) -> dict[str, float]:
        """The masked-word accuracy is of the pieces that were shown as `[MASK]`."""
        found: dict[str, list[Tensor]] = {}
        for batch in batches:
            for name, (logits, targets) in self._guesses(batch).items():
                real = targets != PADDING
                counted = real & (batch["ids"][batch["chosen"]] == self._mask) if name == "masked_word" else real
                losses = functional.cross_entropy(logits[real].float(), targets[real], reduction="none")
                found.setdefault(f"{name}_loss", []).append(losses)
                found.setdefault(f"{name}_accuracy", []).append((logits.argmax(1) == targets)[counted].float())
        return {name: float(torch.cat(parts).mean()) for name, parts in found.items() if sum(map(len, parts))}

    def _guesses(self, batch: PackedBatch) -> dict[str, tuple[Tensor, Tensor]]:
        """The logits and the targets of each head. Past the last attention, only their tokens are computed."""
        network, chosen = self.parts.network, batch["chosen"]
        assert isinstance(network, Bert)
        rows = torch.cat([chosen, batch["firsts"]])
        (top,) = network(batch["ids"], self.attention(batch), [network.shape.layers], batch["segments"], rows)
        guesses = {"masked_word": (network.piece_logits(top[: len(chosen)]), batch["targets"])}
        if self.method.next_sentence:
            guesses["next_sentence"] = network.sentence_logits(top[len(chosen) :]), batch["labels"]
        return guesses

    def _batch(self, text: PieceText, segments: Int64s, labels: Int64s, random: np.random.Generator) -> PackedBatch:
        """`segments` has the one or two spans of each example, which is `[CLS]` and then each span with `[SEP]`."""
        sizes = np.diff(segments)[..., 0]
        places = ranges(segments[..., 0].ravel(), sizes.ravel())
        framed = sizes + 1 + (np.arange(sizes.shape[1]) == 0)
        lengths, ends = framed.sum(axis=1), framed.cumsum()
        firsts, inner = lengths.cumsum() - lengths, ranges(ends - 1 - sizes.ravel(), sizes.ravel())
        ids, begins_word = np.full(ends[-1], self.parts.frame[1]), np.ones(ends[-1], bool)
        ids[firsts], ids[inner], begins_word[inner] = self.parts.frame[0], text.ids[places], text.begins_word[places]
        shown, chosen = self._masked(ids, begins_word, random)
        tensors = {
            "ids": filled(shown),
            "segments": filled(np.repeat(np.arange(sizes.size) % sizes.shape[1], framed.ravel())),
            "chosen": filled(chosen, 0, ROW_MULTIPLE),
            "targets": filled(ids[chosen], PADDING, ROW_MULTIPLE),
            "firsts": filled(firsts, 0, ROW_MULTIPLE),
            "labels": filled(labels, PADDING, ROW_MULTIPLE),
        }
        return PackedBatch(with_fillers(lengths), len(places), tensors)

    def _masked(self, ids: Int64s, begins_word: Flags, random: np.random.Generator) -> tuple[Int64s, Int64s]:
        """The ids as they are shown, and the places that are predicted. A word's pieces share their fate."""
        choice, fate = random.random((2, len(ids) + 1))[:, begins_word.cumsum()]
        chosen = (choice < self.method.mask_rate) & ~self.parts.tokenizer.is_special[ids]
        shown = np.where(chosen & (fate < MASKED + REPLACED), random.choice(self._ordinary, len(ids)), ids)
        return np.where(chosen & (fate < MASKED), self._mask, shown), np.flatnonzero(chosen)

    @cached_property
    def _mask(self) -> int:
        return self.parts.mask or 0

    @cached_property
    def _ordinary(self) -> Int64s:
        return np.flatnonzero(~self.parts.tokenizer.is_special)


def pairs(
    spans: Spans, pool: Spans, sentences: Int64s, documents: Int64s, random: np.random.Generator
) -> tuple[Int64s, Int64s]:
    """Two spans for each, and whether the second follows the first.

    A foreign span is cut from one of `pool` by the same rule, and to the same length, so only its content tells.
    """
    spans = spans[np.diff(spans)[:, 0] > 1]
    (starts, ends), joints = spans.T, _joints(spans, sentences, random)
    others = pool[_of_other_documents(starts, pool[:, 0], documents, random)]
    begins = _joints(others, sentences, random)
    stops = np.minimum(begins + ends - joints, documents[documents.searchsorted(begins, "right")])
    labels = random.integers(2, size=len(spans))
    seconds = np.where(labels == FOREIGN, [begins, stops], [joints, ends])
    return np.stack([starts, joints, *seconds], axis=1).reshape(-1, 2, 2), labels


def _joints(spans: Spans, sentences: Int64s, random: np.random.Generator) -> Int64s:
    """A random place inside each span, moved to where a sentence begins if one does."""
    starts, ends = spans.T
    places = random.integers(np.minimum(starts + 1, ends - 1), ends)
    later = sentences[at := sentences.searchsorted(places)]
    earlier = sentences[np.maximum(at - 1, 0)]
    return np.where(later < ends, later, np.where((starts < earlier) & (earlier < places), earlier, places))


def _of_other_documents(places: Int64s, pool: Int64s, documents: Int64s, random: np.random.Generator) -> Int64s:
    """For each place, the number of one in `pool` that lies in another document."""
    picks, own = np.zeros(len(places), np.int64), documents.searchsorted(places, "right")
    undecided = np.arange(len(places))
    while len(undecided):
        picks[undecided] = random.integers(len(pool), size=len(undecided))
        undecided = undecided[documents.searchsorted(pool[picks[undecided]], "right") == own[undecided]]
    return picks
