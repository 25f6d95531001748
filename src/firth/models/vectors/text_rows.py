"""From texts to rows of static vectors: one for each word, or one for each text."""

from collections.abc import Iterable, Sized
from typing import TYPE_CHECKING

import numpy as np

from firth.base.arrays import Float32s
from firth.base.batching import batched
from firth.data.text.matching import WordMatcher
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoding, split_text
from firth.models.vectors.lookup import Lookup
from firth.models.vectors.pooling import Pooler, count_rows
from firth.models.vectors.static_model import StaticModel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TEXTS_AT_ONCE = 4096
NUMBERS_AT_ONCE = 1 << 24


class TextRows:
    def __init__(self, model: StaticModel, matcher: WordMatcher) -> None:
        self._storage = model.storage
        self._lookup = Lookup(model)
        self._matcher = matcher

    def encode(self, texts: Iterable[Text], has_layer_axis: bool) -> list[Encoding]:
        """The words of all texts are looked up together, and each text gets a view of their rows."""
        split_texts = [split_text(text, self._matcher) for text in texts]
        matrix, known = self._lookup.vectors([token for text in split_texts for token in text.tokens])
        encodings = []
        start = 0
        for text in split_texts:
            end = start + len(text.tokens)
            rows = matrix[None, start:end] if has_layer_axis else matrix[start:end]
            encodings.append(Encoding(text.words, text.offsets, rows, known[start:end]))
            start = end
        return encodings

    def embed(self, texts: Iterable[Text], pooler: Pooler) -> tuple[Float32s, int]:
        """A row for each text, and the number of texts that have words but no known one."""
        storage = self._storage
        if isinstance(texts, Sized):
            storage.require_room(len(texts))
        batch_size = min(max(NUMBERS_AT_ONCE // storage.dim, 1), TEXTS_AT_ONCE)
        remaining = map(self._matcher.tokens, texts)
        pooled = bytearray()  # it grows in place, where joining arrays would need the memory twice
        done = 0
        unknown = 0
        for batch in batched(remaining, batch_size):
            done += len(batch)
            storage.require_room(done)
            rows_by_text, unseen = self._lookup.find_in_texts(batch)
            unknown += sum(1 for tokens, rows in zip(batch, rows_by_text, strict=True) if tokens and not rows)
            pooled += pooler.pool(rows_by_text, storage, unseen).data
        return np.frombuffer(pooled, np.float32).reshape(-1, storage.dim), unknown

    def count(self, texts: Iterable[Text]) -> "csr_array":
        """How often each text holds each word of the vocabulary."""
        rows_by_text = []
        for text in texts:
            rows = map(self._lookup.row, self._matcher.tokens(text))
            rows_by_text.append([row for row in rows if row is not None])
        return count_rows(rows_by_text, len(self._storage))
