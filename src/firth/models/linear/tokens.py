"""The tokens of many texts, as numbers: the tokenizer's words, and between them the signs that it passes over.

A question mark or an emoji says much of a text's label. A script without spaces, such as Chinese, gives no tokens: its
runs of two and three characters say as much as jieba's words do, and take far less time to find.
"""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import regex

from firth.base.arrays import Flags, Int32s, Int64s
from firth.data.corpus.kernel_choice import KERNEL_CHOICE
from firth.data.text.code_points import CodePoints, as_codes, as_text
from firth.data.text.rules import LETTER, UNSPACED
from firth.data.text.tokenizer import Tokenizer

_UNSPACED_CHARACTER = regex.compile(rf"[{UNSPACED}]")
_ALWAYS_A_SIGN = r"[^\p{L}\p{M}\p{N}\s\x00-\x20_\u200c\u200d'.,]"
_SIGN_OUTSIDE_WORD = rf"['.,](?:(?<!{LETTER}.)|(?!{LETTER}))"
_SIGN_OR_NEWLINE = regex.compile(rf"({_ALWAYS_A_SIGN}|{_SIGN_OUTSIDE_WORD}|\n)", regex.V1)


class Tokens(NamedTuple):
    lexicon: list[str]
    ids: Int32s  # places in the lexicon
    lengths: Int64s  # how many of the ids each text has
    unspaced: list[str]  # each text as it was normalized, if it has a script without spaces; or else empty


@dataclass(frozen=True)
class _WordsAndSigns:
    """The `ChunkRules` for text that has been normalized."""

    tokenizer: Tokenizer

    def as_bytes(self, text: str) -> bytes:
        return text.encode(errors="surrogatepass")

    def space_words(self, chunks: str) -> str:
        pieces = _SIGN_OR_NEWLINE.split(chunks)
        pieces[::2] = self.tokenizer.space_normalized("\n".join(pieces[::2])).split("\n")
        return " ".join(pieces)

    def byte_rules(self) -> None:
        """Those of the tokenizer would drop the signs."""


def tokens_of(texts: list[str], tokenizer: Tokenizer) -> Tokens:
    joined = "\n".join([*texts, ""])
    if joined.count("\n") > len(texts):
        joined = "\n".join([*(text.replace("\n", " ") for text in texts), ""])
    normal = tokenizer.normalize(joined)
    spaced, unspaced = (normal, [""] * len(texts)) if normal.isascii() else _by_script(normal)

    rules = _WordsAndSigns(tokenizer)
    if not KERNEL_CHOICE.is_worth_it([spaced]):
        return _numbered(rules.space_words(spaced), unspaced)

    from firth.data.corpus.splitter import Splitter  # loads Numba

    batch = Splitter(rules).split(spaced, generation=0)
    return Tokens(batch.new_words, batch.ids, np.diff(batch.line_ends, prepend=0), unspaced)


def _by_script(lines: str) -> tuple[str, list[str]]:
    """The lines with a space for each run of a script without spaces; and each line, if it has such a run."""
    codes = as_codes(lines)
    is_unspaced = are_unspaced(codes)
    if not is_unspaced.any():
        return lines, [""] * lines.count("\n")
    ends = np.flatnonzero(codes == ord("\n"))
    has_any = np.logical_or.reduceat(is_unspaced, np.append(0, ends[:-1] + 1)).tolist()
    unspaced = [line if is_kept else "" for line, is_kept in zip(lines.split("\n"), has_any, strict=False)]
    goes_on = is_unspaced & np.roll(is_unspaced, 1)
    return as_text(np.where(is_unspaced, ord(" "), codes)[~goes_on]), unspaced


def are_unspaced(codes: CodePoints) -> Flags:
    """A regular expression sees each distinct character once."""
    table = np.zeros(codes.max(initial=0) + 1, bool)
    table[codes] = True
    distinct = as_text(np.flatnonzero(table).astype(np.uint32))
    table[as_codes(_UNSPACED_CHARACTER.sub("", distinct))] = False
    return table[codes]


def _numbered(spaced_lines: str, unspaced: list[str]) -> Tokens:
    lines = [line.split() for line in spaced_lines.split("\n")[:-1]]
    tokens = spaced_lines.split()
    id_of = dict(zip(dict.fromkeys(tokens), count()))
    ids = np.fromiter(map(id_of.__getitem__, tokens), np.int32, len(tokens))
    return Tokens(list(id_of), ids, np.fromiter(map(len, lines), np.int64, len(lines)), unspaced)
