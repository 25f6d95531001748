"""The input side of a supervised fastText model: which rows a text is the mean of.

A text is cut at ASCII whitespace, as it stands, and `</s>` ends it. A token has its own row if it is known, and those
of its subwords; each run of tokens has a bucket's row.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Flags, Float32s, Int64s
from firth.data.records.marked_lines import LABEL_PREFIX
from firth.data.text.ngrams import FNV_OFFSET, FNV_PRIME, WITHOUT_NGRAMS, NGrams
from firth.models.vectors.storage import Dense, in_blocks

LINE_END = WITHOUT_NGRAMS
NO_ROW = -1
_RUN_MULTIPLIER = np.uint64(116049371)


@dataclass(frozen=True, kw_only=True)
class FastTextInputs:
    spellings: list[bytes]
    counts: Int64s
    label_spellings: list[bytes]  # which are passed over in a text
    subwords: NGrams  # with the number of buckets, and the encoding of the spellings
    longest_run: int  # of tokens
    line_end_has_ngrams: bool
    kept_buckets: Int64s | None  # those that have a row, in order, unless all have
    rows: Dense  # of the words, and then of the buckets

    def tokens(self, text: str) -> list[bytes]:
        (spelled,) = self.subwords.spell([text])
        tokens = [*spelled.replace(b"\0", b" ").split(), LINE_END]
        del tokens[tokens.index(LINE_END) + 1 :]
        prefix = LABEL_PREFIX.encode()
        if self._other_labels or prefix in spelled:
            return [token for token in tokens if not token.startswith(prefix) and token not in self._other_labels]
        return tokens

    def word_rows(self, tokens: list[bytes]) -> Int64s:
        return np.array([self._row_of.get(token, NO_ROW) for token in tokens], np.int64)

    def bucket_rows(self, hashes: np.ndarray) -> Int64s:
        buckets = (hashes % np.uint64(self.subwords.buckets)).astype(np.int64)
        if self.kept_buckets is None:
            return len(self.spellings) + buckets
        places = self.kept_buckets.searchsorted(buckets)
        is_kept = np.append(self.kept_buckets, NO_ROW)[places] == buckets
        return np.where(is_kept, len(self.spellings) + places, NO_ROW)

    def with_longest_rows(self, most: int) -> "FastTextInputs":
        """As fastText's own `cutoff` chooses them."""
        if most >= len(self.rows):
            return self
        blocks = in_blocks(len(self.rows), self.rows.dim)
        lengths = np.concatenate([np.linalg.norm(self.rows.rows(block), axis=1) for block in blocks])
        lengths[self._row_of.get(LINE_END, 0)] = np.inf
        kept = np.sort(np.argsort(-lengths, kind="stable")[:most])
        words = kept[kept < len(self.spellings)]
        buckets = kept[len(words) :] - len(self.spellings)
        return replace(
            self,
            spellings=[self.spellings[word] for word in words],
            counts=self.counts[words],
            kept_buckets=buckets if self.kept_buckets is None else self.kept_buckets[buckets],
            rows=self.rows.take(kept),
        )

    @cached_property
    def _row_of(self) -> dict[bytes, int]:
        return dict(zip(self.spellings, count()))

    @cached_property
    def _other_labels(self) -> frozenset[bytes]:
        """Those of a model that was trained with a prefix of its own."""
        return frozenset(label for label in self.label_spellings if not label.startswith(LABEL_PREFIX.encode()))


class FastTextBlock:
    """The rows of a block of texts. Those of a token are summed once."""

    def __init__(self, inputs: FastTextInputs, texts: list[str]) -> None:
        self._inputs = inputs
        lines = [inputs.tokens(text) for text in texts]
        self._tokens = list(chain.from_iterable(lines))
        id_of = dict(zip(dict.fromkeys(self._tokens), count()))
        self._lexicon = list(id_of)
        self._ids = np.fromiter(map(id_of.__getitem__, self._tokens), np.int64, len(self._tokens))
        self._starts = np.cumsum([0, *map(len, lines)])
        self._owners = np.repeat(np.arange(len(texts)), np.diff(self._starts))

        own_rows = self._token_rows()
        self._token_sums = inputs.rows.sums(own_rows)
        self._text_tokens = _counts(self._owners, self._ids, (len(texts), len(self._lexicon)))
        self._run_rows = dict(self._rows_of_runs())
        self._text_runs = _counts(
            np.tile(self._owners, len(self._run_rows)),
            np.concatenate([self._ids[:0], *self._run_rows.values()]),
            (len(texts), len(inputs.rows)),
        )
        self._token_sizes = own_rows.sum(axis=1)
        self._sizes = np.maximum(self._text_tokens @ self._token_sizes + self._text_runs.sum(axis=1), 1)

    def means(self) -> Float32s:
        sums = self._text_tokens @ self._token_sums + self._inputs.rows.sums(self._text_runs)
        return sums / self._sizes[:, None]

    def has_known_word(self) -> Flags:
        """Its subwords are enough."""
        is_word = np.array([token != LINE_END for token in self._lexicon])
        return self._text_tokens @ (self._token_sizes * is_word) > 0

    def weights_along(self, text: int, direction: Float32s) -> dict[str, float]:
        """What each token and each run of tokens adds to the product of the text's mean and a direction."""
        span = slice(self._starts[text], self._starts[text + 1])
        tokens = [token.decode(self._inputs.subwords.encoding, "replace") for token in self._tokens[span]]
        weights = {1: self._token_sums[self._ids[span]] @ direction}
        for size, rows in self._run_rows.items():
            weights[size] = (self._inputs.rows.rows(rows[span]) @ direction) * (rows[span] != NO_ROW)
        added: dict[str, float] = defaultdict(float)
        for size, own in weights.items():
            for start, weight in enumerate((own / self._sizes[text]).tolist()):
                added[" ".join(tokens[start : start + size])] += weight
        return added

    def _token_rows(self) -> csr_array:
        inputs = self._inputs
        owners = np.arange(len(self._lexicon))
        rows = inputs.word_rows(self._lexicon)
        if inputs.subwords.max_n > 0:
            starts, hashes = inputs.subwords.hash(self._lexicon, inputs.line_end_has_ngrams)
            owners = np.append(owners, np.repeat(owners, np.diff(starts)))
            rows = np.append(rows, inputs.bucket_rows(hashes))
        return _counts(owners, rows, (len(self._lexicon), len(inputs.rows)))

    def _rows_of_runs(self) -> Iterator[tuple[int, Int64s]]:
        """For each size, the row of the run that begins at each token."""
        longest = min(self._inputs.longest_run, int(np.diff(self._starts).max()))
        if longest < 2 or not self._inputs.subwords.buckets:
            return
        # fastText keeps a token's hash as a signed number, and then widens it.
        of_tokens = np.array([_fnv(token) for token in self._lexicon], np.uint32).view(np.int32)[self._ids]
        of_tokens = of_tokens.astype(np.uint64)
        hashes = of_tokens
        for size in range(2, longest + 1):
            hashes = hashes[:-1] * _RUN_MULTIPLIER + of_tokens[size - 1 :]
            starts = np.flatnonzero(self._owners[: len(hashes)] == self._owners[size - 1 :])
            rows = np.full(len(self._ids), NO_ROW)
            rows[starts] = self._inputs.bucket_rows(hashes[starts])
            yield size, rows


def _fnv(token: bytes) -> int:
    hashed = int(FNV_OFFSET)
    prime = int(FNV_PRIME)
    for byte in memoryview(token).cast("b"):  # fastText's bytes are signed
        hashed = ((hashed ^ byte) * prime) & 0xFFFFFFFF
    return hashed


def _counts(owners: Int64s, columns: Int64s, shape: tuple[int, int]) -> csr_array:
    is_kept = columns != NO_ROW
    return csr_array((np.ones(np.count_nonzero(is_kept), np.float32), (owners[is_kept], columns[is_kept])), shape)
