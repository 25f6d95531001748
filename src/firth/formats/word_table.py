"""What the peers' vector files hold, and the rules for their words."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, brief, option, warn
from firth.base.files import fault, plain_size

ROWS_AT_ONCE = 4096
MOST_SHORTFALL = 10  # a file up to so many times too small is left to its reader, which can say where it goes wrong
_HEADER = re.compile(rb"[ \t]*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r\n|\r|\n|$)")


class WordTable(NamedTuple):
    words: list[str]
    matrix: Float32s

    def in_blocks(self) -> Iterator["WordTable"]:
        for start in range(0, len(self.words), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            yield WordTable(self.words[block], self.matrix[block])

    def header(self) -> bytes:
        return b"%d %d\n" % self.matrix.shape


class Header(NamedTuple):
    rows: int
    dim: int
    length: int  # bytes


def read_header(start: bytes) -> Header | None:
    match = _HEADER.match(start)
    if match is None:
        return None
    return Header(rows=int(match[1]), dim=int(match[2]), length=match.end())


def check_header(path: Path, header: Header, bytes_per_number: int) -> None:
    claim = f"the header claims {header.rows:,} words of dim {header.dim:,}"
    if not header.rows or not header.dim:
        raise fault(path, 1, f"{claim}, so the file holds no vectors.")
    size = plain_size(path)
    least_needed = header.rows * header.dim * bytes_per_number
    if size is not None and least_needed > MOST_SHORTFALL * size:
        raise fault(path, 1, f"{claim}, which {size:,} bytes cannot hold. The file is cut off, or the header is wrong.")


def checked_table(path: Path, spellings: list[bytes], numbers: bytearray, encoding: str | None) -> WordTable:
    words, kept = distinct_words(path, spellings, encoding)
    matrix = np.frombuffer(numbers, "<f4").reshape(len(spellings), -1)
    return WordTable(words, matrix[kept])


def distinct_words(path: Path, spellings: list[bytes], encoding: str | None) -> tuple[list[str], slice | list[int]]:
    """Decode the words, without blank ones and with the first of any that stand twice. Also returns the rows kept."""
    words = _decode(path, spellings, encoding or "utf-8")
    if len(set(words)) == len(words) and all(words):
        return words, slice(None)
    first_row: dict[str, int] = {}
    repeated = []
    for row, word in enumerate(words):
        if word in first_row:
            repeated.append(word)
        elif word:
            first_row[word] = row
    if not first_row:
        raise fault(path, None, "no row has a word. Each should hold a word and then its numbers.")
    if not all(words):
        first_blank = words.index("") + 1
        warn(f"{path}: left out {words.count(''):,} vector(s) of a blank word. The first is vector {first_blank:,}.")
    if repeated:
        example = brief(repeated[0])
        warn(f"{path}: {len(repeated):,} duplicate word(s), such as {example}. The first vector of each is kept.")
    return list(first_row), list(first_row.values())


def _decode(path: Path, spellings: list[bytes], encoding: str) -> list[str]:
    words: list[str] = []
    cut = []
    for spelling in spellings:
        try:
            words.append(spelling.decode(encoding))
        except UnicodeDecodeError as error:
            if error.reason != "unexpected end of data":
                cure = f"Name the file's {option('encoding')}, such as gbk or latin-1."
                cause = f"word {len(words) + 1:,}, {brief(spelling)}, is not {encoding}"
                raise fault(path, None, f"{cause}. {cure}") from None
            words.append(spelling.decode(encoding, "replace"))
            cut.append(words[-1])
    if cut:
        warn(
            f"{path}: {len(cut):,} word(s) end in the middle of a character and got U+FFFD, such as {brief(cut[0])}. "
            f"If the file is not UTF-8, name its {option('encoding')}."
        )
    return words


def check_words(words: Iterable[str], format: str, separators: str) -> None:
    """Refuse a word that the format's readers would take apart, that UTF-8 cannot spell, or that is empty."""
    forbidden = re.compile(f"[{separators}\ud800-\udfff]|^$")
    word = next(filter(forbidden.search, words), None)
    if word is not None:
        raise InvalidValueError(
            f"The {format} format cannot hold the word {brief(word)}: it has no way to escape a space, tab or "
            "line end. Use the firth format, or respell the word."
        )
