"""Where a long text is cut. Lengths are counted in bytes, of which an English or a Chinese word has about six."""

import math
import re

BYTES_PER_WORD = 6
LEEWAY = 0.25  # a cut may miss its even place by this share of a passage

# A passage ends after one of these, the earlier in the list the better. The last is the end of any character.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        rb"\n\s*\n",
        r"[.!?][\"')]?\s|(?:。|！|？)(?:”|」|）)?".encode(),
        rb"\n",
        r"[,;]\s|，|；".encode(),
        rb"\s",
        rb"[\x00-\x7f]|[\x80-\xbf](?=[^\x80-\xbf])",
    )
]


def passage_ends(text: bytes, words: int) -> list[int]:
    """The fewest passages of even length that have about so many words at most. Together they are the whole text."""
    ends = []
    start = 0
    for remaining in range(math.ceil(len(text) / (words * BYTES_PER_WORD)), 1, -1):
        length = (len(text) - start) // remaining
        start = _break_near(text, start + length, reach=int(LEEWAY * length))
        ends.append(start)
    return [*ends, len(text)]


def _break_near(text: bytes, place: int, reach: int) -> int:
    found = ([match.end() for match in pattern.finditer(text, place - reach, place + reach)] for pattern in _BREAKS)
    best_breaks = next(filter(None, found))
    return min(best_breaks, key=lambda end: abs(end - place))
