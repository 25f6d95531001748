"""The usual scores of labels, entities and answers."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import regex

from firth.data.text.chinese import HAN

_HAN_OR_WORD = regex.compile(r"\p{Han}|[^\s\p{Han}]+")
_ARTICLE = re.compile(r"\b(a|an|the)\b")


@dataclass(frozen=True)
class Score:
    """What `firth.evaluate` gives."""

    benchmark: str
    """The benchmark's name or path."""
    metric: str
    """Such as `spearman`, `accuracy` or `f1`; `accuracy/SECTION` for a section, and `f1/LABEL` for a label."""
    score: float | None
    """A fraction, over the covered items. None if too few are covered to give one."""
    covered: int
    """Items whose words all have vectors."""
    total: int
    """All items, covered or not."""
    details: tuple["Score", ...] = ()
    """Further metrics, and the sections or labels."""
    confusion: dict[str, dict[str, int]] | None = None
    """Of a task with labels: for each true label, how often each one was predicted."""

    def as_json(self) -> dict[str, Any]:
        """For firth's own use: as a model's history holds it, with lists in place of tuples."""
        return vars(self) | {"details": [detail.as_json() for detail in self.details]}


@dataclass
class LabelCounts:
    """How often each of the labels is true, is predicted, and is both."""

    labels: list[str]
    true: Counter[str]
    predicted: Counter[str]
    hits: Counter[str]

    @staticmethod
    def of_sets(pairs: list[tuple[set[str], set[str]]]) -> "LabelCounts":
        """From the true and the predicted labels of each text."""
        true = Counter(label for labels, _ in pairs for label in labels)
        predicted = Counter(label for _, labels in pairs for label in labels)
        hits = Counter(label for first, second in pairs for label in first & second)
        return LabelCounts(sorted(true | predicted), true, predicted, hits)

    @property
    def macro_f1(self) -> float:
        if not self.labels:
            return 0.0
        return fmean(self.rates([label])["f1"] for label in self.labels)

    def rates(self, labels: list[str]) -> dict[str, float]:
        """F1, precision and recall, micro-averaged over these labels."""
        hits = sum(self.hits[label] for label in labels)
        true = sum(self.true[label] for label in labels)
        predicted = sum(self.predicted[label] for label in labels)
        return {
            "f1": _share(hits, (true + predicted) / 2),
            "precision": _share(hits, predicted),
            "recall": _share(hits, true),
        }

    def score(self, name: str, metrics: Mapping[str, float], count: int) -> Score:
        """Its details are the further metrics, and then each label's own."""
        overall = scored(name, metrics, count)
        details = list(overall.details)
        for label in self.labels:
            support = self.true[label]
            for metric, rate in self.rates([label]).items():
                details.append(Score(name, f"{metric}/{label}", rate, covered=support, total=support))
        return replace(overall, details=tuple(details))


class ConfusionMatrix(LabelCounts):
    """Counts pairs of a true and a predicted label. `nothing` stands for a missed or an invented entity."""

    def __init__(self, pairs: Iterable[tuple[str, str]], nothing: str | None = None) -> None:
        self._pairs = Counter(pairs)
        true: Counter[str] = Counter()
        predicted: Counter[str] = Counter()
        for (true_label, predicted_label), count in self._pairs.items():
            true[true_label] += count
            predicted[predicted_label] += count
        self._all_labels = sorted(true | predicted)
        labels = [label for label in self._all_labels if label != nothing]
        super().__init__(labels, true, predicted, Counter({label: self._pairs[label, label] for label in labels}))

    @property
    def accuracy(self) -> float:
        return _share(self.hits.total(), self._pairs.total())

    @property
    def table(self) -> dict[str, dict[str, int]]:
        """For each true label, how often each one was predicted."""
        labels = self._all_labels
        return {true: {predicted: self._pairs[true, predicted] for predicted in labels} for true in labels}

    def score(self, name: str, metrics: Mapping[str, float], count: int) -> Score:
        return replace(super().score(name, metrics, count), confusion=self.table)


def scored(name: str, metrics: Mapping[str, float | None], count: int) -> Score:
    """The first metric is the main one, and the others are its details."""
    main, *others = [Score(name, metric, value, covered=count, total=count) for metric, value in metrics.items()]
    return replace(main, details=tuple(others))


def answer_match(predicted: str, answers: list[str]) -> tuple[float, float]:
    """F1 and exact match with the closest answer, as SQuAD 1.1 defines them (Rajpurkar et al. 2016)."""
    is_chinese = any(map(HAN.search, answers))
    tokens = _answer_tokens(predicted, is_chinese)
    references = [_answer_tokens(answer, is_chinese) for answer in answers]
    f1 = max(_token_f1(tokens, reference) for reference in references)
    exact_match = 1.0 if tokens in references else 0.0
    return f1, exact_match


def answer_match_or_none(predicted: str, answers: list[str]) -> tuple[float, float]:
    """The same as SQuAD 2.0 defines them (Rajpurkar et al. 2018): to no answer, only no answer is right."""
    is_chinese = any(map(HAN.search, answers))
    with_words = [answer for answer in answers if _answer_tokens(answer, is_chinese)]
    if with_words:
        return answer_match(predicted, with_words)
    return (0.0, 0.0) if _answer_tokens(predicted, is_chinese) else (1.0, 1.0)


def _token_f1(predicted: list[str], reference: list[str]) -> float:
    shared = Counter(predicted) & Counter(reference)
    return _share(2 * shared.total(), len(predicted) + len(reference))


def _answer_tokens(text: str, is_chinese: bool) -> list[str]:
    """Letter case, punctuation and articles do not count."""
    kept = "".join(character for character in text.lower() if not _is_punctuation(character, is_chinese))
    return _HAN_OR_WORD.findall(_ARTICLE.sub(" ", kept))


def _is_punctuation(character: str, is_chinese: bool) -> bool:
    """SQuAD's script knows only ASCII's punctuation."""
    return character in string.punctuation or (is_chinese and unicodedata.category(character).startswith("P"))


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
