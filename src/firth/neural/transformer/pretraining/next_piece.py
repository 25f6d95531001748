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
from firth.neural.transformer.pretraining.objective import Objective, PackedBatch, cut, filled, ranges, with_fillers
from firth.neural.transformer.pretraining.piece_text import PieceText
from firth.neural.word_level.batches import PADDING

SAMPLED_SHARE = 0.95  # of the run
DRAWN, LEAST_SAMPLED = 1000, 4000  # pieces
NEVER = -1e4  # the logit of a filler
ROWS_AT_ONCE = 256  # so that their logits stay in the cache


class NextPiece(Objective):
    def batches(self, text: PieceText, random: np.random.Generator, done: Callable[[], float]) -> Iterator[PackedBatch]:
        starts, ends = cut(np.array([[0, len(text.ids)]]), self.method.window, random).T
        weights = np.sqrt(count_ids(text.ids, self.parts.shape.pieces) + 1)
        for group in self.groups(ends - starts, random):
            places = ranges(starts[group], lengths := (ends - starts)[group])
            tensors = {"targets": filled(text.ids[places], PADDING)}
            if self.is_new and len(weights) >= LEAST_SAMPLED and done() < SAMPLED_SHARE:
                tensors = sampled(text.ids[places].astype(np.int64), weights, random)
            ids = filled(text.ids[places - 1])  # the first piece follows the last, which is a line end
            yield PackedBatch(with_fillers(lengths), len(places), tensors | {"ids": ids})

    def loss(self, batch: PackedBatch, carried: None) -> tuple[Tensor, None]:
        network, offsets = self.parts.network, batch.tensors.get("offsets")
        (top,) = network(batch["ids"], self.attention(batch), [network.shape.layers])
        table = network.output_table if offsets is None else network.output_table.index_select(0, batch["pieces"])
        in_blocks = top.is_cpu and not torch.is_autocast_enabled("cpu")
        options = nn.LinearCrossEntropyOptions(batch_chunk_size=ROWS_AT_ONCE, chunking_method=None)
        return functional.linear_cross_entropy(
            *(top, table, batch["targets"]),
            linear_bias=offsets,
            ignore_index=PADDING,
            reduction="sum",
            options=options if in_blocks else None,
        ), None

    def scores(self, batches: Iterable[PackedBatch]) -> dict[str, float]:
        loss, tokens = np.sum([(float(self.loss(batch, None)[0]), batch.tokens) for batch in batches], axis=0)
        return {"next_piece_loss": float(loss / tokens)}


def sampled(targets: Int64s, weights: np.ndarray, random: np.random.Generator) -> dict[str, Tensor]:
    """The pieces that stand for all, what is added to their logits, and the targets' places among them."""
    chances = np.minimum(DRAWN * weights / weights.sum(), 1)
    chances[targets] = 1
    pieces = np.flatnonzero(random.random(len(chances)) < chances)
    offsets = np.pad(-np.log(chances[pieces]), (0, len(padded := filled(pieces)) - len(pieces)), constant_values=NEVER)
    places = filled(pieces.searchsorted(targets), PADDING)
    return {"pieces": padded, "offsets": torch.from_numpy(offsets).float(), "targets": places}
