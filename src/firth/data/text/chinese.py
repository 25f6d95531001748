"""Word boundaries in runs of Han characters."""

import re
from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise

import regex

HAN = regex.compile(r"\p{Han}")
_LATIN = re.compile(r"([A-Za-z0-9]+)")
_CUT_LATIN = re.compile(r"[A-Za-z0-9] [A-Za-z0-9]")


def segment(runs: list[str]) -> list[str]:
    """Each run with spaces between its words. A run may hold Latin words, which stay whole.

    jieba's dictionary is in Simplified characters and capitals, so a run is cut where that form of it is.
    """
    import rjieba

    simplified = _simplified(runs)
    spaced = " ".join(rjieba.cut("\n".join(simplified))).split(" \n ")  # one call for all runs is much faster
    segmented = []
    for run, simple, words in zip(runs, simplified, spaced, strict=True):
        if run != simple:
            words = _spaced_like(run, words)
        if _CUT_LATIN.search(words):  # jieba finds B超 in USB超快
            words = _apart_from_latin(run)
        segmented.append(words)
    return segmented


def _simplified(runs: list[str]) -> list[str]:
    """A run whose length would change stays as it is, since the cuts could not be carried back to it."""
    converted = _simplifier()("\n".join(runs).upper()).split("\n")
    return [simple if len(simple) == len(run) else run for run, simple in zip(runs, converted, strict=True)]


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
