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

    jieba's dictionary is in Simplified characters and capitals, so text is cut where that form of it is.
    """
    cut, simplify = _tools()
    pairs = zip(runs, simplify("\n".join(runs).upper()).split("\n"), strict=True)
    simplified = [simple if len(simple) == len(run) else run for run, simple in pairs]
    spaced = " ".join(cut("\n".join(simplified))).split(" \n ")
    segmented = [
        words if run == simple else _spaced_like(run, words)
        for run, simple, words in zip(runs, simplified, spaced, strict=True)
    ]
    for number, words in enumerate(segmented):
        if _CUT_LATIN.search(words):  # jieba finds B超 in USB超快
            segmented[number] = _apart_from_latin(runs[number])
    return segmented


def _apart_from_latin(run: str) -> str:
    parts = filter(None, _LATIN.split(run))
    return " ".join(part if part.isascii() else segment([part])[0] for part in parts)


def _spaced_like(run: str, words: str) -> str:
    return " ".join(run[start:end] for start, end in pairwise(accumulate(map(len, words.split(" ")), initial=0)))


@cache
def _tools() -> tuple[Callable[[str], list[str]], Callable[[str], str]]:
    import opencc
    import rjieba

    return rjieba.cut, opencc.OpenCC("t2s").convert
