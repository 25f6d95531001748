"""fastText's input rows, in groups that are each trained as one row.

Every word has a row of its own, and every bucket of n-grams has one. Rows that belong to just the same words get just
the same updates: `overnm` and `vernme`, or a rare word's own row and the n-grams that no other word has. So one row of
the trained table stands for each such group.
"""

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Flags, Float32s, Float64s, Int64s
from firth.data.text.ngrams import Hashes, NGrams
from firth.models.vectors.subwords import Subwords
from firth.static.sgd.inputs import Composition
from firth.static.sgd.stays import expected_stays

WORDS_IN_SLOTS = 64  # at least: a text repeats its words more than their frequencies say
MOST_OVERLAP = 0.5  # words; English and Chinese text stay under half of this


class NGramGroups:
    """The words' own rows are numbered first, and then the buckets. The groups that most tokens use come first."""

    def __init__(self, ngrams: NGrams, words: list[str], counts: Int64s) -> None:
        starts, hashes = ngrams.hash(ngrams.spell(words))
        self.seen: Hashes = np.unique_counts(hashes).values  # it sorts, which is quicker than `unique`'s hashing
        self.buckets, bucket_of_ngram = np.unique(ngrams.buckets_of(hashes), return_inverse=True)

        # `word` and `row` have an entry for each use of a row by a word: first its own, and then its n-grams'.
        own_rows = np.arange(len(words))
        ngram_counts = np.diff(starts)
        word = np.insert(np.repeat(own_rows, ngram_counts), starts[:-1], own_rows)
        row = np.insert(bucket_of_ngram + len(words), starts[:-1], own_rows)
        self._rows_per_word = ngram_counts + 1
        self._uses = csr_array((np.ones(len(row), np.float32), (word, row)))

        tokens = np.sqrt(counts)  # about what subsampling leaves
        self.group_of_row, leaders = _group_rows(word, row, tokens, rows=len(words) + len(self.buckets))
        self.group_of_bucket = self.group_of_row[len(words) :]
        self.size = len(leaders)
        self._members = np.bincount(self.group_of_row)

        # From here on an entry is the use of a group by a word. The group's leader stands for all of its rows.
        leads = leaders[self.group_of_row[row]] == row
        word = word[leads]
        group = self.group_of_row[row[leads]]
        shares = (self._members[group] / self._rows_per_word[word]).astype(np.float32)
        word_starts = word.searchsorted(np.arange(len(words) + 1))
        self._shares = csr_array((shares, group, word_starts), shape=(len(words), self.size))
        self._gains = _gains(word, group, shares, frequencies=tokens / tokens.sum())

    def word_vectors(self, table: Float32s) -> Float32s:
        return self._shares @ table[: self.size]

    def composition(self, frozen: Flags) -> Composition:
        """A frozen word has a row of its own, behind the groups: its n-grams move with the other words."""
        starts = self._shares.indptr
        rows = self._shares.indices.astype(np.int32)
        shares = self._shares.data.copy()
        kept = np.repeat(~frozen, np.diff(starts))

        first_parts = starts[:-1][frozen]
        rows[first_parts] = self.size + np.flatnonzero(frozen)
        shares[first_parts] = 1
        kept[first_parts] = True

        kept_before = np.append(0, np.cumsum(kept))
        return Composition(
            starts=kept_before[starts], rows=rows[kept], shares=shares[kept], gains=self._gains[kept], frozen=frozen
        )

    def fill_from(
        self, table: Float32s, *, vectors: Float32s, has_vector: Flags, subwords: Subwords | None, scale: float
    ) -> Float32s:
        """Fill the table so that each word that has an earlier vector begins with it.

        `subwords` has earlier rows for some of the buckets, which begin as those times `scale`. Without it, each begins
        as the mean of the words that have it. A group begins as the mean of its rows. Returns how far each bucket is
        from its group.
        """
        words = len(vectors)
        rows = table[self.group_of_row]
        own_rows = rows[:words]
        bucket_rows = rows[words:]
        bucket_uses = self._uses[:, words:]
        if subwords:
            bucket_rows[self.buckets.searchsorted(subwords.buckets)] = subwords.storage.matrix() * scale
        else:
            users = (bucket_uses.T @ has_vector.astype(np.float32))[:, None]
            np.divide(bucket_uses.T @ vectors, users, out=bucket_rows, where=users > 0)

        lacking = vectors * self._rows_per_word[:, None] - bucket_uses @ bucket_rows
        own_rows[has_vector] = lacking[has_vector]

        weights = (1 / self._members[self.group_of_row]).astype(np.float32)
        mean_by_group = csr_array((weights, (self.group_of_row, np.arange(len(rows)))))
        table[: self.size] = mean_by_group @ rows
        table[self.size :] = self.word_vectors(table)  # for the words that are frozen
        return bucket_rows - table[self.group_of_bucket]


def _group_rows(word: Int64s, row: Int64s, tokens: Float64s, *, rows: int) -> tuple[Int64s, Int64s]:
    """The group of each row, and the first row of each group.

    Each word gets a random number. Two rows have the same sum of those if the same words use them.
    """
    marks = np.random.default_rng(0).integers(2**64, size=len(tokens), dtype=np.uint64)
    signatures = np.zeros(rows, np.uint64)
    np.add.at(signatures, row, marks[word])
    _, leaders, group_of_row = np.unique(signatures, return_index=True, return_inverse=True)

    group_tokens = np.bincount(row, tokens[word])[leaders]
    most_used_first = np.argsort(-group_tokens, kind="stable")
    ranks = np.argsort(most_used_first)
    return ranks[group_of_row], leaders[most_used_first]


def _gains(word: Int64s, group: Int64s, shares: Float32s, frequencies: Float64s) -> Float32s:
    """1 for each group of each word, unless most words share most of their n-grams, as `item_00017` does.

    The words in the slots do not see each other's changes. If they overlap by much, they all correct the
    same error and overshoot. Then the most widely shared groups take only a part of each change.
    """
    others = np.bincount(group, frequencies[word])[group] - frequencies[word]
    in_slots = min(max(expected_stays(frequencies), WORDS_IN_SLOTS), len(frequencies))
    overlaps = in_slots * frequencies[word] * shares * others
    gains = np.ones(len(group))
    bound = 1.0
    while overlaps @ gains > MOST_OVERLAP:
        bound /= 2
        gains = bound / np.maximum(others, bound)
    return gains.astype(np.float32)
