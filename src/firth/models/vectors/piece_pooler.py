"""A text's vector as the mean of its word pieces, as model2vec and static sentence-transformers models make it."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from firth.data.pieces.piece_tokenizer import valid_text
from firth.data.text.vocabulary import Text, as_string
from firth.models.prompts import prompt_text
from firth.models.vectors.lookup import NO_ROW
from firth.models.vectors.piece_means import PieceMeans
from firth.models.vectors.piece_vectors import PieceVectors
from firth.models.vectors.pooling import PooledTexts, Pooler, SortedRows
from firth.models.vectors.storage import Dense, inverse_norms

CHARACTERS_AT_ONCE = 1 << 19
LEAST_CHARACTERS = 64  # that a text counts for in a block


class PiecePooler:
    def __init__(self, pieces: PieceVectors, means: PieceMeans) -> None:
        self._storage = pieces.storage
        self._means = means
        self._tokenizer = Tokenizer.from_str(pieces.definition)

    def blocks(self, texts: Iterable[Text], prompt: str | None) -> Iterator[PooledTexts]:
        return map(self._pooled, self._split_blocks(texts, prompt))

    def split(self, texts: Iterable[Text], prompt: str | None) -> Iterator[list[int]]:
        """The ids of each text's pieces."""
        return chain.from_iterable(self._split_blocks(texts, prompt))

    def _split_blocks(self, texts: Iterable[Text], prompt: str | None) -> Iterator[list[list[int]]]:
        prefix = prompt_text(self._means.prompts, prompt, self._means.default_prompt)
        return map(self._ids_of, _in_blocks(texts, prefix))

    def _ids_of(self, texts: list[str]) -> list[list[int]]:
        return [text.ids for text in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    def _pooled(self, ids: list[list[int]]) -> PooledTexts:
        starts = np.cumsum([0, *map(len, ids)])
        rows = np.fromiter(chain.from_iterable(ids), np.int32, starts[-1])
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
