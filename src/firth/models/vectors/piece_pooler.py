"""A text's vector as the mean of its word pieces, as model2vec and static sentence-transformers models make it."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from firth.data.pieces.chunk_pieces import BulkTokenizer, PieceIds
from firth.data.pieces.piece_tokenizer import valid_text
from firth.data.text.vocabulary import Text, as_string
from firth.models.prompts import prompt_text
from firth.models.vectors.lookup import NO_ROW
from firth.models.vectors.piece_means import PieceMeans
from firth.models.vectors.piece_vectors import PieceVectors
from firth.models.vectors.pooling import PooledTexts, Pooler, SortedRows
from firth.models.vectors.storage import Dense, inverse_norms
from firth.runtime.machine import thread_count
from firth.runtime.threads import results_in_order

CHARACTERS_AT_ONCE = 1 << 19
LEAST_CHARACTERS = 64  # that a text counts for in a block


class PiecePooler:
    def __init__(self, pieces: PieceVectors, means: PieceMeans) -> None:
        self._storage = pieces.storage
        self._means = means
        self._tokenizer = BulkTokenizer(pieces.definition)

    def blocks(self, texts: Iterable[Text], prompt: str | None) -> Iterator[PooledTexts]:
        return self._pooled_on_threads(self._split_blocks(texts, prompt))

    def split(self, texts: Iterable[Text], prompt: str | None) -> Iterator[list[int]]:
        """The ids of each text's pieces."""
        blocks = self._split_blocks(texts, prompt)
        return (ids[start:end].tolist() for ids, starts in blocks for start, end in pairwise(starts))

    def _split_blocks(self, texts: Iterable[Text], prompt: str | None) -> Iterator[PieceIds]:
        prefix = prompt_text(self._means.prompts, prompt, self._means.default_prompt)
        return self._tokenizer.split(_in_blocks(texts, prefix))

    def _pooled_on_threads(self, blocks: Iterator[PieceIds]) -> Iterator[PooledTexts]:
        """The threads are counted only when the work begins, by when the caller has set its limit."""
        yield from results_in_order((partial(self._pooled, pieces) for pieces in blocks), thread_count(None))

    def _pooled(self, pieces: PieceIds) -> PooledTexts:
        rows, starts = pieces
        if self._means.left_out is not None:
            rows[rows == self._means.left_out] = NO_ROW
        counted = SortedRows.of(rows, starts)
        has_only_unknown = (np.diff(starts) > 0) & (np.diff(counted.starts) == 0)

        shares = counted.bags(len(self._storage))
        Pooler("mean").weigh(shares)
        means = self._storage.sums(shares)
        if self._means.unit:
            cut_columns = self._means.cut_columns
            whole = means if cut_columns is None else np.hstack([means, Dense(cut_columns).sums(shares)])
            means *= inverse_norms(whole)[:, None]
        return PooledTexts(means, unknown=int(has_only_unknown.sum()))


def _in_blocks(texts: Iterable[Text], prefix: str) -> Iterator[list[str]]:
    """An empty text gets no prefix, and so gets zeros."""
    block = []
    characters = 0
    for text in map(as_string, texts):
        block.append(valid_text(prefix + text) if text else "")
        characters += max(len(text), LEAST_CHARACTERS)
        if characters >= CHARACTERS_AT_ONCE:
            yield block
            block = []
            characters = 0
    if block:
        yield block
