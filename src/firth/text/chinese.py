"""Word boundaries in runs of Han characters."""

from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise

import regex

HAN = regex.compile(r"\p{Han}")


def segment(runs: list[str]) -> list[str]:
    """Each run with spaces between its words.

    jieba's dictionary is in Simplified characters, so Traditional text is cut where its Simplified form is.
    """
    cut, simplify = _tools()
    pairs = zip(runs, simplify("\n".join(runs)).split("\n"), strict=True)
    simplified = [simple if len(simple) == len(run) else run for run, simple in pairs]
    spaced = " ".join(cut("\n".join(simplified))).split(" \n ")
    return [
        words if run == simple else _spaced_like(run, words)
        for run, simple, words in zip(runs, simplified, spaced, strict=True)
    ]


def _spaced_like(run: str, words: str) -> str:
    return " ".join(run[start:end] for start, end in pairwise(accumulate(map(len, words.split(" ")), initial=0)))


@cache
def _tools() -> tuple[Callable[[str], list[str]], Callable[[str], str]]:
    import opencc
    import rjieba

    return rjieba.cut, opencc.OpenCC("t2s").convert
