"""Texts in blocks of about one size, and the rows that a model's `embed` gives them."""

from itertools import pairwise

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import ignored_warnings
from firth.models.encoder import Encoder
from firth.models.lookup_tables import one_hot_table
from firth.models.vectors.storage import unit
from firth.runtime.progress import ShareDone

BLOCK_CHARACTERS = 1 << 19


def blocks_of(texts: list[str]) -> list[slice]:
    """The n-grams of a block take a hundred times its size while they are counted."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    firsts = np.flatnonzero(np.diff(ends // BLOCK_CHARACTERS, prepend=-1))
    return [slice(first, past) for first, past in pairwise([*firsts.tolist(), len(texts)])]


def embedding_width(models: list[Encoder]) -> int:
    return sum(model.dim for model in _embedding_models(models))


def embedded(models: list[Encoder], texts: list[str], report: ShareDone = lambda share: None) -> Float32s:
    """The models' rows side by side, each of length 1, or 0 if the model knows no word of the text."""
    rows = np.empty((len(texts), embedding_width(models)), np.float32)
    column = 0
    filled = 0
    for model in _embedding_models(models):
        done = 0
        with ignored_warnings("have no known word"):  # such a text still has its n-grams
            for block in model.iter_embed(texts, None, None):
                rows[done : done + len(block), column : column + model.dim] = unit(block)
                done += len(block)
                filled += block.size
                report(filled / max(rows.size, 1))
        column += model.dim
    return rows


def _embedding_models(models: list[Encoder]) -> list[Encoder]:
    """One-hot vectors say nothing that the words do not."""
    return [model for model in models if one_hot_table(model) is None]
