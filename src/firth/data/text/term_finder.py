"""Where a dictionary's terms stand in a text."""

from collections.abc import Iterable, Iterator

import regex

from firth.data.text.rules import LETTER
from firth.data.text.spans import Span

_INSIDE_WORD = regex.compile(rf"(?<={LETTER}'?){LETTER}|(?<={LETTER})'{LETTER}", regex.V1)


class TermFinder:
    def __init__(self, terms: Iterable[str]) -> None:
        from ahocorasick_rs import AhoCorasick

        self._automaton = AhoCorasick(terms)

    def spans(self, text: str) -> Iterator[Span]:
        """The leftmost, longest terms that neither overlap nor cut a word of an alphabet in two."""
        encodable = text.encode(errors="replace").decode()  # half of a surrogate pair, as JSON may hold, is not
        matches = self._automaton.find_matches_as_indexes(encodable, overlapping=True)
        free_from = 0
        for _, start, end in sorted(matches, key=_leftmost_then_longest):
            if start >= free_from and not _INSIDE_WORD.match(text, start) and not _INSIDE_WORD.match(text, end):
                yield start, end
                free_from = end


def _leftmost_then_longest(match: tuple[int, int, int]) -> tuple[int, int]:
    _, start, end = match
    return start, -end
