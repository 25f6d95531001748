"""Word boundaries in a run of Han characters."""

from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise

import regex

HAN = regex.compile(r"\p{Han}")


def segment(run: str) -> list[str]:
    """jieba's dictionary is in Simplified characters, so Traditional text is cut where its Simplified form is."""
    cut, simplify = _tools()
    simplified = simplify(run)
    if simplified == run or len(simplified) != len(run):
        return cut(run)
    return [run[start:end] for start, end in pairwise(accumulate(map(len, cut(simplified)), initial=0))]


@cache
def _tools() -> tuple[Callable[[str], list[str]], Callable[[str], str]]:
    import opencc
    import rjieba

    return rjieba.cut, opencc.OpenCC("t2s").convert
