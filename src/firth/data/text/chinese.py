"""Word boundaries in runs of Han characters."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, compress, count, pairwise
from operator import ne

import regex

from firth.base.arrays import Int64s

HAN = regex.compile(r"\p{Han}")
_LATIN = re.compile(r"([A-Za-z0-9]+)")
_CUT_LATIN = re.compile(r"[A-Za-z0-9] [A-Za-z0-9]")


def segment(runs: list[str]) -> list[str]:
    """Each run with spaces between its words. A run may hold Latin words, which stay whole.

    jieba's dictionary is in Simplified characters and capitals, so a run is cut where that form of it is.
    """
    import rjieba

    simplified = _simplified(runs)
    spaced = " ".join(rjieba.cut("\n".join(simplified)))  # one call for all runs is much faster
    segmented = spaced.split(" \n ")
    for at in _differences(runs, simplified):
        segmented[at] = _spaced_like(runs[at], segmented[at])
    if _CUT_LATIN.search(spaced):  # jieba finds B超 in USB超快
        for at in compress(count(), map(_CUT_LATIN.search, segmented)):
            segmented[at] = _apart_from_latin(runs[at])
    return segmented


def is_mostly_chinese(words: list[str], counts: Int64s) -> bool:
    """Whether most tokens have a Han character."""
    is_han = [not word.isascii() and bool(HAN.search(word)) for word in words]
    return bool(2 * counts[is_han].sum() > counts.sum())


def simplify(text: str) -> str:
    return _simplifier()(text)


def _simplified(runs: list[str]) -> list[str]:
    """A run whose length would change stays as it is, since the cuts could not be carried back to it."""
    capitals = "\n".join(runs).encode().upper().decode()  # a run's only letters are ASCII, and bytes are quicker
    simplified = simplify(capitals).split("\n")
    for at in _differences(runs, simplified):
        if len(simplified[at]) != len(runs[at]):
            simplified[at] = runs[at]
    return simplified


def _differences(runs: list[str], others: list[str]) -> Iterator[int]:
    return compress(count(), map(ne, runs, others))


def _apart_from_latin(run: str) -> str:
    parts = filter(None, _LATIN.split(run))
    return " ".join(part if part.isascii() else segment([part])[0] for part in parts)


def _spaced_like(run: str, words: str) -> str:
    cuts = accumulate(map(len, words.split(" ")), initial=0)
    return " ".join(run[start:end] for start, end in pairwise(cuts))


@cache
def _simplifier() -> Callable[[str], str]:
    import opencc

    return opencc.OpenCC("t2s").convert
