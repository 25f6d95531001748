"""The n-grams of texts, each as a 32-bit key. Saved models hold these keys, so no rule here may ever change.

words        each token, and each two in a row
unspaced     2 and 3 characters of a text in a script without spaces, which stand for its words
subwords     3 and 4 characters of `<token>`
characters   1 and 2 characters of a text in a script without spaces
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from firth.base.arrays import Int64s
from firth.data.text.code_points import as_codes
from firth.models.linear.tokens import Tokens

Keys = NDArray[np.uint32]
Symbols = NDArray[np.uint64]

KEY_BITS = np.uint64(32)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MIXING_SHIFT = np.uint64(29)


class Runs(NamedTuple):
    """The n-grams of one size."""

    size: int
    starts: Int64s  # among the symbols
    owners: Int64s
    keys: Keys


class SymbolRows(NamedTuple):
    """Texts or words end to end, as the symbols of which their n-grams are made."""

    symbols: Symbols
    lengths: Int64s  # of each owner
    sizes: range  # of the n-grams
    salt: int  # keeps the keys of each kind apart

    def runs(self) -> Iterator[Runs]:
        if not len(self.symbols):
            return
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        hashes = np.full(len(self.symbols) + 1, self.salt, np.uint64)
        for size in range(1, self.sizes.stop):
            hashes = _extended(hashes[:-1], self.symbols[size - 1 :])
            if size in self.sizes:
                starts = np.flatnonzero(owners[: len(hashes)] == owners[size - 1 :])
                yield Runs(size, starts, owners[starts], (hashes[starts] >> KEY_BITS).astype(np.uint32))

    def single_keys(self) -> Keys:
        """Of each symbol by itself."""
        return (_extended(np.full(1, self.salt, np.uint64), self.symbols) >> KEY_BITS).astype(np.uint32)


def words_of(tokens: Tokens) -> SymbolRows:
    spellings = [word.encode(errors="surrogatepass") for word in tokens.lexicon]
    hashes = np.fromiter(map(xxh3_64_intdigest, spellings), np.uint64, len(spellings))
    return SymbolRows(hashes[tokens.ids], tokens.lengths, sizes=range(1, 3), salt=1)


def keys_of_words(lexicon: list[str]) -> Keys:
    """The key that each has by itself."""
    one_each = Tokens(lexicon, np.arange(len(lexicon), dtype=np.int32), np.ones(len(lexicon), np.int64), [])
    return words_of(one_each).single_keys()


def subwords_of(lexicon: list[str]) -> SymbolRows:
    return _of_strings([f"<{token}>" for token in lexicon], sizes=range(3, 5), salt=2 << 32)


def characters_of(texts: list[str]) -> SymbolRows:
    return _of_strings(texts, sizes=range(1, 3), salt=3 << 32)


def unspaced_words_of(characters: SymbolRows) -> SymbolRows:
    return characters._replace(sizes=range(2, 4), salt=4 << 32)


def _of_strings(strings: list[str], sizes: range, salt: int) -> SymbolRows:
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    return SymbolRows(as_codes("".join(strings)).astype(np.uint64), lengths, sizes, salt)


def _extended(hashes: Symbols, symbols: Symbols) -> Symbols:
    mixed = (hashes ^ symbols) * _MULTIPLIER
    return (mixed ^ (mixed >> _MIXING_SHIFT)) * _MULTIPLIER
