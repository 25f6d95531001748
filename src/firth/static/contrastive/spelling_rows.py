"""The rows that training begins with. They are random, but terms that are spelled alike begin alike.

Training finds related terms by their company. A rare term has little of that, and its spelling stands in for it.
"""

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Float32s
from firth.data.corpus.indexed import numbering
from firth.data.text.chinese import HAN
from firth.kernels.rows import aligned_zeros
from firth.models.vectors.storage import in_blocks, unit
from firth.static.contrastive.token_lists import TokenLists

NGRAM = 4  # letters of <term>
NGRAMS_LENGTH = 0.7  # of the sum of a term's n-grams, beside its own direction of length 1
CHARACTERS_LENGTH = 1.0  # of the same in Chinese, whose characters have meanings
MOST_SHARED_ROWS = 1 << 16  # further n-grams use them again


def random_rows(size: int, dim: int, random: np.random.Generator) -> Float32s:
    """Of length 1."""
    rows = aligned_zeros(size, dim)
    for block in in_blocks(size, dim):
        rows[block, :dim] = unit(random.standard_normal((len(rows[block]), dim), np.float32))
    return rows


def spelled_rows(terms: list[str], dim: int, random: np.random.Generator) -> Float32s:
    """A row of length 1 for each term: a direction of its own, plus one for each of its parts."""
    rows = random_rows(len(terms), dim, random)
    shares = _shares_of_parts(terms)
    part_rows = random_rows(shares.shape[1], dim, random)
    for block in in_blocks(len(terms), dim):
        rows[block] = unit(rows[block] + shares[block] @ part_rows)
    return rows


def _shares_of_parts(terms: list[str]) -> csr_array:
    number_of_part = numbering()
    parts = TokenLists.of([number_of_part[part] % MOST_SHARED_ROWS for part in _parts_of(term)] for term in terms)
    lengths = [CHARACTERS_LENGTH if _is_chinese(term) else NGRAMS_LENGTH for term in terms]
    counts = parts.lengths()
    shares = np.repeat(lengths / np.sqrt(counts.clip(min=1)), counts).astype(np.float32)
    return csr_array((shares, parts.ids, parts.starts), shape=(len(terms), min(len(number_of_part), MOST_SHARED_ROWS)))


def _parts_of(term: str) -> list[str]:
    """Numbers and codes have none: one other digit makes another thing."""
    if _is_chinese(term):
        return list(term)
    if not term.isalpha():
        return []
    marked = f"<{term}>"
    return [marked[start : start + NGRAM] for start in range(len(marked) - NGRAM + 1)]


def _is_chinese(term: str) -> bool:
    return not term.isascii() and bool(HAN.search(term))
