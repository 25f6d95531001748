"""What a run trains: the rows that words share, or those of a published model's word pieces."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Float32s, Int32s, bounds_of
from firth.models.vectors.lookup import NO_ROW
from firth.models.vectors.static_model import StaticModel
from firth.static.contrastive.token_lists import TokenLists


@dataclass(frozen=True)
class RowMap:
    """A token's vector is a multiple of one of the table's rows."""

    rows: Int32s  # for each token's id; `NO_ROW` if it has no vector
    weights: Float32s  # for each id
    size: int  # of the table

    def bags(self, texts: TokenLists) -> csr_array:
        """The weight of each row in each text. It gives the sum of the tokens, which has the cosines of their mean."""
        rows = self.rows[texts.ids]
        has_row = rows != NO_ROW
        starts = bounds_of(has_row.astype(np.int64))[texts.starts]
        return csr_array((self.weights[texts.ids[has_row]], rows[has_row], starts), shape=(texts.size, self.size))


class TrainableRows(Protocol):
    @property
    def row_map(self) -> RowMap: ...

    @property
    def dim(self) -> int: ...

    def first_rows(self) -> Float32s:
        """From `aligned_zeros`. They have a length of 1, so that one learning rate suits any start."""

    def model(self, rows: Float32s) -> StaticModel:
        """The vectors that those rows stand for."""
