"""The design matrix: all that the solver knows of the texts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firth.base.arrays import Float32s, Int64s
from firth.base.batching import batched
from firth.base.errors import InvalidValueError, option
from firth.data.corpus.kernel_choice import KERNEL_CHOICE
from firth.data.text.tokenizer import Tokenizer
from firth.models.linear.bags import Bags, TextBags
from firth.models.linear.feature_table import FeatureTable, WeightedRows
from firth.models.linear.ngram_keys import Keys, subwords_of
from firth.models.linear.text_blocks import blocks_of
from firth.models.linear.tokens import Tokens, tokens_of
from firth.models.vectors.storage import in_blocks
from firth.runtime.progress import ShareDone
from firth.runtime.threads import results_in_order
from firth.static.svm.dual_steps import Design, SparseRows, squared_lengths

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


@dataclass(frozen=True)
class CountedTexts:
    """Training texts, and after them any dev texts, whose n-grams are no features."""

    lexicon: list[str]
    train: list[TextBags]
    dev: list[TextBags]
    subwords: list[Bags]  # of the lexicon, part by part

    @staticmethod
    def of(train: list[str], dev: list[str], tokenizer: Tokenizer, threads: int, report: ShareDone) -> "CountedTexts":
        KERNEL_CHOICE.is_worth_it(train)  # it judges by all texts, and not block by block
        train_blocks = [train[block] for block in blocks_of(train)]
        blocks = train_blocks + [dev[block] for block in blocks_of(dev)]
        id_of: dict[str, int] = {}
        tokens = (_renumbered(tokens_of(texts, tokenizer), id_of) for texts in blocks)
        bags = []
        for counted in results_in_order((partial(_bags_of, *block) for block in tokens), threads):
            bags.append(counted)
            report(len(bags) / len(blocks))
        lexicon = list(id_of)
        parts = list(batched(lexicon, WORDS_AT_ONCE)) or [[]]
        subwords = [Bags.of(subwords_of(words)) for words in parts]
        return CountedTexts(lexicon, bags[: len(train_blocks)], bags[len(train_blocks) :], subwords)

    def feature_table(self, most_features: int) -> FeatureTable:
        """Of the n-grams that most training texts have."""
        texts = sum(bags.words.owner_count for bags in self.train)
        keys, counts = _summed(self._key_counts())
        kept = np.flatnonzero(counts)
        if not len(kept):
            raise InvalidValueError(f"No training text has a word. Check the {option('column')}.")
        if len(kept) > most_features:
            kept = np.sort(np.argsort(-counts, kind="stable")[:most_features])
        return FeatureTable(keys[kept], counts[kept].clip(max=texts).astype(np.int32), texts)

    def design(self, table: FeatureTable, vectors: Float32s, threads: int) -> Design:
        """It uses up the bags, to spare memory."""
        parts = [table.weighted(bags) for bags in self.subwords]
        squares = np.concatenate([part.squares for part in parts])
        subwords = WeightedRows(sparse.vstack([part.matrix for part in parts], "csr"), squares)
        del parts
        jobs = (partial(table.rows, bags, subwords) for bags in _taken_from(self.train, self.dev))
        blocks = list(results_in_order(jobs, threads))
        design = Design(
            words=_stacked([rows.words for rows in blocks]),
            characters=_stacked([rows.characters for rows in blocks]),
            tokens=_stacked([rows.tokens for rows in blocks]),
            subwords=_stacked([subwords.matrix]),
            vectors=vectors,
            squares=np.zeros((len(vectors), 3), np.float32),
            features=len(table),
        )
        squared_lengths(design, np.zeros(len(table), np.float32))
        return design

    def _key_counts(self) -> Iterator[tuple[Keys, Int64s]]:
        """A subword counts once for each distinct token of a text that has it."""
        token_counts = np.zeros(len(self.lexicon), np.int64)
        for bags in self.train:
            yield bags.words.keys, bags.words.sizes
            yield bags.characters.keys, bags.characters.sizes
            token_counts[bags.tokens.keys] += bags.tokens.sizes
        for number, subwords in enumerate(self.subwords):
            running = np.append(0, token_counts[number * WORDS_AT_ONCE + subwords.owners].cumsum())
            yield subwords.keys, np.diff(running[subwords.starts])


def _renumbered(tokens: Tokens, id_of: dict[str, int]) -> tuple[Tokens, Keys]:
    """With each token's place in the lexicon of all blocks, which grows."""
    return tokens, np.array([id_of.setdefault(word, len(id_of)) for word in tokens.lexicon], np.uint32)


def _bags_of(tokens: Tokens, new_ids: Keys) -> TextBags:
    bags = TextBags.of(tokens)
    return bags._replace(tokens=bags.tokens._replace(keys=new_ids[bags.tokens.keys]))


def _summed(key_counts: Iterable[tuple[Keys, Int64s]]) -> tuple[Keys, Int64s]:
    """The distinct keys in order, and the total of each."""
    pairs = np.concatenate([(keys.astype(np.uint64) << 32) | counts.view(np.uint64) for keys, counts in key_counts])
    pairs.sort()
    keys = (pairs >> 32).astype(np.uint32)
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return keys[is_first], np.add.reduceat(pairs.astype(np.uint32), np.flatnonzero(is_first), dtype=np.int64)


def _taken_from(*lists: list[TextBags]) -> Iterator[TextBags]:
    for bags in lists:
        while bags:
            yield bags.pop(0)


def _stacked(matrices: list[sparse.csr_array]) -> SparseRows:
    sizes = np.concatenate([np.diff(matrix.indptr) for matrix in matrices])
    return SparseRows(
        starts=np.append(0, sizes.cumsum(dtype=np.int64)),
        columns=np.concatenate([matrix.indices for matrix in matrices], dtype=np.int32),
        values=np.concatenate([matrix.data for matrix in matrices]),
    )
