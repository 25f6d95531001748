"""The rows of a model2vec or static sentence-transformers model, which goes on reading texts as word pieces."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from firth.base.arrays import Float32s
from firth.kernels.rows import aligned_zeros
from firth.models.vectors.lookup import NO_ROW
from firth.models.vectors.piece_pooler import PiecePooler
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, unit
from firth.static.contrastive.rows import RowMap


class ContinuedPieceRows:
    """Such a model has its pieces' weights in the lengths of their rows, so training begins exactly at the start."""

    def __init__(self, start: StaticModel) -> None:
        assert start.pieces and start.piece_means
        self._start = start
        self._pieces = start.pieces
        self._pooler = PiecePooler(start.pieces, start.piece_means)
        self.dim = start.pieces.storage.dim
        rows = np.arange(len(start.pieces.storage), dtype=np.int32)
        if start.piece_means.left_out is not None:
            rows[start.piece_means.left_out] = NO_ROW
        lengths = np.linalg.norm(start.pieces.storage.matrix(), axis=1)
        self.row_map = RowMap(rows, lengths, len(rows))

    def split(self, texts: Iterable[str], prompt: str | None) -> Iterator[list[int]]:
        return self._pooler.split(texts, prompt)

    def first_rows(self) -> Float32s:
        rows = aligned_zeros(self.row_map.size, self.dim)
        rows[:, : self.dim] = unit(self._pieces.storage.matrix())
        return rows

    def model(self, rows: Float32s) -> StaticModel:
        pieces = replace(self._pieces, storage=Dense(rows[:, : self.dim] * self.row_map.weights[:, None]))
        words, _ = pieces.vectors(self._start.vocabulary.words)
        return replace(self._start, storage=Dense(words), pieces=pieces)
