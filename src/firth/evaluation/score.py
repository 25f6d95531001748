"""A benchmark's result, and the way in which its words are matched to a model's."""

from dataclasses import dataclass

from firth.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Score:
    benchmark: str
    metric: str
    """Such as `spearman`, `accuracy` or `f1`; `accuracy/SECTION` for a section, and `f1/LABEL` for a label."""
    score: float | None
    """A fraction, over the covered items. None if too few are covered to give one."""
    covered: int
    """Items whose words all have vectors."""
    total: int
    details: tuple["Score", ...] = ()
    """Further metrics, and the sections or labels."""
    confusion: dict[str, dict[str, int]] | None = None
    """Of a task with labels: for each true label, how often each one was predicted."""


class Matcher:
    """Matches words without case, preferring the more frequent form."""

    def __init__(self, words: list[str], tokenizer: Tokenizer) -> None:
        self.words, self._tokenizer = words, tokenizer
        self.keys = [word.upper() for word in words]
        self._rows = dict(zip(reversed(self.keys), range(len(words) - 1, -1, -1), strict=True))

    def row(self, word: str) -> int | None:
        row = self._rows.get(word.upper())
        return self._rows.get(self._tokenizer.spelling(word).upper()) if row is None else row
