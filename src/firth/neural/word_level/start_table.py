"""Static vectors as the first rows of a network's table of words. Some of them may be frozen."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch

from firth.base.arrays import Flags, Float32s
from firth.base.errors import InvalidValueError, option
from firth.data.text.vocabulary import Word
from firth.models.encoder import Encoder
from firth.models.lookup_tables import table_of
from firth.models.vectors.lookup import Lookup, frozen_rows
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import require_dense
from firth.neural.word_level.streams import FIRST_WORD
from firth.neural.word_level.word_network import TABLE_DEVIATION, WordEmbedding


@dataclass(frozen=True)
class StartTable:
    model: StaticModel
    is_frozen: Flags  # for each of its rows

    @staticmethod
    def of(start: Encoder, freeze: bool | Iterable[Word]) -> "StartTable":
        model = table_of(start).parts
        require_dense(model.storage, "to go on from")
        model.verify()
        return StartTable(model, frozen_rows(model, freeze))

    def apply(self, embedding: WordEmbedding, words: list[str], *, fills: bool) -> Callable[[], None]:
        """Copies its vectors into the table if it `fills` it. Returns what puts the frozen rows back after a step."""
        lookup = Lookup(self.model)
        vectors, is_known = lookup.vectors(words)
        if not is_known.any():
            raise InvalidValueError(f"The corpus has no word of the {option('start')}. Check its language and case.")
        frozen = np.flatnonzero([row is not None and self.is_frozen[row] for row in map(lookup.row, words)])
        if not len(frozen):  # no row has to stay as it is, so all get the scale of a new table
            vectors *= TABLE_DEVIATION / (_root_mean_square(vectors[is_known]) or 1)

        table = embedding.weight.detach()[FIRST_WORD:]
        start_rows = torch.from_numpy(vectors).to(table.device)
        if fills:
            known = torch.from_numpy(is_known)
            table[known] = start_rows[known]
        frozen_places = torch.from_numpy(frozen).to(table.device)
        frozen_vectors = start_rows[frozen_places]

        def restore_frozen_rows() -> None:
            table[frozen_places] = frozen_vectors

        return restore_frozen_rows


def _root_mean_square(values: Float32s) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))
