"""A word's vector from its spelling (Kim et al. 2016): convolutions, a max-pool, highway layers and a projection."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.methods.neural import ELMo
from firth.neural.word_level.batches import WordBatch
from firth.neural.word_level.streams import MARK, UNKNOWN

# A symbol is a byte of UTF-8, or one of these. The numbers are those of the published ELMo.
BEGIN_LINE, END_LINE, BEGIN_WORD, END_WORD, FILLER, SYMBOLS = range(256, 262)
ENCLOSING_SYMBOLS = 2  # BEGIN_WORD and END_WORD
MOST_SYMBOLS = 50  # in a word, with the enclosing ones

LINE_START_ID = MARK
LINE_END_ID = UNKNOWN  # no word is unknown here, so that id is free

GATE_BIAS = -2  # so that a new highway layer mostly passes its input on
WORDS_AT_ONCE = 2048
# oneDNN compiles a kernel for each shape that it meets, so shapes are rounded up.
WORD_MULTIPLE = 64
LENGTH_MULTIPLE = 4


class Highway(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.transform = nn.Linear(width, width)
        self.gate = nn.Linear(width, width)
        nn.init.constant_(self.gate.bias, GATE_BIAS)

    def forward(self, values: Tensor) -> Tensor:
        gate = self.gate(values).sigmoid()
        return values + gate * (self.transform(values).relu() - values)


class CharacterCNN(nn.Module):
    def __init__(self, method: ELMo) -> None:
        super().__init__()
        assert method.dim
        filters = sum(method.filters)
        self.widest_filter = len(method.filters)
        self.symbols = nn.Embedding(SYMBOLS, method.character_dim)
        self.convolutions = nn.ModuleList(
            nn.Linear(width * method.character_dim, count) for width, count in enumerate(method.filters, 1)
        )
        self.highways = nn.Sequential(*(Highway(filters) for _ in range(method.highways)))
        self.projection = nn.Linear(filters, method.dim)
        self.activation = getattr(torch, method.activation)

    def forward(self, batch: WordBatch) -> Tensor:
        """Each distinct word of the batch is computed once."""
        ids = batch.ids.clone()
        after_first = ids[1:]
        after_first[after_first <= MARK] = LINE_END_ID  # the padding too
        distinct, places = ids.unique(return_inverse=True)
        vectors = []
        for words in distinct.split(WORDS_AT_ONCE):
            symbols = self._spell(words.tolist(), batch.spellings)
            vectors.append(self._convolve(symbols.to(ids.device)))
        return functional.embedding(places, torch.cat(vectors))

    def _spell(self, ids: list[int], spellings: list[str]) -> Tensor:
        """A row of symbols for each word, and copies of the last up to a round number."""
        ids = ids + ids[-1:] * (-len(ids) % WORD_MULTIPLE)
        words = [_bytes_of(id, spellings) for id in ids]
        lengths = np.array([len(word) for word in words])
        symbols = np.full((len(ids), self._row_length(lengths.max())), FILLER)
        symbols[:, 0] = BEGIN_WORD
        letters = symbols[:, 1:]
        is_letter = np.arange(letters.shape[1]) < lengths[:, None]
        letters[is_letter] = np.frombuffer(b"".join(words), np.uint8)
        letters[np.arange(len(ids)), lengths] = END_WORD
        letters[np.equal(ids, LINE_START_ID), 0] = BEGIN_LINE
        letters[np.equal(ids, LINE_END_ID), 0] = END_LINE
        return torch.from_numpy(symbols)

    def _row_length(self, longest_word: int) -> int:
        """The filler takes part in the max-pool, but one window of it does the same as any number of them."""
        length = longest_word + ENCLOSING_SYMBOLS + self.widest_filter
        length += -length % LENGTH_MULTIPLE
        return min(length, MOST_SYMBOLS)

    def _convolve(self, symbols: Tensor) -> Tensor:
        vectors = self.symbols(symbols)
        dim = vectors.shape[-1]
        flat = vectors.flatten(1)
        peaks = []
        for width, convolution in enumerate(self.convolutions, 1):
            windows = flat.unfold(1, width * dim, dim)
            peaks.append(convolution(windows).max(1).values)
        features = self.activation(torch.cat(peaks, -1))
        return self.projection(self.highways(features))


def _bytes_of(id: int, spellings: list[str]) -> bytes:
    if id in (LINE_START_ID, LINE_END_ID):
        return b"?"  # holds the place of the one symbol
    return spellings[id].encode(errors="ignore")[: MOST_SYMBOLS - ENCLOSING_SYMBOLS]
