"""The design matrix: all that the solver knows of the texts."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError, option
from firth.data.corpus.kernel_choice import KERNEL_CHOICE
from firth.data.text.tokenizer import Tokenizer
from firth.models.linear.bags import Bags, TextBags
from firth.models.linear.feature_table import FeatureTable, NgramRows, WeightedRows
from firth.models.linear.ngram_keys import Keys, subwords_of
from firth.models.linear.text_blocks import blocks_of
from firth.models.linear.tokens import Tokens, tokens_of
from firth.models.vectors.storage import in_blocks
from firth.runtime.progress import ShareDone
from firth.runtime.threads import results_in_order
from firth.static.svm.dual_steps import BIAS, Design, SparseRows, squared_lengths
from firth.static.svm.key_counts import KeyCounts

WORDS_AT_ONCE = 1 << 15
LEAST_SPREAD = 1e-4  # vectors that differ by less are all the same, but for rounding


class Standardization(NamedTuple):
    """The solver is slow on vectors that share a large mean."""

    centre: Float32s
    spread: float

    @staticmethod
    def of(vectors: Float32s) -> "Standardization":
        centre = vectors.mean(axis=0, dtype=np.float64)
        mean_square = np.einsum("ij,ij->", vectors, vectors, dtype=np.float64) / len(vectors)
        spread = float(np.sqrt(max(mean_square - np.sum(centre**2), 0)))
        return Standardization(centre.astype(np.float32), spread if spread > LEAST_SPREAD else 1.0)

    def apply(self, vectors: Float32s) -> None:
        for block in in_blocks(len(vectors), max(vectors.shape[1], 1)):
            vectors[block] = (vectors[block] - self.centre) / self.spread


class _TokenBlock(NamedTuple):
    tokens: Tokens
    places: Keys  # of its lexicon's tokens, in the lexicon of all blocks

    def bags(self) -> TextBags:
        bags = TextBags.of(self.tokens)
        return bags._replace(tokens=bags.tokens._replace(keys=self.places[bags.tokens.keys]))

    def rows(self, table: FeatureTable, subwords: WeightedRows) -> NgramRows:
        return table.rows(self.bags(), subwords)


class _RowStack:
    """Blocks of rows are copied in as they come, so that no row is in memory twice."""

    def __init__(self, room: int) -> None:
        self._starts = [np.zeros(1, np.int64)]
        self._columns = np.empty(room, np.int32)
        self._values = np.empty(room, np.float32)
        self._size = 0

    def add(self, matrix: sparse.csr_array) -> None:
        span = slice(self._size, self._size + matrix.nnz)
        self._columns[span] = matrix.indices
        self._values[span] = matrix.data
        self._starts.append(matrix.indptr[1:].astype(np.int64) + self._size)
        self._size = span.stop

    def rows(self) -> SparseRows:
        return SparseRows(np.concatenate(self._starts), self._columns[: self._size], self._values[: self._size])


class CountedTexts:
    """Training texts, and after them any dev texts, whose n-grams are no features.

    Only their tokens are kept. The bags take ten times the memory, and are quick to make again.
    """

    def __init__(self, train: list[str], dev: list[str], tokenizer: Tokenizer, threads: int, report: ShareDone) -> None:
        self._threads = threads
        self._train_count = len(train)
        self._lexicon: list[str] = []
        self._place_of: dict[str, int] = {}
        self._counts = KeyCounts()
        self._entries: Counter[str] = Counter()  # of each kind of bag

        KERNEL_CHOICE.is_worth_it(train)  # so that it judges by all texts, and not block by block
        self._blocks = [self._tokenized(train[block], tokenizer) for block in blocks_of(train)]
        train_blocks = len(self._blocks)
        self._blocks += [self._tokenized(dev[block], tokenizer) for block in blocks_of(dev)]

        token_counts = np.zeros(len(self._lexicon), np.int64)
        for number, bags in enumerate(results_in_order((block.bags for block in self._blocks), threads)):
            self._entries.update({kind: len(own.owners) for kind, own in bags._asdict().items()})
            if number < train_blocks:
                self._counts.add(bags.words.keys, bags.words.sizes)
                self._counts.add(bags.characters.keys, bags.characters.sizes)
                token_counts[bags.tokens.keys] += bags.tokens.sizes
            report((number + 1) / len(self._blocks))
        self._count_subwords(token_counts)

    def feature_table(self, most_features: int) -> FeatureTable:
        """Of the n-grams that most training texts have."""
        keys, counts = self._counts.totals()
        kept = np.flatnonzero(counts)
        if not len(kept):
            raise InvalidValueError(f"No training text has a word. Check the {option('column')}.")
        if len(kept) > most_features:
            kept = np.sort(np.argsort(counts, kind="stable")[-most_features:])
        return FeatureTable(keys[kept], counts[kept].clip(max=self._train_count).astype(np.int32), self._train_count)

    def design(self, table: FeatureTable, vectors: Float32s) -> Design:
        parts = [table.weighted(bags) for bags in self._subword_bags()]
        squares = np.concatenate([part.squares for part in parts])
        subwords = WeightedRows(sparse.vstack([part.matrix for part in parts], "csr"), squares)
        del parts

        stacks = {kind: _RowStack(self._entries[kind]) for kind in TextBags._fields}
        for rows in results_in_order((partial(block.rows, table, subwords) for block in self._blocks), self._threads):
            for kind, stack in stacks.items():
                stack.add(getattr(rows, kind))
        matrix = subwords.matrix
        design = Design(
            **{kind: stack.rows() for kind, stack in stacks.items()},
            subwords=SparseRows(
                matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
            ),
            vectors=vectors,
            squares=np.zeros((len(vectors), BIAS), np.float32),
            features=len(table),
        )
        squared_lengths(design, np.zeros(len(table), np.float32))
        return design

    def _tokenized(self, texts: list[str], tokenizer: Tokenizer) -> _TokenBlock:
        tokens = tokens_of(texts, tokenizer)
        new = [token for token in dict.fromkeys(tokens.lexicon) if token not in self._place_of]
        self._place_of.update(zip(new, count(len(self._lexicon))))
        self._lexicon += new
        places = [self._place_of[token] for token in tokens.lexicon]
        shared_strings = [self._lexicon[place] for place in places]
        return _TokenBlock(tokens._replace(lexicon=shared_strings), np.array(places, np.uint32))

    def _subword_bags(self) -> Iterator[Bags]:
        """Of the lexicon, in at least one part."""
        for first in range(0, max(len(self._lexicon), 1), WORDS_AT_ONCE):
            yield Bags.of(subwords_of(self._lexicon[first : first + WORDS_AT_ONCE]))

    def _count_subwords(self, token_counts: Int64s) -> None:
        """A subword counts once for each distinct token of a text that has it."""
        for number, subwords in enumerate(self._subword_bags()):
            running = np.append(0, token_counts[number * WORDS_AT_ONCE + subwords.owners].cumsum())
            self._counts.add(subwords.keys, np.diff(running[subwords.starts]))
