"""BM25 (Robertson and Zaragoza 2009) in Lucene's form, by bm25s. This file decides what its terms are."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Any

import bm25s
import numpy as np
import Stemmer

from firth.base.arrays import Float32s, bounds_of
from firth.data.corpus.indexed import numbering
from firth.data.text.chinese import HAN
from firth.data.text.stems import stems_of
from firth.formats.stored import Arrays
from firth.search.ragged import Ragged
from firth.search.words import PassageWords

STEMMER = f"english {Stemmer.version()}"  # another version makes a few other stems

# They say that something is asked, and not what. Words such as "not", "down" and "without" do say that.
_ASKING = """
    a an the this that these those such some any there then and or but if as at by for from in into of on to with about
    i me my we our you your he his she her it its they them their am is are was were be been being has have had do does
    did can could will would should what which who whom whose when where why how
    的 了 是 在 有 和 与 为 被 我 你 他 她 它 这 那 吗 呢 吧 啊 谁 哪 哪个 哪些 哪里 什么 为什么 怎么 怎样 如何 多少
"""
STOP_WORDS = frozenset(_ASKING.split())
_MATRIX = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Bm25Index:
    terms: Ragged
    weights: Arrays  # a sparse matrix with a column for each term, as bm25s keeps it
    passages: int

    @staticmethod
    def of(words: PassageWords) -> "Bm25Index":
        id_of = numbering()
        by_word = [[id_of[term] for term in terms] for terms in terms_of(list(words.spellings.texts()))]
        term_ids = Ragged(np.fromiter(chain.from_iterable(by_word), np.int32), bounds_of(list(map(len, by_word))))
        weights = {}
        if id_of:  # bm25s takes no empty corpus
            indexer = bm25s.BM25(csc_backend="scipy")
            passages = words.ids.expanded(term_ids)
            matrix = indexer.build_index_from_ids(list(id_of.values()), passages, show_progress=False)
            weights = {name: matrix[name] for name in _MATRIX}
        return Bm25Index(Ragged.of_texts(id_of), weights, len(words.ids))

    @staticmethod
    def restore(arrays: Arrays, passages: int) -> "Bm25Index":
        terms = Ragged.restore(arrays, "terms")
        weights = {name: arrays[f"bm25.{name}"] for name in _MATRIX} if len(terms) else {}
        return Bm25Index(terms, weights, passages)

    def stored(self) -> Arrays:
        return self.terms.stored("terms") | {f"bm25.{name}": array for name, array in self.weights.items()}

    def scores(self, words: list[str]) -> Float32s:
        """Of every passage. Stop words count only in a query that has no others, such as "the who"."""
        telling = [word for word in words if word not in STOP_WORDS] or words
        id_of = self._term_ids
        known = [id_of[term] for term in chain.from_iterable(terms_of(telling)) if term in id_of]
        return self._scorer.get_scores_from_ids(known) if known else np.zeros(self.passages, np.float32)

    @cached_property
    def _term_ids(self) -> dict[str, int]:
        return dict(zip(self.terms.texts(), count()))

    @cached_property
    def _scorer(self) -> Any:
        """Filled as by bm25s's own `load`, which would read files of its own."""
        scorer = bm25s.BM25()
        scorer.scores = {**self.weights, "num_docs": self.passages}
        scorer.nonoccurrence_array = None
        return scorer


def terms_of(words: list[str]) -> list[list[str]]:
    """Each word's stem. A long Chinese word has its pairs of characters too, so that 北京 finds 北京大学."""
    return [[stem, *_han_pairs(stem)] for stem in stems_of(words)]


def _han_pairs(word: str) -> list[str]:
    if word.isascii() or len(word) <= 2 or not HAN.match(word):
        return []
    return [word[start : start + 2] for start in range(len(word) - 1)]
