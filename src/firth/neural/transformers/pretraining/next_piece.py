"""GPT's objective (Radford et al. 2018): -Σ log p(piece[t] | the pieces before it in its example).

An example is a window of the text, whose lines follow one another just as `perplexity` reads them.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from torch import Tensor
from torch.nn import functional

from firth.neural.batches import PADDING
from firth.neural.transformers.gpt import Gpt
from firth.neural.transformers.pretraining.objective import Objective, PackedBatch, cut, filled, ranges, with_fillers
from firth.neural.transformers.pretraining.text import PieceText


class NextPiece(Objective):
    def batches(self, text: PieceText, random: np.random.Generator, done: Callable[[], float]) -> Iterator[PackedBatch]:
        starts, ends = cut(np.array([[0, len(text.ids)]]), self.method.window, random).T
        for group in self.groups(ends - starts, random):
            places = ranges(starts[group], lengths := (ends - starts)[group])
            ids = filled(text.ids[places - 1])  # the first piece follows the last, which is a line end
            yield PackedBatch(
                with_fillers(lengths), len(places), {"ids": ids, "targets": filled(text.ids[places], PADDING)}
            )

    def loss(self, batch: PackedBatch, carried: None) -> tuple[Tensor, None]:
        network = self.parts.network
        assert isinstance(network, Gpt)
        (top,) = network(batch["ids"], self.attention(batch), [network.shape.layers])
        logits = network.piece_logits(top)
        return functional.cross_entropy(logits, batch["targets"], ignore_index=PADDING, reduction="sum"), None

    def scores(self, batches: Iterable[PackedBatch]) -> dict[str, float]:
        loss, tokens = np.sum([(float(self.loss(batch, None)[0]), batch.tokens) for batch in batches], axis=0)
        return {"next_piece_loss": float(loss / tokens)}
