"""A word's vector from its spelling (Kim et al. 2016): convolutions, a max-pool, highway layers and a projection."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.methods.neural import ELMo
from firth.neural.word_level.batches import WordBatch
from firth.neural.word_level.streams import MARK, UNKNOWN

BEGIN_LINE, END_LINE, BEGIN_WORD, END_WORD, FILLER, SYMBOLS = range(256, 262)  # after the bytes
LONGEST = 50  # symbols, with the two that enclose a word
WORDS_AT_ONCE = 2048
WORD_MULTIPLE, LENGTH_MULTIPLE = 64, 4  # oneDNN compiles a kernel for each shape that it meets


class Highway(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.transform, self.gate = nn.Linear(width, width), nn.Linear(width, width)
        nn.init.constant_(self.gate.bias, -2)

    def forward(self, values: Tensor) -> Tensor:
        return values + self.gate(values).sigmoid() * (self.transform(values).relu() - values)


class CharacterCNN(nn.Module):
    def __init__(self, method: ELMo) -> None:
        super().__init__()
        assert method.dim
        self.symbols, self.widest = nn.Embedding(SYMBOLS, method.character_dim), len(method.filters)
        self.convolutions = nn.ModuleList(
            nn.Linear(width * method.character_dim, count) for width, count in enumerate(method.filters, 1)
        )
        self.highways = nn.Sequential(*(Highway(sum(method.filters)) for _ in range(method.highways)))
        self.projection = nn.Linear(sum(method.filters), method.dim)
        self.activation = getattr(torch, method.activation)

    def forward(self, batch: WordBatch) -> Tensor:
        """Each distinct word of the batch is computed once."""
        ids = batch.ids.clone()
        ids[1:][ids[1:] <= MARK] = UNKNOWN  # no word is unknown here, so that id is free to stand for a line's end
        distinct, places = ids.unique(return_inverse=True)
        parts = (self.spell(part.tolist(), batch.spellings).to(ids.device) for part in distinct.split(WORDS_AT_ONCE))
        return functional.embedding(places, torch.cat([self.convolve(part) for part in parts]))

    def spell(self, ids: list[int], spellings: list[str]) -> Tensor:
        """The filler takes part in the max-pool, but one window of it does the same as any number."""
        ids = ids + ids[-1:] * (-len(ids) % WORD_MULTIPLE)
        words = [b"?" if id <= UNKNOWN else spellings[id].encode(errors="ignore")[: LONGEST - 2] for id in ids]
        lengths = np.array([len(word) for word in words])
        width = lengths.max() + 2 + self.widest
        symbols = np.full((len(ids), min(width + -width % LENGTH_MULTIPLE, LONGEST)), FILLER)
        symbols[:, 1:][np.arange(symbols.shape[1] - 1) < lengths[:, None]] = np.frombuffer(b"".join(words), np.uint8)
        symbols[:, 0], symbols[np.arange(len(ids)), lengths + 1] = BEGIN_WORD, END_WORD
        symbols[np.equal(ids, MARK), 1], symbols[np.equal(ids, UNKNOWN), 1] = BEGIN_LINE, END_LINE
        return torch.from_numpy(symbols)

    def convolve(self, symbols: Tensor) -> Tensor:
        vectors = self.symbols(symbols)
        dim, flat = vectors.shape[-1], vectors.flatten(1)
        peaks = [layer(flat.unfold(1, width * dim, dim)).max(1)[0] for width, layer in enumerate(self.convolutions, 1)]
        return self.projection(self.highways(self.activation(torch.cat(peaks, -1))))
