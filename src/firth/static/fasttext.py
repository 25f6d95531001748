"""fastText (Bojanowski et al. 2017, "Enriching Word Vectors with Subword Information").

It is word2vec with one change: a word's input vector is the mean of a row of its own and the rows of its
character n-grams, which are hashed into buckets.

Rows that belong to just the same words get just the same updates: `overnm` and `vernme`, or a rare word's own
row and the n-grams that no other word has. Each such group is trained as one row.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Flags, Float32s, Float64s, Int64s
from firth.data.corpus.indexed import IndexedText
from firth.data.text.chinese import HAN
from firth.data.text.ngrams import Hashes, NGrams
from firth.methods.static import FastText
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, in_blocks
from firth.models.vectors.subwords import Subwords, find_sorted
from firth.static.sgd.inputs import SLOTS, Pieces
from firth.static.training.start import Earlier
from firth.static.training.static_run import StaticRun
from firth.static.word2vec import Word2VecTrainer, with_defaults

ALPHABETIC, CHINESE = NGrams(3, 6, 2_000_000), NGrams(1, 2, 2_000_000)
HOT_PIECES = 2048  # rows
MOST_OVERLAP = 0.5  # words; English and Chinese text stay under half of this


def train(corpus: IndexedText, method: FastText, run: StaticRun) -> StaticModel:
    old = run.start.model.subwords if run.start else None
    ngrams = _ngrams(method, old.ngrams if old else _usual_ngrams(corpus))
    method = replace(with_defaults(corpus, method, run), min_n=ngrams.min_n, max_n=ngrams.max_n, buckets=ngrams.buckets)
    trainer, layout = Word2VecTrainer(corpus, method, run), Layout(ngrams, corpus.words, corpus.counts)
    inputs = trainer.random_rows(layout.groups + (len(corpus.words) if run.start else 0), HOT_PIECES)
    old = old if old and old.ngrams == ngrams else None
    offsets = layout.begin_from(trainer.earlier, old, trainer.scale, inputs.values) if trainer.earlier else None
    record, output = trainer.fit(inputs, layout.pieces)
    table = inputs.finish(1 / trainer.scale)
    matrix, rows = layout.word_vectors(table), table[layout.group_of_bucket]
    if offsets is not None:
        rows += offsets / trainer.scale
    subwords = Subwords(ngrams, layout.buckets, Dense(rows), layout.seen) if len(rows) else None
    return run.result(corpus, method, Dense(matrix), record, output=output, subwords=_union(old, subwords))


class Layout:
    """Which groups of rows make up each word. The groups that most tokens use come first."""

    def __init__(self, ngrams: NGrams, words: list[str], counts: Int64s) -> None:
        starts, hashes = ngrams.hash(ngrams.spell(words))
        self.seen: Hashes = np.unique(hashes)
        self.buckets, bucket_of = np.unique(ngrams.buckets_of(hashes), return_inverse=True)
        # An entry is one use of a row by a word. The words' own rows are numbered first, and then the buckets.
        own, self._sizes = np.arange(len(words)), np.diff(starts) + 1
        word = np.insert(np.repeat(own, self._sizes - 1), starts[:-1], own)
        row = np.insert(bucket_of + len(words), starts[:-1], own)
        self._uses = csr_array((np.ones(len(row), np.float32), (word, row)))

        signatures = np.zeros(len(words) + len(self.buckets), np.uint64)
        np.add.at(signatures, row, np.random.default_rng(0).integers(2**64, size=len(words), dtype=np.uint64)[word])
        _, leaders, group_of = np.unique(signatures, return_index=True, return_inverse=True)
        tokens = np.bincount(row, np.sqrt(counts)[word])[leaders]  # about what subsampling leaves
        self._group_of = np.argsort(np.argsort(-tokens, kind="stable"))[group_of]
        self._members = np.bincount(self._group_of)
        self.groups, self.group_of_bucket = len(leaders), self._group_of[len(words) :]

        leads = leaders[group_of[row]] == row
        word, group = word[leads], self._group_of[row[leads]]
        shares = (self._members[group] / self._sizes[word]).astype(np.float32)
        self._shares = csr_array(
            (shares, group, word.searchsorted(np.arange(len(words) + 1))), (len(words), self.groups)
        )
        self._gains = _gains(word, group, shares, np.sqrt(counts) / np.sqrt(counts).sum())

    def pieces(self, frozen: Flags) -> Pieces:
        """A frozen word has a row of its own, behind the groups: its n-grams move with the other words."""
        starts, rows, shares = self._shares.indptr, self._shares.indices.astype(np.int32), self._shares.data.copy()
        firsts, kept = starts[:-1][frozen], np.repeat(~frozen, np.diff(starts))
        rows[firsts], shares[firsts], kept[firsts] = self.groups + np.flatnonzero(frozen), 1, True
        return Pieces(np.append(0, np.cumsum(kept))[starts], rows[kept], shares[kept], self._gains[kept], frozen)

    def begin_from(self, earlier: Earlier, old: Subwords | None, scale: float, table: Float32s) -> Float32s:
        """Fill the table so that each earlier word has its vector. Returns how far each bucket is from its group.

        Without earlier n-grams, each begins as the mean of the words that have it.
        """
        words = len(self._sizes)
        rows, uses = table[self._group_of], self._uses[:, words:]
        if old:
            places, used = find_sorted(old.buckets, self.buckets)
            rows[words:][used] = old.storage.rows(places[used]) * scale
        else:
            users = uses.T @ earlier.has_vector.astype(np.float32)
            np.divide(uses.T @ earlier.vectors, users[:, None], out=rows[words:], where=users[:, None] > 0)
        own = earlier.vectors * self._sizes[:, None] - uses @ rows[words:]
        rows[:words][earlier.has_vector] = own[earlier.has_vector]
        means = (1 / self._members[self._group_of]).astype(np.float32), (self._group_of, np.arange(len(rows)))
        table[: self.groups] = csr_array(means) @ rows
        table[self.groups :] = self.word_vectors(table)
        return rows[words:] - table[self.group_of_bucket]

    def word_vectors(self, table: Float32s) -> Float32s:
        return self._shares @ table[: self.groups]


def _gains(word: Int64s, row: Int64s, shares: Float32s, frequencies: Float64s) -> Float32s:
    """1 for each row of each word, unless most words share most of their n-grams, as `item_00017` does.

    The words in the ring of slots do not see each other's changes. If they overlap by much,
    they all correct the same error and overshoot. Then the most widely shared rows take only a part of each change.
    """
    others = np.bincount(row, frequencies[word])[row] - frequencies[word]
    overlaps = min(SLOTS, len(frequencies)) * frequencies[word] * shares * others
    gains, bound = np.ones(len(row)), 1.0
    while overlaps @ gains > MOST_OVERLAP:
        bound /= 2
        gains = bound / np.maximum(others, bound)
    return gains.astype(np.float32)


def _ngrams(method: FastText, usual: NGrams) -> NGrams:
    min_n = method.min_n or min(usual.min_n, method.max_n or usual.min_n)
    max_n, buckets = method.max_n or max(usual.max_n, min_n), method.buckets or usual.buckets
    return NGrams(min_n, max_n, buckets, usual.encoding)


def _usual_ngrams(corpus: IndexedText) -> NGrams:
    """Most Chinese words have two characters, each with a meaning. N-grams of three would be shared by few."""
    is_han = np.array([not word.isascii() and bool(HAN.search(word)) for word in corpus.words])
    return CHINESE if 2 * corpus.counts[is_han].sum() > corpus.counts.sum() else ALPHABETIC


def _union(old: Subwords | None, new: Subwords | None) -> Subwords | None:
    if not (old and new):
        return old or new
    buckets = np.union1d(old.buckets, new.buckets)
    rows = np.empty((len(buckets), new.storage.dim), np.float32)
    for part in (old, new):
        for block in in_blocks(len(part.buckets), part.storage.dim):
            rows[buckets.searchsorted(part.buckets[block])] = part.storage.rows(block)
    seen = None if old.seen is None or new.seen is None else np.union1d(old.seen, new.seen)
    return Subwords(new.ngrams, buckets, Dense(rows), seen)
