"""The words of many chunks at once, with spaces between them. Each chunk stands on a line, before and after."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from firth.base.arrays import Flags, Int64s
from firth.data.text.chinese import HAN
from firth.data.text.rules import ByteRules
from firth.runtime.threads import results_in_order

PIECE = 1 << 15  # characters. jieba takes three times as long over one large text
MOST_THREADS = 4  # only jieba works without the GIL, so more would wait for it
MOST_OTHER_BYTES = 0.25  # a greater share outside ASCII leaves too few chunks to the byte rules
_FIRST_OUTSIDE_ASCII = 0x80

SpaceWords = Callable[[str], str]


def spaced_chunks(chunks: bytes, space_words: SpaceWords, byte_rules: ByteRules | None, threads: int) -> bytes:
    """What `space_words` gives. It sees only the chunks that the byte rules cannot settle."""
    data = np.frombuffer(chunks, np.uint8)
    is_other = data >= _FIRST_OUTSIDE_ASCII
    if byte_rules is None or np.count_nonzero(is_other) >= MOST_OTHER_BYTES * len(data):
        return _spaced(chunks, space_words, threads)

    starts = np.append(0, np.flatnonzero(data == ord("\n")) + 1)
    others = _lines_with(is_other, starts)
    hard_ascii = np.setdiff1d(_lines_with(_is_hard(chunks, byte_rules), starts), others, assume_unique=True)
    replacements: dict[tuple[int, int], bytes] = {}
    for lines in (hard_ascii, others):  # the tokenizer takes ASCII four times as fast, if nothing else is with it
        spans = list(zip(starts[lines].tolist(), (starts[lines + 1] - 1).tolist(), strict=True))
        text = b"\n".join([*(chunks[start:end] for start, end in spans), b""])
        replacements.update(zip(spans, _spaced(text, space_words, threads).split(b"\n")[:-1], strict=True))
    return _replaced(chunks.translate(byte_rules.spelling), replacements)


def _is_hard(chunks: bytes, rules: ByteRules) -> Flags:
    """Whether each byte's meaning depends on those around it."""
    is_letter, may_join, is_hard = (
        np.frombuffer(chunks.translate(table), bool) for table in (rules.is_letter, rules.may_join, rules.is_hard)
    )
    is_joining = np.pad(is_letter[:-2] & may_join[1:-1] & is_letter[2:], 1)
    return is_hard | is_joining


def _lines_with(is_chosen: Flags, starts: Int64s) -> Int64s:
    return np.unique(starts.searchsorted(np.flatnonzero(is_chosen), "right") - 1)


def _replaced(text: bytes, replacements: dict[tuple[int, int], bytes]) -> bytes:
    parts: list[bytes] = []
    done = 0
    for (start, end), replacement in sorted(replacements.items()):
        parts += (text[done:start], replacement)
        done = end
    return b"".join([*parts, text[done:]])


def _spaced(chunks: bytes, space_words: SpaceWords, threads: int) -> bytes:
    def spaced(piece: str) -> bytes:
        return space_words(piece).encode(errors="surrogatepass")

    text = chunks.decode(errors="surrogatepass")
    pieces = [text[start:end] for start, end in pairwise(_cuts(text))]
    threads = min(threads, len(pieces), MOST_THREADS)
    if threads <= 1 or text.isascii() or not HAN.search(text):
        return b"".join(map(spaced, pieces))
    return b"".join(results_in_order((partial(spaced, piece) for piece in pieces), threads))


def _cuts(lines: str) -> Iterator[int]:
    cut = 0
    while cut < len(lines):
        yield cut
        cut = lines.find("\n", cut + PIECE) + 1 or len(lines)
    yield cut
