"""GPT's objective (Radford et al. 2018): -Σ log p(piece[t] | the pieces before it in its example).

An example is a window of the text, whose lines follow one another just as `perplexity` reads them.

In a small network the softmax is most of the work. So for most of a new one's run, its sum is estimated from the
batch's own pieces and a sample of the others, each divided by its chance of being drawn (Bengio and Senécal 2003).
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.base.arrays import Int64s
from firth.data.corpus.indexed import count_ids
from firth.data.pieces import piece_learning
from firth.formats.huggingface import families
from firth.neural.layers.padding import PADDING
from firth.neural.transformer.pretraining.objective import PretrainingObjective
from firth.neural.transformer.pretraining.packing import PackedBatch, cut, filled, ranges, span_lengths, with_fillers
from firth.neural.transformer.pretraining.piece_text import PieceText
from firth.runtime import devices

SAMPLED_SHARE = 0.95  # of the run
SAMPLE_SIZE = 1000  # pieces, besides the batch's own
LEAST_SAMPLED_VOCABULARY = 4000
FILLER_LOGIT = -1e4
ROWS_AT_ONCE = 256  # so that their logits stay in the cache
HAS_CHUNKED_LOSS = torch.__version__ >= "2.13"  # it compares as a version


class NextPiece(PretrainingObjective):
    family = families.GPT2
    learn_pieces = piece_learning.learn_byte_pairs

    def batches(self, text: PieceText, random: np.random.Generator, done: Callable[[], float]) -> Iterator[PackedBatch]:
        whole_text = np.array([[0, len(text.ids)]])
        windows = cut(whole_text, self.window, random)
        lengths = span_lengths(windows)
        pieces = self.parts.architecture.pieces
        may_sample = self.is_new and pieces >= LEAST_SAMPLED_VOCABULARY
        sampling_weights = np.sqrt(count_ids(text.ids, pieces) + 1)
        for group in self.groups(lengths, random):
            places = ranges(windows[group, 0], lengths[group])
            targets = text.ids[places].astype(np.int64)
            if may_sample and done() < SAMPLED_SHARE:
                tensors = sampled_softmax(targets, sampling_weights, random)
            else:
                tensors = {"targets": filled(targets, PADDING)}
            tensors["ids"] = filled(text.ids[places - 1])  # the first piece follows the last, which is a line end
            yield PackedBatch(with_fillers(lengths[group]), len(places), tensors)

    def loss(self, batch: PackedBatch, carried: None) -> tuple[Tensor, None]:
        network = self.parts.network
        (top,) = network(batch["ids"], self.attention(batch), [network.architecture.layers])
        table = network.output_table
        offsets = None
        if "pieces" in batch.tensors:  # the softmax is sampled
            table = table.index_select(0, batch["pieces"])
            offsets = batch["offsets"]
        return _summed_loss(top, table, offsets, batch["targets"]), None

    def scores(self, batches: Iterable[PackedBatch]) -> dict[str, float]:
        total = 0.0
        tokens = 0
        for batch in batches:
            loss, _ = self.loss(batch, None)
            total += float(loss)
            tokens += batch.tokens
        return {"next_piece_loss": total / tokens}


def _summed_loss(top: Tensor, table: Tensor, offsets: Tensor | None, targets: Tensor) -> Tensor:
    if HAS_CHUNKED_LOSS and not devices.is_gpu(top.device) and not torch.is_autocast_enabled("cpu"):
        options = nn.LinearCrossEntropyOptions(batch_chunk_size=ROWS_AT_ONCE, chunking_method=None)
        return functional.linear_cross_entropy(
            top, table, targets, linear_bias=offsets, ignore_index=PADDING, reduction="sum", options=options
        )
    logits = functional.linear(top, table, offsets)
    return functional.cross_entropy(logits, targets, ignore_index=PADDING, reduction="sum")


def sampled_softmax(targets: Int64s, weights: np.ndarray, random: np.random.Generator) -> dict[str, Tensor]:
    """The `pieces` that stand for all, the `offsets` that are added to their logits, and the `targets` among them."""
    chances = np.minimum(SAMPLE_SIZE * weights / weights.sum(), 1)
    chances[targets] = 1
    drawn = np.flatnonzero(random.random(len(chances)) < chances)
    pieces = filled(drawn)
    offsets = np.pad(-np.log(chances[drawn]), (0, len(pieces) - len(drawn)), constant_values=FILLER_LOGIT)
    return {
        "pieces": pieces,
        "offsets": torch.from_numpy(offsets).float(),
        "targets": filled(drawn.searchsorted(targets), PADDING),
    }
