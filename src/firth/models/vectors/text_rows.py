"""From texts to rows of static vectors: one for each word, or one for each text.

A few texts are split one by one, in Python. Many go through the corpus reader's kernels, which find the same words.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from firth.base.arrays import Flags
from firth.base.batching import batched
from firth.data.corpus.kernel_choice import KERNEL_CHOICE
from firth.data.text.matching import WordMatcher
from firth.data.text.vocabulary import Text, as_words
from firth.models.encoder import Encoding, split_text
from firth.models.vectors.lookup import Lookup
from firth.models.vectors.pooling import PooledTexts, Pooler, SortedRows, count_rows
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, Identity
from firth.runtime.machine import thread_count
from firth.runtime.threads import pools_take_work, results_in_order

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from firth.models.vectors.bulk_lookup import BulkLookup, FoundTexts

TEXTS_AT_ONCE = 8192
CHARACTERS_AT_ONCE = 1 << 19
NUMBERS_AT_ONCE = 1 << 24
SHORT_TEXT = 4096  # characters, or words
BATCHES_AHEAD = 32  # that are read to see whether there are many texts

Result = TypeVar("Result")


class TextRows:
    def __init__(self, model: StaticModel, matcher: WordMatcher) -> None:
        self._model = model
        self._storage = model.storage
        self._lookup = Lookup(model)
        self._matcher = matcher
        # By whether it finds offsets. A caller takes one out, so threads and forks need no lock.
        self._idle: dict[bool, BulkLookup] = {}

    def encode(self, texts: Iterable[Text], has_layer_axis: bool) -> list[Encoding]:
        if _is_one_short_text(texts):
            return self._encode_plain(list(texts), has_layer_axis)
        plain = partial(self._encode_plain, has_layer_axis=has_layer_axis)
        bulk = partial(self._encoding_job, has_layer_axis=has_layer_axis)
        encodings = []
        words = 0
        for block in self._results(_batches(texts, TEXTS_AT_ONCE), plain, bulk, finds_offsets=True):
            encodings += block
            words += sum(len(text.words) for text in block)
            self._storage.require_room(words)
        return encodings

    def embed(self, texts: Iterable[Text], pooler: Pooler) -> PooledTexts:
        storage = self._storage
        if isinstance(texts, Sized):
            storage.require_room(len(texts))
        if _is_one_short_text(texts):
            return self._embed_plain(list(texts), pooler)
        return self.joined(
            self.iter_embed(texts, pooler), expected=len(texts) if isinstance(texts, list | tuple) else 0
        )

    def joined(self, blocks: Iterable[PooledTexts], expected: int = 0) -> PooledTexts:
        storage = self._storage
        matrix = np.empty((expected, storage.dim), np.float32)
        done = 0
        unknown = 0
        for block in blocks:
            end = done + len(block.rows)
            if end > len(matrix):
                storage.require_room(end)
                matrix.resize((end, storage.dim), refcheck=False)  # joining arrays would need the memory twice
            matrix[done:end] = block.rows
            done = end
            unknown += block.unknown
        return PooledTexts(matrix[:done], unknown)

    def iter_embed(self, texts: Iterable[Text], pooler: Pooler) -> Iterator[PooledTexts]:
        storage = self._storage
        batches = _batches(texts, min(max(NUMBERS_AT_ONCE // storage.dim, 1), TEXTS_AT_ONCE))
        plain = partial(self._embed_plain, pooler=pooler)
        bulk = partial(self._pooling_job, pooler=pooler)
        done = 0
        for block in self._results(batches, plain, bulk, finds_offsets=False):
            done += len(block.rows)
            if isinstance(storage, Identity):  # so many zeros do not belong in a file either
                storage.require_room(done)
            yield block

    def count(self, texts: Iterable[Text]) -> "csr_array":
        """How often each text holds each word of the vocabulary."""
        rows_by_text = []
        for text in texts:
            rows = map(self._lookup.row, self._matcher.tokens(text))
            rows_by_text.append([row for row in rows if row is not None])
        return count_rows(rows_by_text, len(self._storage))

    def _results(
        self,
        batches: Iterator[list[Text]],
        plain: Callable[[list[Text]], Result],
        bulk: Callable[["FoundTexts"], Callable[[], Result]],
        finds_offsets: bool,
    ) -> Iterator[Result]:
        """A result for each batch. `bulk` does what needs the GIL, and leaves the rest as a job for another thread."""
        ahead = list(islice(batches, BATCHES_AHEAD))
        while ahead and not self._is_worth_kernels(ahead):
            yield from map(plain, ahead)
            ahead = list(islice(batches, BATCHES_AHEAD))
        if ahead:
            threads = thread_count(None)
            found = self._found(chain(ahead, batches), finds_offsets, threads)
            yield from results_in_order(map(bulk, found), threads)

    def _is_worth_kernels(self, batches: list[list[Text]]) -> bool:
        strings = ("".join([text for text in batch if isinstance(text, str)]) for batch in batches)
        return self._matcher.splits_by_chunks and pools_take_work() and KERNEL_CHOICE.is_worth_it(strings)

    def _found(self, batches: Iterator[list[Text]], finds_offsets: bool, threads: int) -> Iterator["FoundTexts"]:
        from firth.models.vectors.bulk_lookup import BulkLookup  # loads Numba

        for first in batches:
            lookup = self._idle.pop(finds_offsets, None) or BulkLookup(self._model, self._matcher, finds_offsets)
            yield from lookup.find(chain([first], batches), threads)
            if not lookup.is_full:
                self._idle[finds_offsets] = lookup

    def _encode_plain(self, texts: list[Text], has_layer_axis: bool) -> list[Encoding]:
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

    def _encoding_job(self, found: "FoundTexts", has_layer_axis: bool) -> Callable[[], list[Encoding]]:
        matched = found.matched
        irregular = iter(self._encode_plain(_chosen(matched.texts, matched.is_irregular), has_layer_axis))

        def encodings() -> list[Encoding]:
            matrix, known = self._lookup.gather(found.rows, found.unseen)
            bounds = pairwise(matched.starts.tolist())
            results = []
            for text, offsets, is_irregular, (first, past) in zip(
                matched.texts, matched.offsets, matched.is_irregular.tolist(), bounds, strict=True
            ):
                if is_irregular or not isinstance(text, str):
                    results.append(next(irregular))
                    continue
                words = [text[start:end] for start, end in offsets]
                rows = matrix[None, first:past] if has_layer_axis else matrix[first:past]
                results.append(Encoding(words, offsets, rows, known[first:past]))
            return results

        return encodings

    def _embed_plain(self, texts: list[Text], pooler: Pooler) -> PooledTexts:
        token_lists = list(map(self._matcher.tokens, texts))
        rows_by_text, unseen = self._lookup.find_in_texts(token_lists)
        unknown = sum(1 for tokens, rows in zip(token_lists, rows_by_text, strict=True) if tokens and not rows)
        storage = self._storage
        is_one_mean = len(texts) == 1 and pooler.rule == "mean" and not len(unseen)
        if is_one_mean and isinstance(storage, Dense) and len(rows_by_text[0]) < SHORT_TEXT:
            return PooledTexts(pooler.mean_of_one(rows_by_text[0], storage), unknown)
        bags = count_rows(rows_by_text, len(storage) + len(unseen))
        return PooledTexts(pooler.pool(bags, storage, unseen), unknown)

    def _pooling_job(self, found: "FoundTexts", pooler: Pooler) -> Callable[[], PooledTexts]:
        from firth.models.vectors import pooling_kernel  # loads Numba

        table = pooling_kernel.prepared_table(self._storage, pooler, len(found.rows))
        matched = found.matched
        is_irregular = matched.is_irregular
        irregular = self._embed_plain(_chosen(matched.texts, is_irregular), pooler) if is_irregular.any() else None

        def pooled() -> PooledTexts:
            texts = SortedRows.of(found.rows, matched.starts)
            has_only_unknown = (np.diff(matched.starts) > 0) & (np.diff(texts.starts) == 0)
            unknown = int(np.count_nonzero(has_only_unknown & ~is_irregular))
            if table is None:
                rows = pooler.pool(texts.bags(len(self._storage) + len(found.unseen)), self._storage, found.unseen)
            else:
                rows = pooling_kernel.pool(texts, table, found.unseen, pooler)
            if irregular is not None:
                rows[is_irregular] = irregular.rows
                unknown += irregular.unknown
            return PooledTexts(rows, unknown)

        return pooled


def _is_one_short_text(texts: Iterable[Text]) -> bool:
    return type(texts) is list and len(texts) == 1 and type(texts[0]) is str and len(texts[0]) < SHORT_TEXT


def _batches(texts: Iterable[Text], most_texts: int) -> Iterator[list[Text]]:
    """Of about equal size. Tokens are copied as they come, since their source may use one list again."""
    are_settled = type(texts) is list and set(map(type, texts)) <= {str, list}
    settled: Iterable[Any] = texts if are_settled else map(_settled, texts)
    for batch in batched(settled, most_texts):
        ends = np.fromiter(map(len, batch), np.int64, len(batch)).cumsum()
        size = max(int(ends[-1]), 1)
        shares = np.linspace(0, size, math.ceil(size / CHARACTERS_AT_ONCE), endpoint=False)
        cuts = sorted({0, *ends.searchsorted(shares).tolist(), len(batch)})
        yield from (batch[start:end] for start, end in pairwise(cuts))


def _settled(text: Text) -> Text:
    return text if isinstance(text, str) else as_words(text)


def _chosen(texts: list[Text], is_chosen: Flags) -> list[Text]:
    return [texts[at] for at in np.flatnonzero(is_chosen).tolist()]
