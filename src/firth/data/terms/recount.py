"""How often terms would be tokens. A dictionary takes the leftmost and longest, however Chinese was segmented."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from ahocorasick_rs import AhoCorasick, MatchKind

from firth.base.arrays import Flags, Int32s
from firth.data.text.chinese import HAN
from firth.runtime.scratch import slices_of

PASSES = 2  # the second gives the places of the terms that were dropped to the others


def counts_as_dictionary(
    terms: dict[str, list[int]], ids: Int32s, spellings: list[str], may_join: Flags, least: int
) -> dict[str, int]:
    """`terms` has the ids of each. Those that would be tokens less than `least` times are dropped."""
    pieces = np.array(list(map(_padded, spellings)), object)
    term_of = {"".join(pieces[words]): term for term, words in terms.items()}
    counts = dict.fromkeys(term_of, 0)
    for _ in range(PASSES):
        automaton = AhoCorasick(counts, matchkind=MatchKind.LeftmostLongest)
        found: Counter[str] = Counter()
        for stretch in _stretches(ids, may_join):
            found.update(automaton.find_matches_as_strings("".join(pieces[stretch].tolist())))
        counts = {pattern: found[pattern] for pattern in counts if found[pattern] >= least}
    return {term_of[pattern]: count for pattern, count in counts.items()}


def _padded(word: str) -> str:
    """A term may begin or end within a Chinese word, but not within another."""
    before = "" if HAN.match(word) else "\t"
    after = "" if HAN.match(word[-1:]) else "\t"
    return f"{before}{word}{after}"


def _stretches(ids: Int32s, may_join: Flags) -> Iterator[Int32s]:
    """Parts of the text that end with a word that is in no term, as the text itself does."""
    start = 0
    for part in slices_of(len(ids)):
        cuts = np.flatnonzero(~may_join[ids[part]])
        if len(cuts):
            end = part.start + int(cuts[-1]) + 1
            yield ids[start:end]
            start = end
