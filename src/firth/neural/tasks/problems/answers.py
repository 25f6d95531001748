"""The span of a passage that answers a question (Devlin et al. 2019).

    score(i, j) = start · token[i] + end · token[j],   for i ≤ j

A long passage is read in overlapping windows. One that lacks the answer learns to point at its summary position, and
that position's score is subtracted, so that windows compare. A model that has learnt from questions without an answer
abstains if the summary wins in every window (Rajpurkar et al. 2018).
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import log_softmax
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Flags, Float32s, Int64s
from firth.base.errors import InvalidValueError
from firth.data.labelled.answer_spans import START, answers_of, is_unanswerable, locate_first
from firth.data.labelled.records import LABEL, SECOND, TEXT, ColumnLayout, Record, warn_of_left_out
from firth.data.labelled.word_offsets import Offsets, answer_offsets
from firth.data.scores import Score, answer_match, answer_match_or_none, scored
from firth.models.task_model import Span
from firth.neural.tasks.backbone import Backbone
from firth.neural.tasks.problems.problem import Example, Item, Problem, scores_by_item, targets_of
from firth.neural.tasks.units import Units

USUAL_LONGEST = 30  # words of an answer
LONGEST_QUANTILE = 0.99  # of the training answers' lengths, if that is more

# A window's scores have a row for its summary and then one for each unit. The head has two outputs.
SUMMARY_ROW = 0
FIRST_UNIT_ROW = 1
START_OUTPUT = 0
END_OUTPUT = 1

_passage_words = lru_cache(maxsize=8)(answer_offsets)  # a passage's questions come together


class PassageWindow(NamedTuple):
    """An item's `extra`."""

    passage: Units
    start: int  # the first unit that the window reads


class _WordUnits(NamedTuple):
    """For each word of a passage, its units. A unit may hold several words, and an answer takes all or none of them."""

    firsts: Int64s
    lasts: Int64s
    may_begin: Flags
    may_end: Flags

    @staticmethod
    def of(words: Offsets, passage: Units) -> "_WordUnits":
        firsts, lasts = passage.overlapping(words)
        may_begin = np.diff(firsts, prepend=-1) > 0
        may_end = np.diff(lasts, append=-1) != 0
        return _WordUnits(firsts, lasts, may_begin, may_end)


class _Candidate(NamedTuple):
    first_word: int
    last_word: int
    log_probability: float  # within its window
    margin: float  # over that window's summary


@dataclass(frozen=True, kw_only=True)
class Answers(Problem):
    """An example's texts are the question and the passage.

    Its target is the start and the end of the first answer that is found, and `extra` has the texts of all answers.
    A question that has no answer has None as its target.
    """

    layout = ColumnLayout(
        {
            TEXT: "question query 问题",
            SECOND: "context passage paragraph document text",
            LABEL: "answers answer answertext label 答案",
        },
        optional={START: "answerstart start offset"},
        has_spans=True,
    )
    pools = False

    longest_answer: int  # in words
    abstains: bool = False

    @classmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self:
        lengths = []
        for record in records:
            answers = answers_of(record)
            if answers:
                lengths.append(len(answer_offsets(answers[0].text, rules)))
        if not lengths:
            raise InvalidValueError("No question has an answer. Training needs some.")
        longest = int(np.quantile(lengths, LONGEST_QUANTILE))
        abstains = any(map(is_unanswerable, records))
        return cls(longest_answer=max(longest, USUAL_LONGEST), abstains=abstains, rules=rules)

    @property
    def outputs(self) -> int:
        return 2

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        examples = []
        left_out = []
        for record in records:
            passage = record.text(SECOND)
            answers = answers_of(record) if labelled else []
            span = locate_first(passage, answers)
            if labelled and span is None and not is_unanswerable(record):
                left_out.append(record.place)
            else:
                examples.append(Example((record.text(TEXT), passage), span, [answer.text for answer in answers]))
        warn_of_left_out(left_out, "question(s) have an answer that is blank, or is not in their passage")
        return examples

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        """Beside a long passage, the question keeps half of the room at most."""
        question, passage = units
        # A model that reads one way is summed up by its last unit, which must be no answer if it is to mean none.
        ending = question.values[-1:] if self.abstains and backbone.is_causal else question.values[:0]
        room = backbone.room(2) - len(ending)
        kept_question = question.values[: max(room - len(passage.values), room // 2)]
        is_cut = len(kept_question) < len(question.values)
        size = room - len(kept_question)
        (answer_first,), (answer_last,) = passage.overlapping([example.target or (0, 0)])

        items = []
        for start in _window_starts(len(passage.values), size):
            read = passage.values[start : start + size]
            second = np.concatenate([read, ending]) if len(ending) > 0 else read
            sequence = backbone.joined(kept_question, second, units=np.arange(len(read)))._replace(is_cut=is_cut)
            if example.target and start <= answer_first and answer_last < start + size:
                target = (FIRST_UNIT_ROW + int(answer_first) - start, FIRST_UNIT_ROW + int(answer_last) - start)
            else:
                target = (SUMMARY_ROW, SUMMARY_ROW)
            items.append(Item([sequence], target, PassageWindow(passage, start)))
        return items

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        return functional.cross_entropy(scores_by_item(scores, items), targets_of(items, scores.device))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Span:
        passage = str(example.texts[1])
        words = _passage_words(passage, self.rules)
        word_units = _WordUnits.of(words, items[0].extra.passage)
        best = Span("", 0, 0, 0.0)
        best_margin = -np.inf
        for item, window_scores in zip(items, scores, strict=True):
            candidate = self._best_in_window(window_scores, item.extra.start, word_units)
            if candidate and candidate.margin > best_margin:
                start, _ = words[candidate.first_word]
                _, end = words[candidate.last_word]
                best = Span(passage[start:end], start, end, float(np.exp(candidate.log_probability)))
                best_margin = candidate.margin
        if self.abstains and best_margin < 0:
            return Span("", 0, 0, min(map(_probability_of_none, scores)))
        return best

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        """With any question that has no answer, the scores are those of SQuAD 2.0, and each kind gets its own too."""
        pairs = [(result.text, example.extra) for example, result in zip(examples, results, strict=True)]
        if all(answers for _, answers in pairs):
            return scored(name, _means([answer_match(*pair) for pair in pairs]), len(examples))
        answerable = [answer_match_or_none(text, answers) for text, answers in pairs if answers]
        unanswerable = [answer_match_or_none(text, answers) for text, answers in pairs if not answers]
        overall = scored(name, _means(answerable + unanswerable), len(examples))
        details = list(overall.details)
        for kind, matches in {"answerable": answerable, "unanswerable": unanswerable}.items():
            for metric, value in _means(matches, f"/{kind}").items():
                details.append(Score(name, metric, value, covered=len(matches), total=len(matches)))
        return replace(overall, details=tuple(details))

    def guessing_score(self, examples: list[Example]) -> float:
        """Of never answering."""
        return len([example for example in examples if not example.target]) / len(examples) if self.abstains else 0.0

    def group(self, example: Example) -> Hashable:
        """The questions about one passage go together."""
        return str(example.texts[1])

    def _best_in_window(self, scores: Float32s, start: int, units: _WordUnits) -> _Candidate | None:
        """The likeliest run of the words that lie wholly in the window, if there are any."""
        end = start + len(scores) - FIRST_UNIT_ROW
        words = np.arange(units.firsts.searchsorted(start), units.lasts.searchsorted(end))
        if len(words) == 0:
            return None
        log_probabilities = log_softmax(scores, axis=0)
        of_units = log_probabilities[FIRST_UNIT_ROW:]
        as_first = np.where(units.may_begin[words], of_units[units.firsts[words] - start, START_OUTPUT], -np.inf)
        as_last = np.where(units.may_end[words], of_units[units.lasts[words] - start, END_OUTPUT], -np.inf)

        spans = as_first[:, None] + as_last  # by the first word, and then the last one
        lengths = words - words[:, None] + 1
        spans[(lengths < 1) | (lengths > self.longest_answer)] = -np.inf
        first, last = np.unravel_index(spans.argmax(), spans.shape)
        log_probability = spans[first, last]
        margin = log_probability - log_probabilities[SUMMARY_ROW].sum()
        return _Candidate(words[first], words[last], log_probability, margin)


def _probability_of_none(scores: Float32s) -> float:
    return float(np.exp(log_softmax(scores, axis=0)[SUMMARY_ROW].sum()))


def _means(matches: list[tuple[float, float]], suffix: str = "") -> dict[str, float | None]:
    if not matches:
        return {}
    f1_scores, exact_matches = zip(*matches, strict=True)
    return {f"f1{suffix}": fmean(f1_scores), f"exact-match{suffix}": fmean(exact_matches)}


def _window_starts(length: int, size: int) -> list[int]:
    """Windows overlap by a third, and the last one ends with the passage."""
    last = max(length - size, 0)
    stride = max(size * 2 // 3, 1)
    return [*range(0, last, stride), last]
