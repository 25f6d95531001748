"""The usual scores of labels, entities and answers."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import regex

from firth.data.text.chinese import HAN

_HAN_OR_WORD = regex.compile(r"\p{Han}|[^\s\p{Han}]+")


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


class Tally:
    """Counts of true against predicted labels. `nothing` stands for a missed or an invented entity."""

    def __init__(self, pairs: Iterable[tuple[str, str]], nothing: str | None = None) -> None:
        self._pairs, self._true, self._predicted = Counter(pairs), Counter[str](), Counter[str]()
        for (true, predicted), count in self._pairs.items():
            self._true[true] += count
            self._predicted[predicted] += count
        self._all = sorted(self._true | self._predicted)
        self.labels = [label for label in self._all if label != nothing]

    @property
    def accuracy(self) -> float:
        return sum(self._pairs[label, label] for label in self.labels) / max(self._pairs.total(), 1)

    @property
    def macro_f1(self) -> float:
        return fmean([self.rates([label])["f1"] for label in self.labels] or [0])

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        return {true: {label: self._pairs[true, label] for label in self._all} for true in self._all}

    def rates(self, labels: list[str]) -> dict[str, float]:
        """Of these labels together."""
        hits = sum(self._pairs[label, label] for label in labels)
        true, predicted = (sum(counts[label] for label in labels) for counts in (self._true, self._predicted))
        sizes = {"f1": (true + predicted) / 2, "precision": predicted, "recall": true}
        return {name: hits / size if size else 0.0 for name, size in sizes.items()}

    def score(self, name: str, metrics: dict[str, float], count: int) -> Score:
        """The metrics, and then each label's own."""
        each = [
            Score(name, f"{metric}/{label}", rate, self._true[label], self._true[label])
            for label in self.labels
            for metric, rate in self.rates([label]).items()
        ]
        main = scored(name, dict(metrics), count)
        return Score(name, main.metric, main.score, count, count, (*main.details, *each), self.confusion)


def scored(name: str, metrics: dict[str, float | None], count: int) -> Score:
    """The first metric is the main one."""
    (metric, value), *others = metrics.items()
    return Score(name, metric, value, count, count, tuple(Score(name, *other, count, count) for other in others))


def answer_match(predicted: str, answers: list[str]) -> tuple[float, float]:
    """F1 and exact match with the closest answer, as SQuAD 1.1 defines them (Rajpurkar et al. 2016)."""
    is_chinese = any(map(HAN.search, answers))
    ours, *theirs = (_answer_tokens(text, is_chinese) for text in (predicted, *answers))
    overlaps = [2 * (Counter(ours) & Counter(true)).total() / max(len(ours) + len(true), 1) for true in theirs]
    return max(overlaps), float(ours in theirs)


def _answer_tokens(text: str, is_chinese: bool) -> list[str]:
    kept = (
        c for c in text.lower() if not (c in string.punctuation or (is_chinese and unicodedata.category(c)[0] == "P"))
    )
    return _HAN_OR_WORD.findall(re.sub(r"\b(a|an|the)\b", " ", "".join(kept)))
