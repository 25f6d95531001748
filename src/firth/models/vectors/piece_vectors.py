"""The word pieces of a distilled model, which give a vector to a word that its corpus lacked."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.models.vectors.pooling import count_rows
from firth.models.vectors.storage import Dense

if TYPE_CHECKING:
    from firth.data.pieces.piece_tokenizer import PieceTokenizer


@dataclass(frozen=True)
class PieceVectors:
    definition: str  # of the tokenizer
    storage: Dense  # a row for each piece

    def vectors(self, words: list[str]) -> tuple[Float32s, Flags]:
        """The mean of each word's known pieces, and whether it has any. If not, the row is zeros."""
        tokenizer = self._tokenizer
        rows = [ids[tokenizer.knows(ids)].tolist() for ids in tokenizer.split_words(words)]
        sizes = np.array([len(pieces) for pieces in rows], np.float32)
        sums = self.storage.sums(count_rows(rows, len(self.storage)))
        sums /= np.maximum(sizes, 1)[:, None]
        return sums, sizes > 0

    @cached_property
    def _tokenizer(self) -> "PieceTokenizer":
        from firth.data.pieces.piece_tokenizer import PieceTokenizer

        return PieceTokenizer(self.definition)
